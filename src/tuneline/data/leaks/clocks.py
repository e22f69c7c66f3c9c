"""Columns that tell the time, and what it costs to predict the future from the past."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import ColumnValues, shuffled
from tuneline.data.leaks.quick_model import SAMPLE_ROWS, Fall, QuickModel, folds_by

# split.time needs a period to test on, two to validate on and one before them.
FEWEST_TIMES = 5
# split.time leaves out rows with no time.
FEWEST_KNOWN = 0.9
# Dates scattered over more days than this, in no order, are traits such as birthdays.
GENERATION = 25 * 365
FEWEST_TICKS = 20
# More steps than an age or a rating has, so that a table sorted by one is no series.
MANY_TICKS = 120
EVEN_SIZES = 0.75
OUT_OF_ORDER = 0.04
HOURS_OF_A_DAY = np.arange(24)
# The correlation between the targets at one time and the next, in a series.
PERSISTENT = 0.5
VERY_PERSISTENT = 0.85
# Each tested period runs between two of these shares of the rows.
PERIODS = (0.6, 0.8)
# A little drift is normal, and the first period has fewer rows to learn from.
LARGE_FALL_IN_TIME = 0.12
# Few enough that a column which starts again and again is often seen to fall.
ROWS_TO_SEE_ORDER = 100


def _is_sorted(values: Array) -> bool:
    """Up or down through the whole table, but for a few rows. A time of day starts again."""
    values = values[spread(len(values), ROWS_TO_SEE_ORDER)]
    steps = np.diff(values[np.isfinite(values)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) < OUT_OF_ORDER * max(rises, falls))


def _ticks_evenly(distinct: Array) -> bool:
    """Most steps are of one length, though test rows and weekends leave holes."""
    steps = np.diff(distinct)
    return bool(np.isclose(steps, np.quantile(steps, 0.25), rtol=0.1).mean() >= 0.55)


def _series(column: ColumnValues, outputs: Array) -> Array:
    """The mean of the first output at each time."""
    return np.asarray(np.bincount(column.codes + 1, outputs[:, 0])[1:] / column.sizes)


def _persistence(series: Array) -> float:
    return float(1 - np.square(np.diff(series)).mean() / (2 * series.var())) if series.var() else 0


def _counts_a_series(column: ColumnValues, outputs: Array, features: list[ColumnValues]) -> bool:
    """A count with one row a step is a row number, unless the target wanders along it."""
    series = _series(column, outputs)
    steps = np.diff(series)
    if min((steps > 0).mean(), (steps < 0).mean()) < 0.2 or _persistence(series) < VERY_PERSISTENT:
        return False
    order = np.argsort(column.codes)[spread(len(outputs), ROWS_TO_SEE_ORDER)]
    return not any(
        one.kind == "number" and one.name != column.name and _is_sorted(one.values[order])
        for one in features
    )


def _looks_like_a_clock(column: ColumnValues, outputs: Array, features: list[ColumnValues]) -> bool:
    times = column.distinct
    if len(times) < FEWEST_TIMES or column.sizes.sum() < FEWEST_KNOWN * len(outputs):
        return False
    if column.kind == "date":
        is_regular = column.has_planned_sizes or _ticks_evenly(times)
        return bool(np.ptp(times) < GENERATION or is_regular or _is_sorted(column.values))
    if not _ticks_evenly(times) or np.array_equal(times, HOURS_OF_A_DAY):
        return False
    if np.median(column.sizes) == 1 and column.sizes.mean() < 1.1:
        return bool(column.holds_years or _counts_a_series(column, outputs, features))
    is_in_order = column.unevenness < EVEN_SIZES and _is_sorted(column.values)
    if column.holds_years:
        return column.has_planned_sizes or is_in_order
    fewest = FEWEST_TICKS if column.has_planned_sizes else MANY_TICKS
    if len(times) < fewest or not (column.has_planned_sizes or is_in_order):
        return False
    return _persistence(_series(column, outputs)) >= PERSISTENT


def find_clocks(columns: list[ColumnValues], outputs: Array) -> list[ColumnValues]:
    """Those in the file's order first, and then the finest. Beside a date, no number counts."""
    features = [one for one in columns if one.is_feature]
    for kind in ("date", "number"):
        found = [
            one
            for one in columns
            if one.kind == kind and _looks_like_a_clock(one, outputs, features)
        ]
        if found:
            return sorted(
                found, key=lambda one: (one.is_id, not _is_sorted(one.values), -len(one.sizes))
            )
    return []


def fits_groups(clock: ColumnValues, groups: Array) -> bool:
    """Whether groups are brief enough for split.group and split.time to hold together."""
    shares = np.cumsum(clock.sizes)[clock.codes] / len(groups)
    starts = pd.Series(shares).groupby(groups).transform("min").to_numpy()
    return bool(np.mean(shares - starts) < 0.02)


def fall_on_later_rows(
    clock: ColumnValues, rows: Dataset, used: Array, outputs: Array, without: Collection[str]
) -> Fall:
    """`used` holds the positions in `rows` that the clock's values belong to."""
    chosen = shuffled(np.flatnonzero(clock.codes >= 0), SAMPLE_ROWS)
    sample, times = used[chosen], clock.codes[chosen]
    groups = rows.row_groups[sample]
    periods = np.searchsorted(np.quantile(times, PERIODS, method="lower"), times, side="right")
    forward = [(periods < period, periods == period) for period in range(1, len(PERIODS) + 1)]
    present = [(trains, tests & (periods > 0)) for trains, tests in folds_by(groups)]
    model = QuickModel(rows, outputs, sample, without)
    return model.fall(model.predict(present), model.predict(forward), LARGE_FALL_IN_TIME)
