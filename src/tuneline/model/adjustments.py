"""What follows a blend. Each is fitted on out-of-fold predictions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array


class Adjustment(ABC):
    """A frozen dataclass that maps a model's outputs to better ones, row by row."""

    @abstractmethod
    def __call__(self, outputs: Array) -> Array: ...


@dataclass(frozen=True)
class QuantileShift(Adjustment):
    """A fitted quantile hugs its training rows, so it covers too few new ones without this."""

    shift: float
    floor: float | None

    def __call__(self, outputs: Array) -> Array:
        shifted = outputs + self.shift
        return shifted if self.floor is None else np.maximum(shifted, self.floor)


ADJUSTMENTS: list[type[Adjustment]] = [
    QuantileShift,
]
