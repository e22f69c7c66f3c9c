"""Ratios, differences, products and sums of two numbers, which trees can only approach in steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, spread
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Learnt, Residuals, Transform

OPERATIONS = (np.divide, np.subtract, np.multiply, np.add)
LARGEST = 1e30
MOST_PAIRS, SHORTLIST = 16, 96
# Rows times candidates. Beyond it, only the columns that the first model used most are paired.
MOST_CELLS, CELLS_AT_ONCE = 24_000_000, 1 << 18
SCREENING_ROWS, EDGE_ROWS = 4000, 256
SCREENING_BINS, BINS = 8, 16
# In units of curvature, so that a bin of a few sure rows cannot carry a score.
SHRINKAGE = 2.0
# Chance alone gives a pair a score near its number of bins, and the best of hundreds twice that.
LEAST_SCORE = 26
# The share of a chosen pair's step that is taken out of the gradients.
TAKEN = 0.5


def _computed(columns: Array, left: Array, right: Array, operations: Array) -> Array:
    """`columns` has a row for each feature, and the result one for each pair."""
    values = np.empty((len(left), columns.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for number, operation in enumerate(OPERATIONS):
            if len(own := np.flatnonzero(operations == number)):
                values[own] = operation(columns[left[own]], columns[right[own]])
    return values


def _bins(values: Array, count: int) -> Array:
    """About equal runs of each row's values. Ties share a bin, and gaps join the lowest."""
    sample = np.sort(values[:, :EDGE_ROWS], axis=1)
    bins = np.zeros(values.shape, np.uint8)
    for place in np.arange(1, count) * sample.shape[1] // count:
        bins += (values > sample[:, place, None]).view(np.uint8)
    return bins


def _sums(bins: Array, count: int, values: Array) -> Array:
    """By candidate, bin and column of `values`."""
    return np.stack([(bins == one).astype(np.float32) @ values for one in range(count)], axis=1)


def _scores(bins: Array, count: int, gradients: Array, curvatures: Array) -> Array:
    """What a step function of each candidate would gain, for each response on average."""
    pulls, sizes = np.split(_sums(bins, count, np.hstack([gradients, curvatures])), 2, axis=2)
    return np.asarray((np.square(pulls) / (sizes + SHRINKAGE)).sum(axis=1).mean(axis=1))


def _shortlist(residuals: Residuals, numbers: Array) -> tuple[Array, Array, Array]:
    """The pairs that gain most over their own two columns."""
    rows = spread(len(residuals.features), SCREENING_ROWS)
    numbers = numbers[: int(np.sqrt(2 * MOST_CELLS / len(rows) / len(OPERATIONS)))]
    columns = np.ascontiguousarray(residuals.features[np.ix_(rows, numbers)].T)
    slopes = residuals.gradients[rows], residuals.curvatures[rows]

    def scores(values: Array) -> Array:
        return _scores(_bins(values, SCREENING_BINS), SCREENING_BINS, *slopes)

    left, right = (np.tile(one, len(OPERATIONS)) for one in np.triu_indices(len(numbers), 1))
    operations = np.repeat(np.arange(len(OPERATIONS)), len(left) // len(OPERATIONS))
    parts = np.array_split(np.arange(len(left)), len(left) * len(rows) // CELLS_AT_ONCE + 1)
    gains = [scores(_computed(columns, left[one], right[one], operations[one])) for one in parts]
    alone = scores(columns)
    over_own = np.concatenate(gains) - np.maximum(alone[left], alone[right])
    best = np.argsort(-over_own, kind="stable")[:SHORTLIST]
    return numbers[left[best]], numbers[right[best]], operations[best]


def _chosen(values: Array, residuals: Residuals) -> list[int]:
    """One at a time, each for what the earlier ones leave, so that near twins do not all enter."""
    bins, gradients = _bins(values, BINS), residuals.gradients.copy()
    chosen: list[int] = []
    scores = _scores(bins, BINS, gradients, residuals.curvatures)
    while len(chosen) < MOST_PAIRS and scores.max() > LEAST_SCORE:
        best = int(scores.argmax())
        own = bins[best : best + 1]
        scores[best] = _scores(own, BINS, gradients, residuals.curvatures)[0]
        # Scores only fall, so one that is still the best when brought up to date is the best.
        if scores.argmax() == best and scores[best] > LEAST_SCORE:
            steps = _sums(own, BINS, gradients) / (
                _sums(own, BINS, residuals.curvatures) + SHRINKAGE
            )
            gradients -= residuals.curvatures * steps[0, own[0]] * TAKEN
            chosen.append(best)
            scores[best] = 0
    return chosen


@dataclass(frozen=True, eq=False)
class NumberPairs(Transform):
    """`sources` has the left columns, and then the right ones."""

    operations: Array

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if (residuals := rows.residuals) is None:
            return
        numbers = residuals.ranking[rows.levels[residuals.ranking] == 0]
        if len(numbers) > 1:
            left, right, operations = _shortlist(residuals, numbers)
            kept = _chosen(_computed(residuals.features.T, left, right, operations), residuals)
            yield cls(np.append(left[kept], right[kept]), operations[kept]), None

    def __call__(self, features: Array) -> Array:
        left, right = self.sources.reshape(2, -1)
        return np.clip(_computed(features.T, left, right, self.operations).T, -LARGEST, LARGEST)
