"""Reading a whole column in a format that is already decided."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, Vocabulary
from tuneline.errors import TunelineError


class UndecidedError(TunelineError):
    """The cells fit two formats, and only the user knows which is meant."""


class Format(Protocol):
    def cell(self, cell: object, saved_as: str) -> float | None:
        """One cell's value: NaN for a missing one, and None for a stray."""

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        """A quicker way to the same values for some cells, and a mask of the others."""


@dataclass(frozen=True)
class Parsed:
    """NaN marks the missing values, and the strays: cells that do not fit the format."""

    values: Array
    strays: Array

    def taken(self, places: Array) -> "Parsed":
        return Parsed(self.values[places], self.strays[places])


def parse(cells: pd.Series, written: Format, saved_as: str) -> Parsed:
    values, others = written.plain(cells)
    strays = np.zeros(len(cells), bool)
    if others.any():
        distinct = Distinct.of(cells if others.all() else cells[others])
        read = [written.cell(cell, saved_as) for cell in distinct.values]
        values[others] = np.array(read, np.float64)[distinct.codes]
        strays[others] = np.array([one is None for one in read])[distinct.codes]
    return Parsed(values, strays)


class MissingCodes:
    """The cells that the user has declared to be missing values, such as -200."""

    def __init__(self, codes: Sequence[str]) -> None:
        self._codes = Vocabulary(codes, with_synonyms=False) if codes else None

    def holds(self, cell: object) -> bool:
        return self._codes is not None and self._codes.place(cell) >= 0

    def blanked(self, cells: pd.Series) -> pd.Series:
        if self._codes is None:
            return cells
        is_code = self._codes.places(cells) >= 0
        return (cells.astype(object) if cells.dtype.kind == "b" else cells).mask(is_code)
