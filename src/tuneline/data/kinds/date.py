"""Dates, each read as several features of the calendar."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.date_format import date_format, looks_like_dates, naming_the_order, readings
from tuneline.data.dates import DateFormat, calendar_features
from tuneline.data.kinds.kind import Candidate, Contrary, Kind, LeftOut
from tuneline.data.parsing import UndecidedError, parse
from tuneline.data.schema import Column

SAMPLE_CELLS = 300
# Fewer dates than this in the other order may be typing errors.
FEWEST_TURNED = 10
ORDERS = {"dmy": "with the day first", "mdy": "with the month first", "ymd": "with the year first"}


class Date(Kind):
    def __init__(self, column: Column) -> None:
        self.format = self._written = DateFormat(**column.format)
        self._name = column.name

    @staticmethod
    def infer(candidate: Candidate) -> Column | LeftOut | None:
        table, cells, given = candidate.table, candidate.cells, candidate.given
        if not (given.kind or looks_like_dates(cells)):
            return None
        try:
            written = date_format(table, candidate.name, cells, given.date)
        except UndecidedError:
            # The order is worth a question only if the cells are dates.
            if candidate.mostly_fits(parse(cells.cells, DateFormat({"": "dmy"}), table.saved_as)):
                raise
            return None
        parsed = parse(cells.cells, written, table.saved_as)
        if not candidate.mostly_fits(parsed):
            return None
        known = ~np.isnan(parsed.values)
        if not known.any():
            return LeftOut("empty")
        return Column(
            candidate.name,
            "date",
            gap_words=candidate.stray_words(parsed),
            format=asdict(written),
            filled=float(cells.counts[known].sum() / len(cells.codes)),
        )

    def features(self, values: Array) -> Array:
        return calendar_features(values)

    def contrary(self, cells: pd.Series) -> Contrary | None:
        if cells.dtype.kind != "O":
            return None
        turned, is_doubtful, is_confirmed = [], False, False
        for cell in cells.iloc[spread(len(cells), SAMPLE_CELLS)].tolist():
            separator, days = readings(cell)
            order = self._written.order(separator)
            if "dmy" in days and "mdy" in days:
                is_doubtful |= days["dmy"] != days["mdy"]
            elif days and order and days.keys().isdisjoint([order, ""]):
                turned.append(cell)
            else:
                is_confirmed |= order in days
        if not (turned and is_doubtful):
            return None
        return Contrary(
            f"{turned[0]!r} has day and month the other way round. Dates that fit both orders "
            "are read as in training, so write them all as 2024-01-31",
            len(turned) >= FEWEST_TURNED and not is_confirmed,
        )

    def doubt(self, stray: object) -> str | None:
        separator, days = readings(stray)
        if "dmy" not in days or "mdy" not in days:
            return None
        return (
            "fits both day/month and month/day order, and training's dates showed neither. Write "
            f"the dates as 2024-01-31, or {naming_the_order(self._name, separator)}, and fit again"
        )

    def training_had(self) -> str:
        return f"dates {ORDERS.get(self._written.orders.get('', ''), 'such as 2024-01-31')}"
