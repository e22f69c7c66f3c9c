"""The description of a table's columns, which a saved model carries."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

CALENDAR = ("days", "month", "day", "weekday", "day_of_year", "hour")


@dataclass(frozen=True)
class Column:
    """How one column of the table becomes numbers."""

    name: str
    kind: Literal["number", "category", "date"]
    categories: list[str] = field(default_factory=list)
    # Words that stood for gaps among the training numbers or dates.
    gap_words: list[str] = field(default_factory=list)
    day_first: bool = False
    # Numbers that float32 would blur are shifted and scaled into its range.
    centre: float = 0.0
    scale: float = 1.0
    # A workbook stores the 12% of its CSV export as 0.12, so remember which training saw.
    share: Literal["percent", "fraction"] | None = field(default=None, compare=False)

    @property
    def width(self) -> int:
        return len(CALENDAR) if self.kind == "date" else 1


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    target: str
    # As written in the table. Empty for regression. Of two, the second is the positive one.
    classes: list[str]
    id: str | None
    decimal_comma: bool

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), columns=[Column(**column) for column in stored["columns"]])

    @property
    def levels(self) -> list[int]:
        """For each feature, its number of categories, or 0 for a number."""
        return [len(column.categories) for column in self.columns for _ in range(column.width)]

    def feature_slices(self) -> dict[str, slice]:
        ends = np.cumsum([column.width for column in self.columns]).tolist()
        return {
            column.name: slice(end - column.width, end)
            for column, end in zip(self.columns, ends, strict=True)
        }
