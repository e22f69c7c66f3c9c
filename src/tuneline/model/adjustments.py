"""What follows a blend. Each is fitted on out-of-fold predictions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import softmax
from tuneline.metrics.thresholds import Threshold

# Smoothing alone would round all tiny probabilities to one score, and lose their order.
UNSMOOTHED_SHARE = 1e-4
TINIEST = 1e-300
# A score further than this below the row's best falls ever more slowly, or the best class's
# probability would round to 1 for many rows.
WIDEST_PLAIN_GAP = 12.0


class Adjustment(ABC):
    """A frozen dataclass that maps a model's outputs to better ones, row by row."""

    @abstractmethod
    def __call__(self, outputs: Array) -> Array: ...

    def moved(self, threshold: Threshold) -> Threshold:
        """Where a threshold that the user fixed lies among the adjusted outputs."""
        return threshold

    @abstractmethod
    def widened(self, classes: int, floor: float | None) -> "Adjustment":
        """For a fit on further rows, which may add classes or go below the target's floor."""


@dataclass(frozen=True)
class QuantileShift(Adjustment):
    """A fitted quantile hugs its training rows, so it covers too few new ones without this."""

    shift: float
    floor: float | None

    def __call__(self, outputs: Array) -> Array:
        shifted = outputs + self.shift
        return shifted if self.floor is None else np.maximum(shifted, self.floor)

    def widened(self, classes: int, floor: float | None) -> Adjustment:
        return replace(self, floor=floor)


def class_scores(probabilities: Array, smoothing: float) -> Array:
    smoothed = np.log(probabilities + smoothing)
    return np.asarray(smoothed + UNSMOOTHED_SHARE * np.log(probabilities + TINIEST))


@dataclass(frozen=True, eq=False)
class Calibration(Adjustment):
    """Temperature scaling with an offset for each class. Of two classes, this is Platt's."""

    smoothing: float
    # One over the temperature.
    slope: float
    offsets: Array
    # The user weighted the classes. The offsets undo that in the probabilities, and in them alone.
    keeps_decisions: bool = False

    def __call__(self, outputs: Array) -> Array:
        scores = self.slope * class_scores(outputs, self.smoothing)
        gaps = scores.max(axis=1, keepdims=True) - scores
        plain = np.minimum(gaps, WIDEST_PLAIN_GAP)
        return softmax(self.offsets - plain - np.log1p(gaps - plain))

    def moved(self, threshold: Threshold) -> Threshold:
        if not self.keeps_decisions:
            return threshold
        if len(self.offsets) > 2:
            return softmax(self.offsets)
        return float(self(np.array([[1 - threshold, threshold]]))[0, 1])

    def widened(self, classes: int, floor: float | None) -> Adjustment:
        """A class that no training row had is taken to be like the least favoured one."""
        new = np.full(classes - len(self.offsets), self.offsets.min())
        return replace(self, offsets=np.append(self.offsets, new))


ADJUSTMENTS: list[type[Adjustment]] = [
    Calibration,
    QuantileShift,
]
