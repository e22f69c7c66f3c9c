"""Dates and times, in any one spelling per column."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tuneline.arrays import Array, spread
from tuneline.data.cells import Distinct
from tuneline.data.numbers import Parsed

EPOCH = pd.Timestamp(0, unit="s")
DAY = pd.Timedelta(days=1)
SPREADSHEET_EPOCH = -25_569
OFFSET = r"(\d:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(:?\d\d)?)$"
# pandas guesses no format for two-digit years.
SHORT_YEARS = [
    f"{first}{mark}{second}{mark}%y{clock}"
    for first, second in (("%m", "%d"), ("%d", "%m"), ("%d", "%b"))
    for mark in "/-."
    for clock in ("", " %H:%M", " %H:%M:%S")
]


@dataclass(frozen=True)
class ParsedDates(Parsed):
    """Values are days since 1970. `day_first` is None if the cells do not show the order."""

    day_first: bool | None = None
    ambiguous: bool = False


def _days(stamps: pd.Series) -> Array:
    return np.asarray(((stamps.dt.tz_localize(None) - EPOCH) / DAY).to_numpy(np.float64))


def _read(text: pd.Series, layout: str) -> Array:
    return _days(pd.to_datetime(text, format=layout, errors="coerce", utc=True))


def _layouts(sample: pd.Series) -> list[str]:
    sample = sample[sample.str.fullmatch(r".{0,20}\d.{0,30}") & (sample.str.len() >= 6)]
    if sample.str.match(r"\d{4}-\d\d").any():
        return ["ISO8601"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guesses = [guess_datetime_format(one, first) for one in sample for first in (False, True)]
    layouts = [one for one in guesses if one and "%Y" in one and one.count("%") > 1]
    layouts = [one for one in layouts if not one.startswith("%Y") or "%d" not in one[:5]]
    if sample.str.match(r"\d\d?[/.-]\w{1,3}[/.-]\d\d( |$)").any():
        layouts += SHORT_YEARS
    return list(dict.fromkeys(layouts))


def _puts_day_first(layout: str) -> bool | None:
    return {"%d": True, "%m": False}.get(layout[:2]) if "%m" in layout and "%d" in layout else None


def parse_dates(cells: pd.Series, day_first: bool = False, instants: bool = False) -> ParsedDates:
    """Read the clock on the wall or, for ordering rows, `instants` in UTC."""
    if cells.dtype.kind == "M":
        stamps = pd.to_datetime(cells, utc=True) if instants else cells
        return ParsedDates(_days(stamps), np.zeros(len(cells), bool))
    distinct = Distinct.of(cells)
    gaps = distinct.gaps
    text = distinct.text if instants else distinct.text.str.replace(OFFSET, r"\1", regex=True)
    written = text[~gaps]
    sample = written.iloc[spread(len(written), 8)]
    layouts = [one for one in _layouts(sample) if not np.isnan(_read(sample, one)).all()]
    readings = {layout: _read(text, layout) for layout in layouts}
    unread = {layout: int(np.isnan(days).sum()) for layout, days in readings.items()}
    best = [layout for layout in layouts if unread[layout] == min(unread.values())]
    orders = set(map(_puts_day_first, best))
    days = np.full(len(text), np.nan)
    if best:
        # Dates with dots put the day first everywhere.
        preferred = day_first or best[0][2] == "."
        days = readings[max(best, key=lambda layout: _puts_day_first(layout) == preferred)]
    ambiguous = {True, False} <= orders and best[0][2] != "."
    found = next(iter(orders)) if len(orders) == 1 else None
    strays = np.isnan(days) & ~gaps
    return ParsedDates(days[distinct.codes], strays[distinct.codes], found, ambiguous)


def from_serial_numbers(numbers: Array) -> Array:
    """Spreadsheets that lose a date's format save its count of days since 1900."""
    return np.where((numbers > 10_000) & (numbers < 80_000), numbers + SPREADSHEET_EPOCH, np.nan)


def calendar_features(days: Array) -> Array:
    """The columns that `dataset.CALENDAR` names."""
    distinct, codes = np.unique(days, return_inverse=True)
    when = pd.to_datetime(np.round(distinct * 86_400), unit="s")
    parts = [distinct, when.month, when.day, when.day_of_week, when.day_of_year, distinct % 1 * 24]
    return np.column_stack(parts).astype(np.float32)[codes]
