"""Prepared rows, and their files. Nothing here needs pandas."""

import json
import zipfile
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tuneline.arrays import Array, from_bytes
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError
from tuneline.hashing import digest
from tuneline.io.files import replacing


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    # float32. A category is its place in `Column.categories`; gaps and unseen ones are NaN.
    features: Array
    target: Array
    # Equal for rows that must stay together, and otherwise as good as random.
    row_groups: Array
    fold_ids: Array
    # Under a time split a fold trains only on the folds before it, and fold -1 only trains.
    ordered: bool
    weights: Array | None = None
    # Under split.gap, the first fold that may train on each row.
    first_folds: Array | None = None
    # The digest of the ready-made test file that these rows include.
    test_file: str | None = None

    def followed_by(self, other: "Dataset") -> "Dataset":
        """Both sets of rows, for one fit on all. The other's schema must extend this one's."""
        names = ["features", "target", "row_groups", "fold_ids"]
        if self.weights is not None:
            names.append("weights")
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names
        }
        return replace(other, **joined, first_folds=None)

    @property
    def floor(self) -> float | None:
        """A target that is never negative gets no negative prediction."""
        return 0.0 if self.target.min() >= 0 else None

    def trained_in(self, fold: int) -> Array:
        """Which rows the model that predicts this fold may learn from."""
        if self.first_folds is not None:
            return np.asarray(self.first_folds <= fold)
        return np.asarray(self.fold_ids < fold if self.ordered else self.fold_ids != fold)

    @property
    def cells(self) -> int:
        """The size of the table that the families fit, in which a text is a number or so."""
        tokens = sum(one.width - 1 for one in self.schema.columns if one.kind == "text")
        return len(self.target) * (len(self.schema.levels) - tokens)

    @cached_property
    def fingerprint(self) -> str:
        texts = [place.start for place in self.schema.text_slices().values()]
        shape = json.dumps([self.schema.levels, len(self.schema.classes), self.ordered, *texts])
        optional = [one for one in (self.weights, self.first_folds) if one is not None]
        return digest(shape, self.features, self.target, self.row_groups, self.fold_ids, *optional)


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
    # Under a time split, the latest time that is trained on.
    trained_until: float | None = None
    # A digest of each of the table's columns.
    columns: dict[str, str] = field(default_factory=dict)
    # One bit from each of many small blocks of targets, to tell about how many were changed.
    target_bits: str = ""


@dataclass(frozen=True)
class Segmentation:
    column: str
    names: list[str]
    # Each row's place in `names`.
    codes: Array


@dataclass(frozen=True)
class HeldOutRows:
    features: Array
    target: Array
    # The training classes, then any that only these rows have.
    classes: list[str]
    names: list[str]
    buckets: Array
    origin: Origin
    # Of the training rows, for the intervals of cross-validated scores.
    training_buckets: Array
    weights: Array | None = None
    # The names of the segments of each column, and a row of codes for each of those columns.
    segment_names: dict[str, list[str]] = field(default_factory=dict)
    segment_codes: Array | None = None

    @property
    def segmentations(self) -> list[Segmentation]:
        if self.segment_codes is None:
            return []
        pairs = zip(self.segment_names.items(), self.segment_codes, strict=True)
        return [Segmentation(column, names, codes) for (column, names), codes in pairs]


Rows = TypeVar("Rows", Dataset, HeldOutRows)


def save_rows(path: Path, rows: Dataset | HeldOutRows) -> None:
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
        if kind is Dataset:
            parts["schema"] = Schema.from_dict(parts["schema"])
        else:
            parts["origin"] = Origin(**parts["origin"])
        return kind(**parts)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise TunelineError(f"{path} is missing or damaged. Run `dvc repro`.") from None
