"""Deciding each column's kind from the training rows."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.cells import Distinct, Vocabulary, as_text
from tuneline.data.dates import parse_dates
from tuneline.data.numbers import Parsed, has_percent_signs, parse_numbers
from tuneline.data.reader import Table
from tuneline.data.schema import Column

MOST_STRAYS = 0.1
FEWEST_ROWS_FOR_ID = 10
SAMPLE_ROWS = 2000
MOST_VALUES_AS_CATEGORIES = 10
ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|uuid|guid)$|^id[\s_.-]|^unnamed: \d+$|^(index|row[\s_.]?(names?|num\w*))$)"
    r"|[a-z](Id|ID)$"
)


@dataclass(frozen=True)
class LeftOut:
    reason: str
    identifies_rows: bool = False


def _mostly_parsed(parsed: Parsed, cells: pd.Series) -> bool:
    """Values outnumber the strays, or one word such as `unknown` stands among many values."""
    values, strays = int((~np.isnan(parsed.values)).sum()), int(parsed.strays.sum())
    # Among a few counts, a repeated `3+` is a value too, and makes them all categories.
    if strays > 2 and cells.nunique() <= MOST_VALUES_AS_CATEGORIES + 1:
        spellings = as_text(cells[parsed.strays]).value_counts()
        if (spellings.index.str.contains(r"\d") & (spellings > 2)).any():
            return False
    if strays <= MOST_STRAYS * (values + strays):
        return values > 0
    return cells[parsed.strays].nunique() <= 2 and len(np.unique(parsed.values)) > 20


def _gap_words(parsed: Parsed, cells: pd.Series) -> list[str]:
    return as_text(cells[parsed.strays]).value_counts().index[:100].tolist()


def _is_row_number(name: str, numbers: Array) -> bool:
    """Whole numbers that never repeat and that count up, fill their range, or are named as ids."""
    if len(numbers) < FEWEST_ROWS_FOR_ID or (numbers % 1).any():
        return False
    # The same rows pasted again repeat their numbers, but all alike.
    firsts = pd.unique(numbers)
    copies = len(numbers) / len(firsts)
    if ID_NAME.search(name):
        return copies < 5 and len(firsts) >= FEWEST_ROWS_FOR_ID
    if len(firsts) < 2 * FEWEST_ROWS_FOR_ID or copies > 3.5:
        return False
    repeats = np.unique(numbers, return_counts=True)[1]
    if (repeats == np.median(repeats)).mean() < 0.7:
        return False
    steps = np.diff(firsts)
    in_order = max((steps > 0).mean(), (steps < 0).mean()) > 0.98
    dense = np.ptp(firsts) < 2 * len(firsts) and np.ptp(repeats) == 0
    return bool(in_order and (copies < 1.02 or np.ptp(firsts) < 2 * len(firsts))) or bool(dense)


def _number_column(name: str, parsed: Parsed, cells: pd.Series, keep: bool) -> Column | LeftOut:
    finite = parsed.values[np.isfinite(parsed.values)]
    if not len(finite):
        return LeftOut("empty")
    if len(finite) == len(cells) and finite.min() == finite.max():
        return LeftOut("constant")
    if not keep and len(finite) > len(cells) / 2 and _is_row_number(name, finite):
        return LeftOut("a row number or id", identifies_rows=True)
    middle = float(np.quantile(finite, 0.5, method="lower"))
    distances = np.abs(finite[finite != middle] / 2 - middle / 2)
    usual = float(np.median(distances)) if len(distances) else 1.0
    centre = middle if abs(middle) / 1e4 > usual else 0.0
    scale = 1.0 if 1e-6 < usual < 1e15 or not usual else usual
    column = Column(name, "number", gap_words=_gap_words(parsed, cells), centre=centre, scale=scale)
    if has_percent_signs(cells):
        return replace(column, share="percent")
    return replace(column, share="fraction") if abs(finite).max() <= 1 else column


def _category_column(name: str, cells: pd.Series, keep: bool) -> Column | LeftOut:
    labels = Distinct.of(cells).merged()
    counts, gaps = labels.counts, labels.gaps
    if len(counts) == 1:
        return LeftOut("empty" if gaps[0] else "constant")
    written = counts[~gaps]
    if not keep and len(written) >= FEWEST_ROWS_FOR_ID:
        copies = written.sum() / len(written)
        if (copies < 5 and ID_NAME.search(name)) or (copies < 1.1 and len(written) >= 20):
            is_prose = labels.text.str.count(" ").mean() >= 2
            return LeftOut("free text" if is_prose else "an id", identifies_rows=not is_prose)
    commonest_first = np.argsort(-counts, kind="stable")
    return Column(name, "category", categories=labels.text.iloc[commonest_first].tolist())


def with_new_categories(column: Column, table: Table) -> Column:
    if column.kind != "category":
        return column
    labels = Distinct.of(table.frame[column.name]).merged().text
    new = labels[Vocabulary(column.categories).places(labels) < 0]
    return replace(column, categories=[*column.categories, *new])


def infer_column(table: Table, name: str, keep: bool = False) -> Column | LeftOut:
    """`keep` is the user's word that the column is a feature, whatever it looks like."""
    cells = table.frame[name]
    # A sample rules most kinds out without parsing the whole column.
    sample = cells.iloc[spread(len(cells), SAMPLE_ROWS)]
    if cells.dtype.kind not in "Mb":
        sampled = parse_numbers(sample, table.decimal_comma)
        if not sampled.strays.any() or not np.isnan(sampled.values).all():
            numbers = (
                sampled if len(sample) == len(cells) else parse_numbers(cells, table.decimal_comma)
            )
            if _mostly_parsed(numbers, cells):
                return _number_column(name, numbers, cells, keep)
    if not np.isnan(parse_dates(sample).values).all():
        dates = parse_dates(cells)
        if _mostly_parsed(dates, cells):
            gap_words = _gap_words(dates, cells)
            return Column(name, "date", gap_words=gap_words, day_first=bool(dates.day_first))
    return _category_column(name, cells, keep)
