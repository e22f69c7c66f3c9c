"""Cells as text: cleaning them, and telling when two spellings mean the same."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread

GAP_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "nat", "null", "none"}
    | {"missing", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
    | {"(null)", "#na"}
)
SPACES = " \t\r\n\xa0\u202f\u200b\u3000\ufeff\0"
TRUTH = {
    **dict.fromkeys(["yes", "y", "true", "t", "1"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0"], False),
}
WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0+")


def cell_text(cell: object) -> str:
    """Any cell as trimmed text, with "" for a missing value."""
    if isinstance(cell, str):
        return cell.strip(SPACES)
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)


def as_text(cells: pd.Series) -> pd.Series:
    """`cell_text` of a whole column."""
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.fillna("").str.strip(SPACES)
    distinct = Distinct.of(cells)
    return pd.Series(distinct.text, dtype="str").take(distinct.codes).set_axis(cells.index)


def is_gap(text: str) -> bool:
    return text.lower() in GAP_WORDS


def spelling_key(text: str) -> str:
    """What is left of a label without its case, Unicode form, stray quotes, full stop and `.0`."""
    key = (text if text.isascii() else unicodedata.normalize("NFKC", text)).lower()
    if len(key) < 2:
        return key
    if key[0] == '"' == key[-1]:
        key = key[1:-1]
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    elif key[0] == "'" and key[1] in "=+-@":
        key = key[1:]
    if key.endswith(".") and key.strip("."):
        key = key[:-1]
    if key.endswith("0") and (whole := WHOLE_WITH_ZEROS.fullmatch(key)):
        return whole[1]
    return key


def plain_number(text: str) -> float | None:
    """The value of text such as `-1.5`, with nothing around it."""
    if not text[-1:].isdigit() or "_" in text:
        return None
    try:
        return float(text)
    except ValueError:
        return None


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct cells, so that each is parsed once however often it occurs."""

    codes: Array
    cells: pd.Series

    @classmethod
    def of(cls, cells: pd.Series) -> "Distinct":
        try:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
        except TypeError:
            # Lists and dicts cannot be hashed.
            codes, values = pd.factorize(cells.map(cell_text), use_na_sentinel=False)
        return cls(codes, pd.Series(values, dtype=values.dtype))

    @cached_property
    def values(self) -> list[Any]:
        # Python's float would give a float32 more digits than it has.
        return list(self.cells.to_numpy()) if self.cells.dtype == "float32" else self.cells.tolist()

    @cached_property
    def text(self) -> list[str]:
        return list(map(cell_text, self.values))

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.cells))

    @property
    def gaps(self) -> Array:
        """Which spellings stand for a missing value."""
        return np.fromiter(map(is_gap, self.text), bool, len(self.text))

    def sample(self, most: int) -> list[tuple[Any, int]]:
        """Some of the cells that are no missing value, each with its count."""
        places = spread(len(self.cells), most)
        pairs = zip(self.cells.take(places).tolist(), self.counts[places].tolist(), strict=True)
        return [(cell, count) for cell, count in pairs if not is_gap(cell_text(cell))]

    def merged(self, keys: Sequence[str] | None = None) -> "Distinct":
        """Spellings of one label become its commonest spelling, in order of first appearance."""
        if keys is None:
            keys = list(map(spelling_key, self.text))
        labels, distinct = pd.factorize(np.array(keys, object))
        if len(distinct) == len(labels):
            return self
        order = np.lexsort((-self.counts, labels))
        commonest = order[np.unique(labels[order], return_index=True)[1]]
        return Distinct(labels[self.codes], self.cells.take(commonest))


class Vocabulary:
    """Finds known labels again, however another file or pandas has respelled them."""

    def __init__(self, labels: Sequence[str], with_synonyms: bool = True) -> None:
        """With synonyms, `no` finds the label `0`, and any word for a gap finds `None`."""
        self._exact = {label: place for place, label in enumerate(labels)}
        self._keys: dict[str, int] = {}
        self._numbers: dict[float, int] = {}
        for place, label in enumerate(labels):
            key = spelling_key(label)
            self._keys.setdefault(key, place)
            if (number := plain_number(key)) is not None:
                self._numbers.setdefault(number, place)
        self._gap, self._truths = -1, dict[bool, int]()
        if with_synonyms:
            self._gap = next((place for place, label in enumerate(labels) if is_gap(label)), -1)
            written = {key: place for key, place in self._keys.items() if not is_gap(key)}
            if written.keys() <= TRUTH.keys():
                self._truths = {TRUTH[key]: place for key, place in reversed(written.items())}

    def place(self, cell: object) -> int:
        """The cell's place among the labels, or -1."""
        text = cell_text(cell)
        if text in self._exact:
            return self._exact[text]
        key = spelling_key(text)
        if key in self._keys:
            return self._keys[key]
        # pandas reads the category `None` as a missing value, and the code `01` as the number 1.
        if is_gap(text):
            return self._gap
        if self._truths and key in TRUTH:
            return self._truths.get(TRUTH[key], -1)
        number = plain_number(key.replace(",", "."))
        return -1 if number is None else self._numbers.get(number, -1)

    def places(self, cells: pd.Series) -> Array:
        distinct = Distinct.of(cells)
        return np.asarray(np.array(list(map(self.place, distinct.values)), np.intp)[distinct.codes])
