"""Deciding each column's kind from the training rows, and turning cells into features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.cells import GAP_WORDS, Distinct, Vocabulary, as_text
from tuneline.data.dataset import Column
from tuneline.data.dates import calendar_features, from_serial_numbers, parse_dates
from tuneline.data.header import match_columns
from tuneline.data.numbers import Parsed, parse_numbers
from tuneline.data.reader import Table
from tuneline.data.units import text_keys
from tuneline.errors import TunelineError, counted

MOST_STRAYS = 0.1
FEWEST_ROWS_FOR_ID = 10
SAMPLE_ROWS = 2000
FLOAT32_LIMIT = 1e30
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
    return Column(name, "number", gap_words=_gap_words(parsed, cells), centre=centre, scale=scale)


def _category_column(name: str, cells: pd.Series, keep: bool) -> Column | LeftOut:
    labels = Distinct.of(cells).merged()
    counts, gaps = labels.counts, labels.text.str.lower().isin(GAP_WORDS).to_numpy()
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


def comparable_values(table: Table, name: str) -> Array:
    """Numbers that are equal where the column's cells mean the same."""
    cells = table.frame[name]
    if not parse_numbers(cells.iloc[spread(len(cells), 20)], table.decimal_comma).strays.all():
        numbers = parse_numbers(cells, table.decimal_comma)
        values, strays = np.nan_to_num(numbers.values, nan=np.inf) + 0.0, numbers.strays
    else:
        values, strays = np.zeros(len(cells)), np.ones(len(cells), bool)
    if strays.any():
        words = Distinct.of(cells[strays]).merged()
        gaps = words.text.str.lower().isin(GAP_WORDS).to_numpy()[words.codes]
        values[strays] = np.where(gaps, np.inf, text_keys(words) >> np.uint64(11))
    return np.asarray(values)


class FeatureReader:
    """Turns tables into the float32 matrix that the columns describe."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._vocabularies = {
            column.name: Vocabulary(column.categories) for column in columns if column.categories
        }
        # The first chunk that shows a column's day and month order settles it for the rest.
        self._day_first: dict[tuple[str, str], bool] = {}
        self.notes: dict[str, str] = {}

    def __call__(self, table: Table) -> Array:
        wanted = [column.name for column in self._columns]
        names = match_columns(wanted, list(table.frame.columns), table.source)
        width = sum(column.width for column in self._columns)
        features, start = np.empty((len(table.frame), width), np.float32, order="F"), 0
        for column, name in zip(self._columns, names, strict=True):
            values = self._read(column, table, table.frame[name])
            features[:, start : start + column.width] = values.reshape(-1, column.width)
            start += column.width
        return features

    def _read(self, column: Column, table: Table, cells: pd.Series) -> Array:
        if column.kind == "category":
            places = self._vocabularies[column.name].places(cells)
            return np.where(places < 0, np.nan, places)
        if column.kind == "date":
            return calendar_features(
                self._checked(self._dates(column, table, cells), column, table, cells)
            )
        numbers = self._checked(parse_numbers(cells, table.decimal_comma), column, table, cells)
        with np.errstate(over="ignore"):
            scaled = np.clip(
                (numbers - column.centre) / column.scale, -FLOAT32_LIMIT, FLOAT32_LIMIT
            )
        return np.where(np.isinf(numbers), np.nan, scaled)

    def _dates(self, column: Column, table: Table, cells: pd.Series) -> Parsed:
        place = table.source, column.name
        dates = parse_dates(cells, self._day_first.get(place, column.day_first))
        if dates.day_first is not None:
            self._day_first[place] = dates.day_first
        if dates.ambiguous and place not in self._day_first:
            order = "day/month" if column.day_first else "month/day"
            self.notes[column.name] = (
                f"The dates in {column.name!r} fit either order, and are read as {order}. "
                "Write them as 2024-01-31 to be sure."
            )
        if not np.isnan(dates.values).all():
            return dates
        days = from_serial_numbers(parse_numbers(cells, table.decimal_comma).values)
        return Parsed(days, dates.strays & np.isnan(days))

    def _checked(self, parsed: Parsed, column: Column, table: Table, cells: pd.Series) -> Array:
        strays = np.flatnonzero(parsed.strays)
        if len(strays):
            words = as_text(cells.iloc[strays])
            new = strays[~words.isin(column.gap_words).to_numpy()]
            if len(new) > max(MOST_STRAYS, 0.5 * bool(column.gap_words)) * len(cells):
                raise TunelineError(
                    f"{table.where(new[0], column.name)}: {cells.iloc[new[0]]!r} is not a "
                    f"{column.kind}, as the column was in training. Mend it, or leave it empty."
                )
            self.notes.setdefault(
                column.name,
                f"{table.where(strays[0], column.name)}: {words.iloc[0][:60]!r} is not a "
                f"{column.kind}. Read {counted(len(strays), 'such cell')} as empty.",
            )
        return parsed.values
