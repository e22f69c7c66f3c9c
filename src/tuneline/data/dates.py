"""Dates, with or without a time. Values are days since 1970, by the clock on the wall."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tuneline.arrays import Array
from tuneline.data.amounts import read_clock
from tuneline.data.cells import Distinct, cell_text, is_gap, plain_number

SECONDS_A_DAY = 86_400
EPOCH = date(1970, 1, 1).toordinal()
# A spreadsheet that loses a date's format saves its count of days since 1900.
SPREADSHEET_EPOCH = -25_569
SERIAL_NUMBERS = (10_000, 80_000)
# As in POSIX, 69 is 1969 and 68 is 2068.
FIRST_SHORT_YEAR = 69
LONGEST_DATE = 64
DAY_AND_CLOCK = (
    r"(?P<day>\d{1,4}[/.-](?:\d\d?|[a-z]{3})[/.-]\d{1,4})[t ](?P<h>[01]?\d|2[0-3]):(?P<m>[0-5]\d)"
    r"(?::(?P<s>[0-5]\d)(?P<fraction>\.\d{1,9})?)?(?: ?(?P<half>[ap]m))?"
)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap](?:\. ?)?m(?![a-z]{2})\.?)?|\d\d? ?[ap]m"
TIME = re.compile(
    rf"(?:,? (?:at |à |às |um |klo? |- )?|t|:|_)(?P<clock>{CLOCK})"
    r" ?(?:[a-z]{1,4}|[a-z]+/[a-z_/]+)? ?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?(?P<year> \d{4})?(?: \([a-z ]+\))?$"
)
TIME_FIRST = re.compile(rf"({CLOCK}),? (.+)")
# After a day: `13.28.00`, `13h28`, `13時28分` and `_13-28-00`.
OTHER_CLOCK = re.compile(
    r"(?:(?<=\d\d[ _-])|(?<=\d à )|(?<=日) ?)([01]?\d|2[0-3])"
    r"(?:[.h時时]|-(?=\d\d-\d\d$)(?<=[ _]\d\d-))"
    r"([0-5]\d)(?:[.分-]([0-5]\d(?:\.\d+)?)秒?|分)?(?=( [a-z]+)?$)"
)
DAY_AND_HOUR = re.compile(r"(\d{4}-\d\d-\d\d)[ t]([01]\d|2[0-3])")
COMPACT = re.compile(
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)(?:[t _-]?([01]\d|2[0-3])([0-5]\d)?([0-5]\d)?z?)?"
)
COMPACT_YEAR_LAST = re.compile(r"([0-3]\d)([0-3]\d)((?:19|20)\d\d)")
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
# A word before or after is the day of the week, or says "year", in any language.
NUMERIC = re.compile(
    r"(?:[^\W\d]{2,10}[.,]? )?(\d{1,4})([/._\\-]|(?<=\d{4})[: ]) ?(\d\d?)\2 ?(\d{1,4})\.?"
    r"(?:,? [^\W\d]{1,10}\.?| ?\([^\W\d]{1,3}\))?"
)
YEAR_AND_MONTH = re.compile(
    r"(?P<y>[12]\d{3}(?=\D)|(?:19|20)\d\d)[/m-]?(?P<m>\d\d)|(?P<m2>\d\d?)(?:[/-]|(?<=\d\d)\.(?=19[5-9]|20[0-4]))(?P<y2>[12]\d{3})"
)
WEEK = re.compile(r"([12]\d{3})-?w(\d\d)")
QUARTER = re.compile(r"(?P<y>[12]\d{3})[ -]?q(?P<q>[1-4])|q(?P<q2>[1-4])[ /-]?(?P<y2>[12]\d{3})")
EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일])?")
# English, German, French, Spanish, Italian, Portuguese, Dutch, Swedish, Indonesian, Polish, Turkish
# and Russian. Three letters or more will do, and accents do not matter.
MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari styczeń stycznia ocak "
    "январь января",
    "february februar février febrero febbraio fevereiro februari luty lutego şubat "
    "февраль февраля",
    "march märz mrz mars marzo março maart mrt maret marzec marca mart марта",
    "april avril abril aprile kwiecień kwietnia nisan апрель апреля",
    "may mai mayo maggio maio mei maja mayis май мая",
    "june juni juin junio giugno junho czerwiec czerwca haziran июнь июня",
    "july juli juillet julio luglio julho lipiec lipca temmuz июль июля",
    "august août agosto augustus augusti agustus sierpień sierpnia ağustos августа",
    "september septembre septiembre settembre setembro wrzesień września eylül сентябрь сентября",
    "october oktober octobre octubre ottobre outubro października październik ekim октябрь октября",
    "november novembre noviembre novembro listopada kasim ноябрь ноября",
    "december dezember desember décembre diciembre dicembre dezembro grudzień grudnia aralik "
    "декабрь декабря",
)


def _unaccented(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.replace("\u0131", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


MONTHS = {
    name[:length]: month
    for month, names in enumerate(MONTH_NAMES, 1)
    for name in _unaccented(names).split()
    for length in range(3, len(name) + 1)
}
FILLERS = re.compile(rf"st|nd|rd|th|er|of|de|r|\u0433|{WEEKDAY}")


def _day(year: str, month: int | str, day: int | str) -> int | None:
    if len(year) not in (2, 4) or len(str(day)) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 1900 if number >= FIRST_SHORT_YEAR else 2000
    try:
        return date(number, int(month), int(day)).toordinal() - EPOCH
    except ValueError:
        return None


def _day_with_month_name(text: str) -> int | None:
    text = text if text.isascii() else _unaccented(text)
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not FILLERS.fullmatch(word)]
    numbers = re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in MONTHS:
        return None
    month = MONTHS[words[0]]
    if len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _day(year, month, day)
    # `Feb-21` is a month, and `Feb 21` is a day of no year.
    if len(numbers) == 1 and (len(numbers[0]) == 4 or re.search(r"[-'/]\d\d$", text)):
        return _day(numbers[0], month, 1)
    return None


def _day_in_one_order(text: str) -> int | None:
    if found := EAST_ASIAN.fullmatch(text):
        return _day(found[1], found[2], found[3] or 1)
    if found := YEAR_AND_MONTH.fullmatch(text):
        return _day(found["y"] or found["y2"], found["m"] or found["m2"], 1)
    if found := WEEK.fullmatch(text):
        with suppress(ValueError):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1).toordinal() - EPOCH
    if found := QUARTER.fullmatch(text):
        return _day(found["y"] or found["y2"], 3 * int(found["q"] or found["q2"]) - 2, 1)
    return _day_with_month_name(text)


@lru_cache(maxsize=1 << 14)
def day_readings(text: str) -> tuple[str, dict[str, int]]:
    """The separator, and the day for each order that fits. The order "" needs no choice."""
    if compact := COMPACT.fullmatch(text):
        text = "-".join(compact.groups()[:3])
    found = NUMERIC.fullmatch(text)
    if found is None:
        separator, days = "", {"": _day_in_one_order(text)}
    else:
        first, separator, second, third = found.groups()
        if len(first) == 4:
            days = {"": _day(first, second, third)}
        else:
            days = {"dmy": _day(third, second, first), "mdy": _day(third, first, second)}
            days["ymd"] = _day(first, second, third) if len(third) == 2 else None
    return separator, {order: day for order, day in days.items() if day is not None}


def split_time(text: str) -> tuple[str, float, float]:
    """The text of the day, the seconds into it, and the zone's offset in seconds."""
    text = " ".join(text.lower().split())
    if compact := COMPACT.fullmatch(text):
        hours, minutes, seconds = (int(one or 0) for one in compact.groups()[3:])
        return "-".join(compact.groups()[:3]), hours * 3600 + minutes * 60 + seconds, 0
    if compact := COMPACT_YEAR_LAST.fullmatch(text):
        return "/".join(compact.groups()), 0, 0
    if turned := TIME_FIRST.fullmatch(text):
        text = f"{turned[2]} {turned[1]}"
    elif hourly := DAY_AND_HOUR.fullmatch(text):
        text = f"{hourly[0]}:00"
    elif ":" not in text and (other := OTHER_CLOCK.search(text)):
        day = text[: other.start()].rstrip(" _-")
        text = f"{day} {other[1]}:{other[2]}:{other[3] or '00'}{text[other.end() :]}"
    time = TIME.search(text)
    clock = time and read_clock(time["clock"].replace(". ", "."))
    if not time or not clock or clock.value > SECONDS_A_DAY:
        return text, 0, 0
    offset = int(time["hours"] or 0) * 3600 + int(time["minutes"] or 0) * 60
    day = text[: time.start()] + (time["year"] or "")
    return day, clock.value, -offset if time["sign"] == "-" else offset


@dataclass(frozen=True)
class DateFormat:
    # For each separator that training had, "dmy", "mdy" or "ymd". The key "" is for any other.
    orders: dict[str, str] = field(default_factory=dict)
    # The user's own strftime pattern, which is tried first.
    pattern: str | None = None
    # Whether to read the instant in UTC, for putting rows in order.
    instants: bool = False

    def _moment(self, moment: date) -> float:
        seconds = (moment.toordinal() - EPOCH) * float(SECONDS_A_DAY)
        if isinstance(moment, datetime):
            seconds += moment.hour * 3600 + moment.minute * 60 + moment.second
            seconds += moment.microsecond / 1e6
            if self.instants and (offset := moment.utcoffset()):
                seconds -= offset.total_seconds()
        return seconds / SECONDS_A_DAY

    def order(self, separator: str) -> str:
        return self.orders.get(separator, self.orders.get("", "dmy" if separator == "." else ""))

    def _day(self, text: str) -> int | None:
        separator, days = day_readings(text)
        if "" in days or not days:
            return days.get("")
        order = self.order(separator)
        if order in days:
            return days[order]
        # The file was saved another way. A cell that fits both of the usual orders is a stray.
        found = {days[one] for one in ("dmy", "mdy") if one in days}
        return found.pop() if len(found) == 1 else None

    def cell(self, cell: object, saved_as: str) -> float | None:
        if isinstance(cell, np.datetime64):
            cell = pd.Timestamp(cell)
        if isinstance(cell, date) and not pd.isna(cell):
            return self._moment(cell)
        text = cell_text(cell)
        if is_gap(text):
            return math.nan
        if len(text) > LONGEST_DATE:
            return None
        if self.pattern:
            with suppress(ValueError):
                return self._moment(datetime.strptime(text, self.pattern))
        day_text, seconds, offset = split_time(text)
        if (day := self._day(day_text)) is not None:
            seconds -= offset if self.instants else 0
            return (day * SECONDS_A_DAY + seconds) / SECONDS_A_DAY
        number = plain_number(text.replace(",", "."))
        if number and SERIAL_NUMBERS[0] < number < SERIAL_NUMBERS[1]:
            return number + SPREADSHEET_EPOCH
        return None

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        if cells.dtype.kind == "M":
            return self._stamps(pa.array(cells)), np.zeros(len(cells), bool)
        if not isinstance(cells.dtype, pd.StringDtype) or self.pattern:
            return np.full(len(cells), np.nan), np.ones(len(cells), bool)
        spellings = Distinct.of(cells)
        values = self._days_with_clocks(pa.array(spellings.cells))[spellings.codes]
        return values, np.isnan(values)

    def _days_with_clocks(self, text: pa.Array) -> Array:
        """Moments are nearly all different, but their days recur, and their clocks are sums."""
        zone = "" if self.instants else r"(?:z| utc|[+-]\d\d:?\d\d)?"
        found = pc.extract_regex(text, f"(?i)^{DAY_AND_CLOCK}{zone}$")
        day, *clock, half = (pc.struct_field(found, place) for place in range(6))
        days = Distinct.of(pc.ascii_lower(day).fill_null("").to_pandas())
        whole = np.array([self._day(one) for one in days.values], np.float64)[days.codes]
        hours, minutes, seconds, fraction = (
            np.array(pc.cast(pc.ascii_lpad(one, 1, "0"), pa.float64())) for one in clock
        )
        is_am, is_pm = (np.array(pc.starts_with(half, one, ignore_case=True), bool) for one in "ap")
        whole[(is_am | is_pm) & (hours > 12)] = np.nan
        hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
        seconds = hours * 3600 + minutes * 60 + seconds + fraction
        return np.asarray((whole * SECONDS_A_DAY + seconds) / SECONDS_A_DAY)

    def _stamps(self, stamps: pa.Array) -> Array:
        if getattr(stamps.type, "tz", None) and not self.instants:
            stamps = pc.local_timestamp(stamps)
        ticks = stamps.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return np.asarray(np.array(ticks.cast(pa.float64(), safe=False)) / 1e6 / SECONDS_A_DAY)


def calendar_features(days: Array) -> Array:
    """The columns that `schema.CALENDAR` names."""
    known = np.isfinite(days)
    whole = np.round(np.where(known, days, 0) * SECONDS_A_DAY).astype(np.int64) // SECONDS_A_DAY
    dates = whole.view("datetime64[D]")
    months, years = dates.astype("datetime64[M]"), dates.astype("datetime64[Y]")
    features = np.empty((len(days), 6), np.float32)
    features[:, 0] = days
    features[:, 1] = months.view(np.int64) % 12 + 1
    features[:, 2] = (dates - months).view(np.int64) + 1
    # 1 January 1970 was a Thursday.
    features[:, 3] = (whole + 3) % 7
    features[:, 4] = (dates - years).view(np.int64) + 1
    features[:, 5] = days % 1 * 24
    features[~known] = np.nan
    return features
