"""Labels, each read as its place among the training rows' categories."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, Vocabulary, cell_text, is_gap
from tuneline.data.kinds.kind import FEWEST_ROWS_FOR_ID, ID_NAME, Candidate, Kind, LeftOut
from tuneline.data.parsing import MissingCodes
from tuneline.data.schema import Column
from tuneline.errors import listed

# With fewer rows than this for each label, nothing can be learned about a label.
FEWEST_ROWS_A_LABEL = 1.1
# A column that is named as an id is still used if each of its values has this many rows.
ROWS_A_USEFUL_ID = 5


class CategoryFormat:
    def __init__(self, categories: list[str]) -> None:
        self._vocabulary = Vocabulary(categories)

    def cell(self, cell: object, saved_as: str) -> float | None:
        place = self._vocabulary.place(cell)
        if place >= 0:
            return place
        return math.nan if is_gap(cell_text(cell)) else None

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        return np.empty(len(cells)), np.ones(len(cells), bool)


class Category(Kind):
    is_open = True

    def __init__(self, column: Column) -> None:
        self._categories = column.categories
        self.format = CategoryFormat(column.categories)

    @staticmethod
    def infer(candidate: Candidate) -> Column | LeftOut:
        labels = candidate.cells.merged()
        counts, gaps = labels.counts, labels.gaps
        if len(counts) == 1:
            return LeftOut("empty" if gaps[0] else "constant")
        written, given = counts[~gaps], candidate.given
        if not (given.keep or given.kind) and len(written) >= FEWEST_ROWS_FOR_ID:
            copies = written.sum() / len(written)
            is_unique = copies < FEWEST_ROWS_A_LABEL and len(written) >= 2 * FEWEST_ROWS_FOR_ID
            if is_unique or (copies < ROWS_A_USEFUL_ID and ID_NAME.search(candidate.name)):
                return LeftOut("an id", is_id=True, is_incidental=True)
        commonest_first = np.argsort(-counts, kind="stable")
        return Column(
            candidate.name,
            "category",
            [labels.text[place] for place in commonest_first],
            filled=float(written.sum() / counts.sum()),
        )

    def training_had(self) -> str:
        return listed(self._categories, 5)


def with_new_categories(column: Column, cells: pd.Series) -> Column:
    if not column.categories:
        return column
    known = Vocabulary(column.categories)
    labels = Distinct.of(MissingCodes(column.missing).blanked(cells)).merged().text
    new = [label for label in labels if known.place(label) < 0]
    return replace(column, categories=[*column.categories, *new])
