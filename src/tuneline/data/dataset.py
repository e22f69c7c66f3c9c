"""Prepared rows and the description of their columns. Nothing here needs pandas."""

import json
import zipfile
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np

from tuneline.arrays import Array, digest, from_bytes
from tuneline.errors import TunelineError
from tuneline.files import replacing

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


@dataclass(frozen=True)
class TrainingRows:
    schema: Schema
    # float32. A category is its place in `Column.categories`; gaps and unseen ones are NaN.
    features: Array
    target: Array
    # Equal for rows that must stay together, and otherwise as good as random.
    units: Array
    folds: Array
    # Under a time split a fold trains only on the folds before it, and fold -1 only trains.
    ordered: bool

    @cached_property
    def fingerprint(self) -> str:
        shape = json.dumps([self.schema.levels, len(self.schema.classes), self.ordered])
        return digest(shape, self.features, self.target, self.units, self.folds)


@dataclass(frozen=True)
class Origin:
    """Digests that tell `compare` what changed in the data, without holding any of it."""

    table: str
    test_rows: str
    # The group or id column that identifies a row. With none, its position does.
    key: str | None
    rows: int
    # Digests of ever longer runs of targets from the top, to tell appending from reordering.
    openings: list[str]
    # Under a time split, a digest of the buckets' boundaries.
    periods: str | None


@dataclass(frozen=True)
class HeldOutRows:
    features: Array
    target: Array
    # The training classes, then any that only these rows have.
    classes: list[str]
    names: list[str]
    buckets: Array
    origin: Origin


Rows = TypeVar("Rows", TrainingRows, HeldOutRows)


def save_rows(path: Path, rows: TrainingRows | HeldOutRows) -> None:
    parts = {part.name: getattr(rows, part.name) for part in fields(rows)}
    arrays: dict[str, Any] = {k: v for k, v in parts.items() if isinstance(v, np.ndarray)}
    rest = json.dumps({k: v for k, v in parts.items() if k not in arrays}, default=asdict)
    with replacing(path) as file:
        np.savez(file, rest=from_bytes(rest.encode()), **arrays)


def load_rows(path: Path, kind: type[Rows]) -> Rows:
    try:
        with np.load(path) as stored:
            parts = dict(stored)
        parts |= json.loads(parts.pop("rest").tobytes())
        if kind is TrainingRows:
            parts["schema"] = Schema.from_dict(parts["schema"])
        else:
            parts["origin"] = Origin(**parts["origin"])
        return kind(**parts)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise TunelineError(f"{path} is missing or damaged. Run `dvc repro`.") from None
