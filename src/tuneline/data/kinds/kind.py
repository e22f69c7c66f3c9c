"""What every column kind provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, cell_text
from tuneline.data.parsing import Format, Parsed
from tuneline.data.schema import Column
from tuneline.errors import TunelineError
from tuneline.io.table import Table

MOST_STRAYS = 0.1
MOST_VALUES_AS_CATEGORIES = 10
MOST_GAP_WORDS = 100
FEWEST_ROWS_FOR_ID = 10
ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|uuid|guid)$|^id[\s_.-]|^unnamed: \d+$|^(index|row[\s_.]?(names?|num\w*))$)"
    r"|[a-z](Id|ID)$"
)


@dataclass(frozen=True)
class Given:
    """What the user has said of a column."""

    kind: str | None = None
    decimal: str | None = None
    date: str | None = None
    missing: Sequence[str] = ()
    # It is a feature, whatever it looks like.
    keep: bool = False


@dataclass(frozen=True)
class Candidate:
    """A column of the training rows whose kind is to be decided."""

    table: Table
    name: str
    cells: Distinct
    given: Given

    def stray_words(self, parsed: Parsed) -> list[str]:
        """The commonest cells that did not fit. `parsed` is of the distinct cells."""
        strays = np.flatnonzero(parsed.strays)
        strays = strays[np.argsort(-self.cells.counts[strays], kind="stable")][:MOST_GAP_WORDS]
        return [cell_text(cell) for cell in self.cells.cells.take(strays)]

    def mostly_fits(self, parsed: Parsed) -> bool:
        """Values outnumber the strays, or one word such as `unknown` stands among many values."""
        counts, has_value = self.cells.counts, ~np.isnan(parsed.values)
        values, strays = int(counts[has_value].sum()), int(counts[parsed.strays].sum())
        if self.given.kind:
            if not values and strays:
                raise TunelineError(
                    f"data.kinds: {self.table.source}, column {self.name!r} holds no "
                    f"{self.given.kind}: it has cells such as {self.stray_words(parsed)[0]!r}. "
                    "Choose another kind, or give its format in data.formats."
                )
            return True
        # Among a few counts, a repeated `3+` is a value too, and makes them all categories.
        if len(counts) <= MOST_VALUES_AS_CATEGORIES + 1:
            repeated = np.flatnonzero(parsed.strays & (counts > 2))
            if any(re.search(r"\d", self.cells.text[place]) for place in repeated):
                return False
        if strays <= MOST_STRAYS * (values + strays):
            return values > 0
        return bool(parsed.strays.sum() <= 2 and len(np.unique(parsed.values[has_value])) >= 20)


@dataclass(frozen=True)
class LeftOut:
    reason: str
    is_id: bool = False
    # A pasted row may have been given a new id or comment, so such a column hides no copy.
    is_incidental: bool = False


@dataclass(frozen=True)
class Contrary:
    said: str
    # Whether no cell speaks for training's format, so that the whole file is in the other.
    is_throughout: bool


class Kind(ABC):
    """Reads the cells of one column. It keeps no state between calls."""

    format: Format
    # Whether a stray is a value that training did not have, and no fault of the file's.
    is_open = False

    @abstractmethod
    def __init__(self, column: Column) -> None: ...

    @staticmethod
    @abstractmethod
    def infer(candidate: Candidate) -> Column | LeftOut | None:
        """None if the column is of another kind, which the user's word rules out."""

    def features(self, values: Array) -> Array:
        """One feature for each value, or a row of `Column.width` features."""
        return values

    def features_of(self, cells: Iterable[object], values: Array) -> Array:
        """For a kind whose cells say more than one value can."""
        return self.features(values)

    @abstractmethod
    def training_had(self) -> str:
        """For messages."""

    def contrary(self, cells: pd.Series) -> Contrary | None:
        """What a sample of the cells shows of another format, by which others would be misread."""
        return None

    def doubt(self, stray: object) -> str | None:
        """If the stray fits two formats and training had neither: that, and the way on."""
        return None

    def off_scale(self, values: Array) -> int:
        """How many values are far larger or smaller than training's."""
        return 0
