"""Deciding a date column's format from its training cells."""

import re
from collections import Counter, defaultdict
from datetime import date, datetime

from tuneline.data.cells import Distinct, cell_text
from tuneline.data.dates import EPOCH, LONGEST_DATE, DateFormat, day_readings, split_time
from tuneline.data.parsing import UndecidedError
from tuneline.errors import TunelineError
from tuneline.io.table import Table

SAMPLE_CELLS = 1000
GLANCE_CELLS = 30
MOST_COLUMNS_CONSULTED = 50
# More cells than this that fit only the other order are no typing errors.
MOST_CONTRARY = 0.02
FEWEST_MONTHS = 3
FEWEST_DAYS = 20

Readings = list[tuple[str, dict[str, int]]]


def readings(cell: object) -> tuple[str, dict[str, int]]:
    text = cell_text(cell)
    return day_readings(split_time(text)[0]) if len(text) <= LONGEST_DATE else ("", {})


def looks_like_dates(distinct: Distinct) -> bool:
    cells = [cell for cell, _ in distinct.sample(GLANCE_CELLS)]
    dates = sum(isinstance(cell, date) or bool(readings(cell)[1]) for cell in cells)
    return dates > 0 and dates >= len(cells) / 2


def _ends_in_days(cells: Readings) -> bool:
    """As in `21-02-04`, where the last number runs through a month and the first does not."""
    dates = [date.fromordinal(days["ymd"] + EPOCH) for _, days in cells if "ymd" in days]
    last, first = {one.day for one in dates}, {one.year for one in dates}
    return len(last) >= FEWEST_DAYS and max(last) >= 30 and len(first) < len(last) / 2


def _proven_order(cells: Readings) -> str | None:
    """The one order that fits the most cells. Two-digit years come first only if they must."""
    fitting = Counter(order for _, days in cells for order in days)
    most = max(fitting.values())
    orders = [order for order in ("dmy", "mdy") if fitting[order] == most]
    if fitting["ymd"] == most and _ends_in_days(cells):
        return "ymd"
    if len(orders) < 2:
        return orders[0] if orders else "ymd"
    # Monthly rows are all on one day of the month, and not all in January.
    for order in orders:
        dates = {date.fromordinal(days[order] + EPOCH) for _, days in cells if order in days}
        months, years = {one.month for one in dates}, {one.year for one in dates}
        if {one.day for one in dates} == {1} and len(months) >= FEWEST_MONTHS and len(years) > 1:
            return order
    return None


def _by_separator(distinct: Distinct) -> dict[str, Readings]:
    """The cells whose order has to be chosen."""
    found = defaultdict(list)
    for cell, _ in distinct.sample(SAMPLE_CELLS):
        separator, days = readings(cell)
        if days and "" not in days:
            found[separator].append((cell_text(cell), days))
    return found


def _order_elsewhere(table: Table, name: str) -> str | None:
    orders = set()
    for other in table.frame.columns[:MOST_COLUMNS_CONSULTED]:
        if other != name and looks_like_dates(distinct := Distinct.of(table.frame[other])):
            orders |= set(map(_proven_order, _by_separator(distinct).values())) - {None}
    return orders.pop() if len(orders) == 1 else None


def naming_the_order(name: str, separator: str) -> str:
    pattern = separator.join(["%d", "%m", "%Y"])
    return f'name the order, as in `data.formats: {{{name!r}: {{date: "{pattern}"}}}}`'


def _undecided(table: Table, name: str, separator: str, problem: str) -> UndecidedError:
    return UndecidedError(
        f"{table.source}, column {name!r}: {problem}. Write the dates as 2024-01-31, or "
        f"{naming_the_order(name, separator)}."
    )


def _refuse_both_orders(table: Table, name: str, separator: str, cells: Readings) -> None:
    day_first = [text for text, days in cells if "dmy" in days and "mdy" not in days]
    month_first = [text for text, days in cells if "mdy" in days and "dmy" not in days]
    if min(len(day_first), len(month_first)) > max(2, MOST_CONTRARY * len(cells)):
        problem = f"{day_first[0]!r} and {month_first[0]!r} put the day in different places"
        raise _undecided(table, name, separator, problem)


def _given(pattern: str, name: str) -> DateFormat:
    """The pattern's order also holds for cells that it does not spell exactly."""
    try:
        datetime.strptime(datetime(2024, 1, 31).astimezone().strftime(pattern), pattern)
        fields = "".join(re.findall("%([dmyY])", pattern)).lower()
    except (ValueError, re.error):
        fields = ""
    if "y" not in fields:
        raise TunelineError(
            f"data.formats: {name!r}: {pattern!r} is no pattern of a date. "
            'Give one with a year, such as "%d/%m/%Y".'
        )
    return DateFormat({"": fields} if fields in ("dmy", "mdy", "ymd") else {}, pattern)


def date_format(table: Table, name: str, distinct: Distinct, pattern: str | None) -> DateFormat:
    """Raises `UndecidedError` if the order of day and month stays in doubt."""
    if pattern:
        return _given(pattern, name)
    spellings = _by_separator(distinct)
    proven = {mark: order for mark, cells in spellings.items() if (order := _proven_order(cells))}
    orders = dict(proven)
    for mark, cells in spellings.items():
        if proven.get(mark) != "ymd":
            _refuse_both_orders(table, name, mark, cells)
        if mark in proven:
            continue
        # Dates with dots put the day first everywhere.
        order = "dmy" if mark == "." else next(iter(proven.values()), None)
        order = order or _order_elsewhere(table, name)
        doubtful = [text for text, days in cells if days.get("dmy") != days.get("mdy")]
        if doubtful and not order:
            problem = f"{doubtful[0]!r} and the others fit both day/month and month/day order"
            raise _undecided(table, name, mark, problem)
        orders[mark] = order or "mdy"
    if orders:
        orders[""] = orders[max(spellings, key=lambda mark: len(spellings[mark]))]
        orders.setdefault(".", "dmy")
    return DateFormat(orders)
