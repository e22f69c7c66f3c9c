"""Which folds, and how many of their rows, are enough to judge a model by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import Dataset
from tuneline.hashing import scramble
from tuneline.metrics.objective import Objective
from tuneline.metrics.out_of_fold import OutOfFold
from tuneline.metrics.thresholds import Threshold

# Beyond this many validated rows, another fold adds time and next to no precision.
ENOUGH_ROWS = 20_000
ENOUGH_TO_RANK = 4000
# Rows outside the largest class, which are what a rare class's scores rest on.
ENOUGH_RARE_ROWS = 200
MOST_VALIDATION_CELLS = 100_000
FEWEST_VALIDATION_ROWS = 3000
# A draft trains on at most this many rows, so that the search's time levels off.
LARGEST_SAMPLE = 90_000


def folds_to_use(rows: Dataset, enough: int = ENOUGH_ROWS) -> list[int]:
    """Last fold first: under a time split it is the most like the future."""
    sizes = np.bincount(rows.fold_ids[rows.fold_ids >= 0])
    count = int(np.searchsorted(np.cumsum(sizes[::-1]), enough)) + 1
    if rows.schema.classes:
        is_rare = (rows.target != np.bincount(rows.target).argmax()) & (rows.fold_ids >= 0)
        rare = np.bincount(rows.fold_ids[is_rare], minlength=len(sizes))
        count = max(count, int(np.searchsorted(np.cumsum(rare[::-1]), ENOUGH_RARE_ROWS)) + 1)
    return list(range(len(sizes)))[::-1][:count]


def largest_sample(rows: Dataset) -> int | None:
    """The most rows that a draft trains on, or None for all."""
    return LARGEST_SAMPLE if len(rows.target) > LARGEST_SAMPLE else None


def sample_of(among: Array, most: int | None) -> Array:
    """Samples of rising size hold each other."""
    chosen = np.flatnonzero(among)
    if most is None or len(chosen) <= most:
        return chosen
    return np.sort(chosen[np.argpartition(scramble(chosen, 0), most)[:most]])


def validation_rows(rows: Dataset, fold: int) -> Array:
    """A fold's rows, or a sample of them that is large enough to judge by."""
    most = max(FEWEST_VALIDATION_ROWS, MOST_VALIDATION_CELLS // max(2, len(rows.schema.classes)))
    return sample_of(rows.fold_ids == fold, most)


@dataclass(frozen=True)
class Validated:
    """The rows that some folds predict, joined fold after fold."""

    positions: Array
    truth: Array
    weights: Array | None
    fold_of_row: Array

    @classmethod
    def of(cls, rows: Dataset, folds: Sequence[int]) -> "Validated":
        parts = [validation_rows(rows, fold) for fold in folds]
        positions = np.concatenate(parts)
        fold_of_row = np.repeat(np.arange(len(parts)), [len(one) for one in parts])
        return cls(positions, rows.target[positions], rows_of(rows.weights, positions), fold_of_row)

    def scored(
        self, objective: Objective, outputs: Array, threshold: Threshold | None = None
    ) -> OutOfFold:
        return objective.out_of_fold(self.truth, outputs, self.weights, self.fold_of_row, threshold)
