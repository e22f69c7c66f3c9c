"""From a learner's outputs back to the target: its classes, or its units."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array


@dataclass(frozen=True, eq=False)
class ClassDecoder:
    # The rows of each class in this fit. The learner knows only those that have some.
    counts: Array

    def __call__(self, outputs: Array) -> Array:
        if outputs.shape[1] == len(self.counts):
            return outputs
        # A class that these rows lack is rare, not impossible.
        probabilities = np.full((len(outputs), len(self.counts)), 0.5 / self.counts.sum())
        probabilities[:, self.counts > 0] = outputs
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class NumberDecoder:
    mean: float
    deviation: float
    # The learner fitted log(1 + target / log_unit).
    log_unit: float | None = None
    floor: float | None = None
    ceiling: float | None = None

    def __call__(self, outputs: Array) -> Array:
        numbers = outputs.reshape(-1).astype(np.float64) * self.deviation + self.mean
        if self.log_unit is not None:
            with np.errstate(over="ignore"):
                numbers = np.expm1(numbers) * self.log_unit
        if self.floor is not None:
            numbers = np.maximum(numbers, self.floor)
        return numbers if self.ceiling is None else np.minimum(numbers, self.ceiling)


Decoder = ClassDecoder | NumberDecoder
