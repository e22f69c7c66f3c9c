"""The description of a table's columns, which a saved model carries."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self, get_origin

import numpy as np

from tuneline.arrays import Array

LabelType = Literal["int", "float", "bool", "str"]
CALENDAR = ("days", "month", "day", "weekday", "day_of_year", "hour")
# Far above what a text is ever given.
MOST_SLOTS = 100_000


@dataclass(frozen=True)
class Column:
    """How one column of the table becomes numbers."""

    name: str
    # A key of `kinds.KINDS`.
    kind: str
    categories: list[str] = field(default_factory=list)
    # Words that stood for missing values among the training numbers or dates.
    gap_words: list[str] = field(default_factory=list)
    # Numbers that float32 would blur are shifted and scaled into its range.
    centre: float = 0.0
    scale: float = 1.0
    # How training wrote its cells: the fields of the kind's own format.
    format: dict[str, Any] = field(default_factory=dict, compare=False)
    # Cells that the user has declared to be missing values.
    missing: list[str] = field(default_factory=list)
    # To tell when new rows have lost the column: the share of training rows that had a value,
    # and the share of the target's variance that the column explains alone.
    filled: float = field(default=0.0, compare=False)
    strength: float = field(default=0.0, compare=False)
    # Of a text column, the most tokens that are read.
    slots: int = 1

    @property
    def width(self) -> int:
        return len(CALENDAR) if self.kind == "date" else self.slots


@dataclass(frozen=True)
class OwnFeatures:
    """The user's function that makes the schema's columns. Its name is never imported."""

    name: str
    # A digest of its code, or "" if it was passed from Python.
    code: str
    # The columns that it is given, in their order.
    inputs: list[Column]


def _type_in_csv(classes: list[str]) -> LabelType:
    """As pandas reads them, unless that would make two classes one."""
    if all(label.lower() in ("true", "false") for label in classes):
        return "bool"
    if not all(re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", one, re.I) for one in classes):
        return "str"
    if len(set(map(float, classes))) < len(classes):
        return "str"
    return "int" if all(label.lstrip("+-").isdigit() for label in classes) else "float"


def _column(stored: dict[str, Any]) -> Column:
    """A value of another type would fail later, and far from the file that it came from."""
    column = Column(**stored)
    for part in fields(Column):
        wanted: Any = (int, float) if part.type is float else get_origin(part.type) or part.type
        if not isinstance(getattr(column, part.name), wanted):
            raise TypeError(part.name)
    if column.slots > MOST_SLOTS:
        raise ValueError("slots")
    return column


def _with_formats(stored: dict[str, Any]) -> dict[str, Any]:
    """Up to 0.2.0 a schema had one decimal mark, and no column had a unit or a range."""
    schema, columns = dict(stored), []
    decimal = "," if schema.pop("decimal_comma") else "."
    for column in map(dict, stored["columns"]):
        day_first, share = column.pop("day_first", False), column.pop("share", None)
        if column["kind"] == "date":
            column["format"] = {"orders": {".": "dmy", "": "dmy" if day_first else "mdy"}}
        elif column["kind"] == "number":
            unit = "%" if share == "percent" else None
            column["format"] = {"decimal": decimal, "unit": unit, "fractions": share == "fraction"}
        # Cells such as `120k` among plain numbers were not read, so the model knows them as gaps.
        column["missing"] = [word for word in column["gap_words"] if re.search(r"\d", word)]
        columns.append(column)
    return schema | {"columns": columns, "encoding": "cp1252"}


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    target: str
    # As written in the table. Empty for regression. Of two, the second is the positive one.
    classes: list[str]
    id: str | None
    # Of the training table, if it was a text file.
    encoding: str | None = None
    # The type of a target that came typed. For text, it follows from the classes.
    label_type: LabelType | None = None
    own_features: OwnFeatures | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        if "decimal_comma" in stored:
            stored = _with_formats(stored)
        if own := stored.get("own_features"):
            inputs = list(map(_column, own["inputs"]))
            stored = stored | {"own_features": OwnFeatures(**own | {"inputs": inputs})}
        return replace(cls(**stored), columns=list(map(_column, stored["columns"])))

    @property
    def inputs(self) -> list[Column]:
        """The columns that new rows must have."""
        return self.own_features.inputs if self.own_features else self.columns

    def labels(self) -> Array:
        """The classes, in the type that pandas gives the target column."""
        label_type = self.label_type or _type_in_csv(self.classes)
        if label_type == "bool":
            return np.array([label.lower() == "true" for label in self.classes], bool)
        if label_type == "int":
            return np.array([int(label) for label in self.classes])
        if label_type == "float":
            return np.array([float(label) for label in self.classes])
        return np.array(self.classes, object)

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

    def text_slices(self) -> dict[str, slice]:
        slices = self.feature_slices()
        return {one.name: slices[one.name] for one in self.columns if one.kind == "text"}
