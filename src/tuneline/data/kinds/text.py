"""Free text."""

import math

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import GAP_WORDS, as_text, cell_text, is_gap
from tuneline.data.kinds.kind import Candidate, Kind, LeftOut
from tuneline.data.schema import Column


class TextFormat:
    """A cell's value only tells whether it is written in."""

    def cell(self, cell: object, saved_as: str) -> float | None:
        return math.nan if is_gap(cell_text(cell)) else 1.0

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        gaps = as_text(cells).str.lower().isin(GAP_WORDS)
        return np.where(gaps, np.nan, 1.0), np.zeros(len(cells), bool)


class Text(Kind):
    def __init__(self, column: Column) -> None:
        self.format = TextFormat()

    @staticmethod
    def infer(candidate: Candidate) -> Column | LeftOut | None:
        return LeftOut("free text", is_incidental=True) if candidate.given.kind else None

    def training_had(self) -> str:
        return "text"
