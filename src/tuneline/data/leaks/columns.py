"""The table as the checks see it: one array of numbers for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import GAP_WORDS
from tuneline.data.dataset import Dataset
from tuneline.hashing import scramble

# The variance of group sizes equals their mean when rows fall into groups by chance.
PLANNED_DISPERSION = 0.5
YEARS = (1700, 2100)


@dataclass(frozen=True)
class UnusedColumn:
    """A column that is no feature, on the training rows: dropped, an id, or a row number."""

    # Equal where the cells mean the same, and not finite for a gap. Numbers and dates keep order.
    values: Array
    is_date: bool = False
    is_id: bool = False


@dataclass(frozen=True)
class ColumnValues:
    name: str
    kind: str
    # Not finite for a gap.
    values: Array
    categories: list[str] = field(default_factory=list)
    is_feature: bool = True
    is_id: bool = False

    def at(self, rows: Array) -> "ColumnValues":
        return replace(self, values=self.values[rows])

    @cached_property
    def codes(self) -> Array:
        """The rank of each row's value among the distinct ones, or -1 for a gap."""
        known = np.where(np.isfinite(self.values), self.values, np.nan)
        return np.asarray(pd.factorize(known, sort=True)[0])

    @cached_property
    def sizes(self) -> Array:
        """How many rows have each distinct value."""
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def distinct(self) -> Array:
        return np.sort(pd.unique(self.values[self.codes >= 0])).astype(np.float64)

    @property
    def holds_years(self) -> bool:
        lowest, highest = self.distinct[[0, -1]]
        return bool(self.kind == "number" and YEARS[0] <= lowest and highest <= YEARS[1])

    @property
    def unevenness(self) -> float:
        """The coefficient of variation of the sizes."""
        return float(self.sizes.std() / self.sizes.mean())

    @property
    def has_planned_sizes(self) -> bool:
        """Whether the values recur more evenly than chance would have it, as in a panel."""
        return bool(self.sizes.var() < PLANNED_DISPERSION * (self.sizes.mean() - 1))


def feature_columns(rows: Dataset) -> list[ColumnValues]:
    """Each column's first feature, which for a date is its days."""
    slices, levels = rows.schema.feature_slices(), rows.schema.levels
    columns = []
    for column in rows.schema.columns:
        first = slices[column.name].start
        values, kind = rows.features[:, first], "category" if levels[first] else column.kind
        gaps = [code for code, one in enumerate(column.categories) if one.lower() in GAP_WORDS]
        if gaps:
            values = np.where(np.isin(values, gaps), np.nan, values)
        columns.append(ColumnValues(column.name, kind, values, column.categories))
    return columns


def unused_columns(unused: Mapping[str, UnusedColumn]) -> list[ColumnValues]:
    return [
        ColumnValues(
            name, "date" if one.is_date else "number", one.values, is_feature=False, is_id=one.is_id
        )
        for name, one in sorted(unused.items())
    ]


def shuffled(rows: Array, most: int | None = None) -> Array:
    """The same sample of these rows every time, in no order."""
    hashes = scramble(rows, 0)
    if most is not None and most < len(rows):
        chosen = np.argpartition(hashes, most)[:most]
        rows, hashes = rows[chosen], hashes[chosen]
    return np.asarray(rows[np.argsort(hashes)])
