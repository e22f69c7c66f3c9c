"""A weighted sum of Matérn kernels around centres, none of which is a training row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuneline.arrays import Array
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.linear import LinearModel

# Keeps a chunk's kernel values in the processor's cache.
CELLS_AT_ONCE = 1 << 15


def distances(points: Array, centres: Array) -> Array:
    squares: Array = points @ (-2 * centres.T)
    squares += np.square(points).sum(axis=1)[:, None]
    squares += np.square(centres).sum(axis=1)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def kernel(points: Array, centres: Array) -> Array:
    """Matérn's of order 3/2: (1 + d) exp(-d)."""
    values = distances(points, centres)
    decay = np.exp(-values)
    values += 1
    values *= decay
    return values


@dataclass(frozen=True, eq=False)
class KernelMachine(Learner):
    # The inputs that count, and what each is multiplied by before distances are taken.
    columns: Array
    scales: Array
    centres: Array
    coefficients: Array
    # From the sums to the outputs.
    head: LinearModel

    @cached_property
    def _wide_centres(self) -> Array:
        # In float32 a row's result would depend on the rows beside it.
        return self.centres.astype(np.float64)

    def kernels(self, inputs: Array) -> Iterator[Array]:
        """A chunk of rows at a time."""
        step = max(CELLS_AT_ONCE // len(self.centres), 2 * len(self.columns))
        for start in range(0, len(inputs), step):
            points = inputs[start : start + step, self.columns] * self.scales
            yield kernel(points, self._wide_centres)

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        return self.head(np.concatenate([one @ self.coefficients for one in self.kernels(inputs)]))
