"""One cell as an amount: `1,234.50`, `1.234,5 €`, `(35)`, `€1.2M`, `70 kg`, `1h 30m`, `13:28`.

This is what the cell says by itself. Its column's format settles the rest.
"""

import re
import unicodedata
from typing import NamedTuple

from tuneline.data.units import CURRENCIES, MAGNITUDES, MONEY_MAGNITUDES, conversion

# Minus signs, apostrophes between thousands, and Arabic marks and digits.
SIGNS = str.maketrans(
    dict.fromkeys("\u2212\u2013▲△", "-")
    | dict.fromkeys("’\xb4\u066c", "'")
    | {"\u066b": "."}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
)
AMOUNT = re.compile(
    r"(?P<sign>[+-]?) ?(?P<before>[a-z]{2} \$|[^\d\s.,+-]{1,6}(?:(?<=[^\W\d]|/)\.[^\W\d]?)?)??"
    r" ?(?P<inner>[+-]?)"
    r"(?P<digits>\d+(?:[.,' ]\d+)*|[.,]\d+)(?:[.,]--?|/-|[.,])?(?P<exponent>e[+-]?\d{1,3})?"
    r" ?(?P<after>(?:[^\d\s.,:'\"_+/()-]|/[^\d\s])\D{0,20}?(?:[23]|/100 ?km)?)?(?P<minus>-?)",
    re.IGNORECASE,
)
# Groups of three digits, or of two before the last three, as in India.
GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])(?:\d\d\1)*\d{3}(?:\1\d{3})*(?:(?!\1)([.,])(\d+))?")
UNGROUPED = re.compile(r"\d*(?:([.,])\d+)?")
CLOCK = re.compile(
    r"(?:(?P<days>-?\d+)(?: days?,? \+?|\.(?=\d\d:\d\d:)))?(?P<minus>-?)(?P<hours>\d{1,4})"
    r"(?:[:h](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>[.,]\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?h(?:rs?)?| uhr|z|(?<=:\d\d:\d\d)[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
PART = re.compile(r"(\d+(?:\.\d+)?) ?([^\W\d]+)[.,]? ?(?:and )?")
FEET_AND_INCHES = re.compile(r"(\d)['\u2032](?: ?(\d\d?(?:\.\d+)?) ?[\"'\u2032]{0,2})?")
FRACTION = re.compile(r"(?<![\d.,/])(\d+) ?(?:([¼½¾⅛⅜⅝⅞])|(?<= )([1357])/([248])(?![\d/]))")
# East Asian amounts count in ten thousands: `1億2500万`.
MYRIADS = re.compile(r"(?<![\d.,])(?:(\d+)[億亿억] ?(?=\d))?(?:(\d+)[万萬만] ?(\d{0,4}))(?![\d.,])")
# A sum of parts is given in the first of these that they all convert to.
UNITS_OF_PARTS = ("s", "in", "lb")
LONGEST_AMOUNT = 400


class Amount(NamedTuple):
    value: float
    # The decimal mark, where the digits prove it.
    decimal: str = ""
    # The mark in `1,234` or `1.234`, which fits both uses. `value` takes it as a decimal mark.
    doubtful: str = ""
    currency: str = ""
    # A word of magnitude, such as `k`, and its size.
    word: str = ""
    magnitude: float = 1.0
    unit: str = ""
    # How many fields it has, if it is written as on a clock. `value` takes the first for hours.
    fields: int = 0
    # What stands before the digits and is no known currency, such as the `R` of `R1,250`.
    prefix: str = ""


def _digits(digits: str) -> tuple[str, str, str] | None:
    """The digits as Python writes them, the decimal mark that they prove, and a doubtful one."""
    grouped = GROUPED.fullmatch(digits)
    if grouped is None:
        ungrouped = UNGROUPED.fullmatch(digits)
        return (digits.replace(",", "."), ungrouped[1] or "", "") if ungrouped else None
    mark, decimal = grouped[1], grouped[2]
    if mark in ".," and not decimal and digits.count(mark) == 1:
        return digits.replace(",", "."), "", mark
    proven = decimal or {".": ",", ",": "."}.get(mark, "")
    return digits.replace(mark, "").replace(",", "."), proven, ""


def _currency(text: str) -> str:
    key = text.lower().rstrip(".").replace(" ", "")
    if key in CURRENCIES:
        return CURRENCIES[key]
    return key if key and len(key) <= 3 and unicodedata.category(key[-1]) == "Sc" else ""


def _after(text: str, currency: str) -> tuple[str, str, float, str]:
    """The currency, word of magnitude, its size and the unit, from what follows the digits."""
    words = re.findall(r"[$€£¥₹₽円元원]|[^\s.$€£¥₹₽円元원]+", text)
    if not currency and (found := next(filter(_currency, words), None)):
        currency = _currency(found)
        words.remove(found)
    words = [one for one in words if not currency or _currency(one) != currency]
    word, size = "", 1.0
    sizes = MAGNITUDES | MONEY_MAGNITUDES if currency else MAGNITUDES
    if words and words[0].lower() in sizes:
        word = words.pop(0)
        # `T€` is German for a thousand euros.
        size = 1e3 if text.startswith("T€") else sizes[word.lower()]
    return currency, word, size, "".join(words).lower()


def read_clock(text: str) -> Amount | None:
    """A time of day or a duration, in seconds: `13:28`, `1:28 PM` or `2 days 03:00:00`."""
    clock = CLOCK.fullmatch(text)
    if clock is None or not (clock["minutes"] or clock["half"]):
        return None
    hours = int(clock["hours"])
    if clock["half"]:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if clock["half"].lower() == "p" else 0)
    seconds = hours * 3600.0 + int(clock["minutes"] or 0) * 60 + int(clock["seconds"] or 0)
    names_hours = clock["half"] or clock["days"] or "h" in text.lower()
    fields = 3 if clock["seconds"] or names_hours else 2
    if clock["fraction"]:
        # Only seconds have decimals, so `1:23.4` begins with minutes.
        seconds = seconds if clock["seconds"] else seconds / 60
        seconds, fields = seconds + float(clock["fraction"].replace(",", ".")), 3
    seconds = int(clock["days"] or 0) * 86_400 + (-seconds if clock["minus"] else seconds)
    return Amount(seconds, unit="s", fields=fields)


def _sum_of_parts(text: str) -> Amount | None:
    """`1h 30m`, ISO 8601's `PT1H30M`, or `5 ft 7 in`."""
    text = text.lower()
    if re.match(r"p(\d+d|t)", text):
        text = text[1:].replace("t", "")
    parts, place = [], 0
    while part := PART.match(text, place):
        parts.append((float(part[1]), part[2]))
        place = part.end()
    if place < len(text) or not parts:
        return None
    for unit in UNITS_OF_PARTS:
        factors = [conversion(name, unit) or 0.0 for _, name in parts]
        if all(factors):
            total = sum(part[0] * factor for part, factor in zip(parts, factors, strict=True))
            return Amount(total, unit=unit)
    return None


def _in_decimals(found: re.Match[str]) -> str:
    part = unicodedata.numeric(found[2]) if found[2] else int(found[3]) / int(found[4])
    # With four places, the point cannot be taken for one between thousands.
    return f"{int(found[1]) + part:.4f}"


def _in_digits(found: re.Match[str]) -> str:
    return str(sum(int(found[part] or 0) * 10_000 ** (3 - part) for part in (1, 2, 3)))


def _plainly_written(text: str) -> str:
    if not text.isascii() or "/" in text:
        text = FRACTION.sub(_in_decimals, text)
    if text.isascii():
        return text
    return MYRIADS.sub(_in_digits, unicodedata.normalize("NFKC", text.translate(SIGNS)))


def read_amount(text: str) -> Amount | None:
    if len(text) > LONGEST_AMOUNT:
        return None
    text = _plainly_written(text)
    if height := FEET_AND_INCHES.fullmatch(text):
        return Amount(int(height[1]) * 12 + float(height[2] or 0), unit="in")
    text = " ".join(text.strip("=\"'").split())
    may_be_a_clock = ":" in text or text[-2:].lower() in ("am", "pm") or "h" in text[-3:-2]
    if may_be_a_clock and (clock := read_clock(text)):
        return clock
    # Accountants put a negative amount in brackets, with the currency inside or before them.
    in_brackets = text.endswith(")") and "(" in text[:5] and not text[0].isdigit()
    found = AMOUNT.fullmatch(text[:-1].replace("(", "") if in_brackets else text)
    if found is None:
        # A spreadsheet's accounting format shows no money as `$ -`.
        currency = _currency(text.strip("- ")) if text.count("-") == 1 else ""
        return Amount(0.0, currency=currency) if currency else _sum_of_parts(text)
    sign, before, inner, digits, exponent, after, minus = found.groups("")
    number, currency = _digits(digits), _currency(before)
    prefix = "" if currency or before == "%" else before
    if prefix and (parts := _sum_of_parts(text)):
        return parts
    if before == "%":
        after = "%"
    if number is None or (sign and inner):
        return None
    plain, decimal, doubtful = number
    value = float(plain + exponent)
    if in_brackets or "-" in (sign, inner, minus):
        value = -value
    if exponent and doubtful:
        decimal, doubtful = doubtful, ""
    if not after:
        return Amount(value, decimal, doubtful, currency, prefix=prefix)
    return Amount(value, decimal, doubtful, *_after(after, currency), prefix=prefix)
