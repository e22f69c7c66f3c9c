"""Combinations of a few columns' values, each as its mean of the target and its count."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tuneline.arrays import Array
from tuneline.hashing import scramble
from tuneline.model.transforms.categories import target_means
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Learnt, Residuals, Transform

MOST_COMBINATIONS = 12
MOST_COLUMNS = 14
# The best few are also tried with one more column.
EXTENDED = 4
# A number whose values each occur this often may be a code.
FEWEST_REPEATS = 4
# In units of curvature.
SHRINKAGE = 2.0
# In standard errors. A hundred candidates seldom reach it by chance.
LEAST_EVIDENCE = 3.0
Columns = tuple[int, ...]


def _keys(features: Array, columns: Array | Columns) -> Array:
    """A hash of each row's values in these columns. All gaps are one value."""
    keys = np.zeros(len(features), np.uint64)
    for column in columns:
        values = np.fmin(features[:, column], np.float32(np.inf)) + np.float32(0)
        keys = scramble(keys + values.view(np.uint32), 0)
    return keys.astype(np.uint32)


def _gain(slots: Array, residuals: Residuals) -> float:
    """How well other rows in a row's slot predict its gradient, or 0 if chance might do as well."""
    gain = variance = 0.0
    for gradients, curvatures in zip(residuals.gradients.T, residuals.curvatures.T, strict=True):
        squares = np.square(gradients)
        pull, own, fourth, size = (
            np.bincount(slots, one) for one in (gradients, squares, np.square(squares), curvatures)
        )
        gain += float(((np.square(pull) - own) / (size + SHRINKAGE)).sum())
        variance += 2 * float(((np.square(own) - fourth) / np.square(size + SHRINKAGE)).sum())
    return gain if gain > LEAST_EVIDENCE * np.sqrt(max(variance, 1)) else 0.0


def _promising(residuals: Residuals, levels: Array) -> list[Columns]:
    slots: dict[Columns, Array] = {}
    for column in residuals.ranking:
        values, own = np.unique(residuals.features[:, column], return_inverse=True)
        if len(values) > 1 and (levels[column] or len(values) * FEWEST_REPEATS <= len(own)):
            slots[(int(column),)] = own
        if len(slots) == MOST_COLUMNS:
            break
    singles = sorted(one[0] for one in slots)
    gains = {columns: _gain(own, residuals) for columns, own in slots.items()}

    def tried(columns: Columns, column: int) -> None:
        joined = slots[columns] * (slots[column,].max() + 1) + slots[column,]
        if joined.max() > 4 * len(joined):
            joined = np.unique(joined, return_inverse=True)[1]
        wider = tuple(sorted({*columns, column}))
        if wider not in gains:
            gains[wider] = _gain(joined, residuals)
            if gains[wider]:
                slots[wider] = joined

    def best() -> list[Columns]:
        return sorted(filter(gains.__getitem__, gains), key=lambda columns: -gains[columns])

    for first, second in combinations(singles, 2):
        tried((first,), second)
    for columns in [one for one in best() if len(one) == 2][:EXTENDED]:
        for column in singles:
            tried(columns, column)
    return best()[:MOST_COMBINATIONS]


@dataclass(frozen=True, eq=False)
class Combination(Transform):
    keys: Array
    # For each key, and then for any other: the means, and the logarithm of the count.
    table: Array

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if rows.residuals is None:
            return
        for columns in _promising(rows.residuals, rows.levels):
            keys, slots = np.unique(_keys(rows.features, columns), return_inverse=True)
            means, out_of_fold = target_means(rows, slots, len(keys))
            counts = np.bincount(slots, minlength=len(keys) + 1)
            table = np.column_stack([means, np.log1p(counts)]).astype(np.float16)
            # A new row is not among those that were counted, so a training row must not be.
            others = np.column_stack([out_of_fold, np.log(counts[slots])]).astype(np.float16)
            yield cls(np.array(columns), keys, table), others

    def __call__(self, features: Array) -> Array:
        keys = _keys(features, self.sources)
        slots = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.asarray(self.table[np.where(self.keys[slots] == keys, slots, len(self.keys))])
