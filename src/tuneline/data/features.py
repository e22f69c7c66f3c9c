"""Turning cells into features, as the training rows decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Vocabulary, as_text
from tuneline.data.columns import MOST_STRAYS
from tuneline.data.dates import calendar_features, from_serial_numbers, parse_dates
from tuneline.data.header import column_names, match_columns
from tuneline.data.numbers import Parsed, has_percent_signs, parse_numbers
from tuneline.data.reader import Table
from tuneline.data.schema import Column
from tuneline.errors import TunelineError, counted, listed

FLOAT32_LIMIT = 1e30
FEW_CATEGORIES = 30


Record = Mapping[str, object]
Cells = Table | pd.DataFrame | Record | Sequence[Record]


@dataclass(frozen=True)
class Reading:
    features: Array
    notes: list[str]


class FeatureReader:
    """Turns cells into the float32 matrix that the columns describe. Threads may share one."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns

    def read(self, cells: Cells) -> Reading:
        """Read a table, a frame, one row as a dict, or a list of such rows."""
        if not isinstance(cells, Table):
            frame = pd.DataFrame([cells] if isinstance(cells, Mapping) else cells)
            named = frame.set_axis(column_names(list(frame.columns), "X"), axis=1)
            cells = Table(named, "X")
        reader = _TableReader(self._columns)
        return Reading(reader(cells), list(reader.notes.values()))


class _TableReader:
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
            if (places < 0).mean() > 0.5 and len(column.categories) <= FEW_CATEGORIES:
                row = int(places.argmin())
                self.notes[column.name] = (
                    f"{table.where(row, column.name)}: {str(cells.iloc[row])[:60]!r} is new, like "
                    f"most of the column, and counts as empty. Training had "
                    f"{listed(column.categories, 5)}."
                )
            return np.where(places < 0, np.nan, places)
        if column.kind == "date":
            return calendar_features(
                self._checked(self._dates(column, table, cells), column, table, cells)
            )
        numbers = self._checked(parse_numbers(cells, table.decimal_comma), column, table, cells)
        if column.share == "fraction" and has_percent_signs(cells):
            numbers = numbers / 100
        elif column.share == "percent" and table.is_workbook:
            is_fraction = not has_percent_signs(cells) and not (abs(numbers) > 1).any()
            numbers = numbers * (100 if is_fraction else 1)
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
