"""Free text, each cell read as a row of hashed tokens."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.cells import GAP_WORDS, Distinct, as_text, cell_text, is_gap
from tuneline.data.kinds.kind import ID_NAME, Candidate, Kind, LeftOut
from tuneline.data.schema import Column
from tuneline.data.tokens import token_slots, tokens_of, word_count

SAMPLE_CELLS = 1000
# As a category, a label with fewer rows than this teaches next to nothing.
RARE_ROWS = 5
# Names and codes have fewer words than a phrase.
PHRASE_WORDS, SENTENCE_WORDS = 2.5, 5
MANY_RARE_LABELS, LARGE_RARE_SHARE = 20, 0.1
# A column has room for texts twice as long as nearly all of training's, within these bounds.
USUAL_LENGTHS, ROOM = 0.99, 2
FEWEST_SLOTS, MOST_SLOTS = 32, 4000
# On a large table, long texts are cut to hold the column to 160 MB, but to no fewer tokens.
MOST_CELLS, SLOTS_ON_ANY_TABLE = 40_000_000, 100


class TextFormat:
    """A cell's value only tells whether it is written in."""

    def cell(self, cell: object, saved_as: str) -> float | None:
        return math.nan if is_gap(cell_text(cell)) else 1.0

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        gaps = as_text(cells).str.lower().isin(GAP_WORDS)
        return np.where(gaps, np.nan, 1.0), np.zeros(len(cells), bool)


def _sample(cells: Distinct, places: Array) -> list[str]:
    chosen = cells.cells.take(places[spread(len(places), SAMPLE_CELLS)]).tolist()
    return [text for text in map(cell_text, chosen) if not is_gap(text)]


def _is_prose(cells: Distinct, written: int) -> bool:
    """Phrases that seldom repeat. A few that repeat, such as a survey's answers, are categories."""
    rare = np.flatnonzero(cells.counts < RARE_ROWS)
    sample = _sample(cells, rare)
    words = np.mean(list(map(word_count, sample))) if sample else 0
    signs = [
        words >= SENTENCE_WORDS,
        len(rare) >= MANY_RARE_LABELS,
        cells.counts[rare].sum() >= LARGE_RARE_SHARE * written,
    ]
    return bool(words >= PHRASE_WORDS and sum(signs) >= 2)


def _slots(cells: Distinct) -> int:
    lengths = [len(tokens_of(one)) for one in _sample(cells, np.arange(len(cells.cells)))]
    wanted = int(ROOM * np.quantile(lengths or [0], USUAL_LENGTHS))
    most = min(max(MOST_CELLS // len(cells.codes), SLOTS_ON_ANY_TABLE), MOST_SLOTS)
    return min(max(wanted, FEWEST_SLOTS), most)


class Text(Kind):
    def __init__(self, column: Column) -> None:
        self.format, self._slots = TextFormat(), column.width

    @staticmethod
    def infer(candidate: Candidate) -> Column | LeftOut | None:
        cells, given = candidate.cells, candidate.given
        if not given.kind and ID_NAME.search(candidate.name):
            return None
        written = int(cells.counts[np.isfinite(TextFormat().plain(cells.cells)[0])].sum())
        if not (given.kind or _is_prose(cells, written)):
            return None
        if not written:
            return LeftOut("empty")
        filled = written / len(cells.codes)
        return Column(candidate.name, "text", filled=filled, slots=_slots(cells))

    def features_of(self, cells: Iterable[object], values: Array) -> Array:
        pairs = zip(cells, np.isnan(values), strict=True)
        return token_slots(("" if gap else cell_text(cell) for cell, gap in pairs), self._slots)

    def training_had(self) -> str:
        return "text"
