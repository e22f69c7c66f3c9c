"""Cells as text: cleaning them, and telling when two spellings mean the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array

GAP_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "nat", "null", "none"}
    | {"missing", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
SPACES = " \t\r\n\xa0\u202f\u200b\u3000\0"


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O"


def as_text(cells: pd.Series) -> pd.Series:
    """Any column as trimmed text, with "" for a gap."""
    text = cells.astype("str").fillna("")
    if cells.dtype.kind == "f":
        return text.str.removesuffix(".0")
    return text.str.strip(SPACES)


def spelling_key(text: pd.Series) -> pd.Series:
    """What is left of a label without its case, Unicode form, stray quotes, full stop and `.0`."""
    plain = text.str.normalize("NFKC").str.lower().str.replace(r"([a-z]{2})\.$", r"\1", regex=True)
    return plain.str.replace(r'^"(.*)"$', r"\1", regex=True).str.replace(
        r"^(-?\d+)[.,]0+$", r"\1", regex=True
    )


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct spellings, so that each is parsed once however often it occurs."""

    codes: Array
    text: pd.Series

    @classmethod
    def of(cls, cells: pd.Series) -> "Distinct":
        codes, values = pd.factorize(
            cells.astype("str") if cells.dtype == object else cells, use_na_sentinel=False
        )
        return cls(codes, as_text(pd.Series(values)))

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.text))

    @property
    def gaps(self) -> Array:
        """Which spellings stand for a missing value."""
        return np.asarray(self.text.str.lower().isin(GAP_WORDS))

    def merged(self) -> "Distinct":
        """Spellings of one label become its commonest spelling, in order of first appearance."""
        labels, _ = pd.factorize(spelling_key(self.text))
        commonest = pd.Series(self.counts).groupby(labels).idxmax().to_numpy()
        return Distinct(labels[self.codes], self.text.iloc[commonest].reset_index(drop=True))


class Vocabulary:
    """Finds known labels again, however another file or pandas has respelled them."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._keys = spelling_key(pd.Series(labels, dtype="str"))
        self._index = pd.Index(self._keys)
        self._gap = next(iter(np.flatnonzero(self._keys.isin(GAP_WORDS))), -1)

    def places(self, cells: pd.Series) -> Array:
        """Each cell's place among the labels, or -1."""
        distinct = Distinct.of(cells)
        keys = spelling_key(distinct.text)
        places = self._index.get_indexer(pd.Index(keys))
        # pandas reads the category `None` as a gap, and the code `01` as the number 1.
        places[(places < 0) & keys.isin(GAP_WORDS)] = self._gap
        numbers = pd.to_numeric(keys[places < 0], errors="coerce").dropna()
        if len(numbers):
            known = pd.to_numeric(self._keys, errors="coerce").dropna().drop_duplicates()
            places[numbers.index] = numbers.map(pd.Series(known.index, known)).fillna(-1)
        return np.asarray(places[distinct.codes])
