"""Deciding a number column's format from its training cells."""

import re
from collections import Counter
from dataclasses import replace
from statistics import median_low

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.amounts import Amount, read_amount
from tuneline.data.cells import Distinct, cell_text
from tuneline.data.numbers import NumberFormat, plain_numbers
from tuneline.data.parsing import Parsed, UndecidedError, parse
from tuneline.data.units import UNITS, conversion
from tuneline.io.table import Table

SAMPLE_CELLS = 1000
# Fewer proofs than this share of the doubtful cells are typing errors.
FEWEST_PROOFS = 0.02
# This many different cells show another column's decimal mark. Lists such as `1,2` have fewer.
PROOFS_IN_A_FILE = 10
PROOFS_AGAINST_THE_DELIMITER = 30
MOST_COLUMNS_CONSULTED = 50
# Files with decimal commas are split by one of these.
DELIMITERS_BESIDE_COMMAS = (";", "\t", "|")
WITH_DECIMAL_POINTS = ("usd", "gbp", "inr", "¥")
# Bare numbers this many times larger than those with a word show that it is one of magnitude.
ANOTHER_SCALE = 100
THOUSANDS_OR_CENTS = re.compile(r"\d(?:[.,'\s]\d{3}|[.,]\d\d)(?!\d)")
OTHER_MARK = {".": ",", ",": "."}

Amounts = list[tuple[str, Amount, int]]


def _shared_prefix(amounts: Amounts) -> str:
    """An unknown currency stands before nearly every amount. Codes have no marks for thousands."""
    prefixes = Counter(amount.prefix for _, amount, _ in amounts)
    prefix = _commonest(prefixes)
    if not prefix or prefixes[prefix] < max(PROOFS_IN_A_FILE, 0.9 * len(amounts)):
        return ""
    marked = sum(bool(THOUSANDS_OR_CENTS.search(text)) for text, _, _ in amounts)
    lengths = {len(text) for text, _, _ in amounts}
    return prefix if marked > len(amounts) / 5 and len(lengths) > 1 else ""


def sampled_amounts(distinct: Distinct, most: int = SAMPLE_CELLS) -> Amounts:
    """Cells that are amounts written as text, each with its amount and its count."""
    if distinct.cells.dtype.kind not in "Om":
        return []
    typed = (int, float, np.number)
    texts = [(cell_text(one), n) for one, n in distinct.sample(most) if not isinstance(one, typed)]
    amounts = [(text, amount, count) for text, count in texts if (amount := read_amount(text))]
    prefixes = "", _shared_prefix(amounts)
    return [one for one in amounts if one[1].prefix in prefixes]


def _proven_decimal(amounts: Amounts) -> tuple[str, int]:
    """The decimal mark that the column's own cells show, and how many cells show it."""
    proofs = Counter(amount.decimal for _, amount, _ in amounts if amount.decimal)
    doubtful = [amount for _, amount, _ in amounts if amount.doubtful]
    if proofs and proofs.total() >= FEWEST_PROOFS * len(doubtful):
        return max(proofs.items(), key=lambda pair: (pair[1], pair[0]))
    # Decimals are all padded to one length, or else some are shorter. So `850` beside nothing but
    # `1.250` shows that the mark stands between thousands.
    bare = [abs(one.value) for _, one, _ in amounts if not (one.doubtful or one.decimal)]
    hundreds = sum(value >= 100 for value in bare)
    if doubtful and hundreds >= FEWEST_PROOFS * len(doubtful) and max(bare) < 1000:
        return OTHER_MARK[doubtful[0].doubtful], len(doubtful)
    return "", 0


def _decimal_elsewhere(table: Table, name: str) -> str:
    """The decimal mark of the table's other columns, if they agree on one."""
    marks = set()
    for other in table.frame.columns[:MOST_COLUMNS_CONSULTED]:
        if other != name:
            distinct = Distinct.of(table.frame[other])
            amounts = sampled_amounts(distinct, 200)
            mark, proofs = _proven_decimal(amounts)
            is_odd = mark == "," and table.saved_as not in DELIMITERS_BESIDE_COMMAS
            needed = PROOFS_AGAINST_THE_DELIMITER if is_odd else PROOFS_IN_A_FILE
            if proofs >= needed and len(amounts) >= 0.9 * len(distinct.sample(200)):
                marks.add(mark)
    return marks.pop() if len(marks) == 1 else ""


def _decimal_by_context(table: Table, name: str, amount: Amount) -> str:
    """For a column whose marks all fit both uses. Empty if the rest of the file does not say."""
    elsewhere = _decimal_elsewhere(table, name)
    if table.saved_as not in DELIMITERS_BESIDE_COMMAS:
        may_group = amount.doubtful == "." and amount.currency not in ("", *WITH_DECIMAL_POINTS)
        is_european = elsewhere == "," or may_group
        return "" if is_european and elsewhere != "." else "."
    if elsewhere:
        return elsewhere
    if amount.currency in WITH_DECIMAL_POINTS:
        return "."
    if table.saved_as == ";":
        # Programs separate by semicolons where the comma is taken.
        return "," if amount.doubtful == "," and not amount.currency else ""
    return "" if amount.currency else "."


def _marks(table: Table, name: str, amounts: Amounts, given: str | None) -> tuple[str, str]:
    """The decimal mark and the grouping mark."""
    if given:
        return given, OTHER_MARK[given]
    decimal, _ = _proven_decimal(amounts)
    doubtful = next(((text, one) for text, one, _ in amounts if one.doubtful), None)
    if doubtful and not decimal:
        text, amount = doubtful
        decimal = _decimal_by_context(table, name, amount)
        if not decimal:
            raise UndecidedError(
                f"{table.source}, column {name!r}: {text!r} may be {amount.value * 1000:.0f} or "
                f"{amount.value:g}, and no other cell shows which. Name the decimal mark, "
                f'"." or ",", as in `data.formats: {{{name!r}: {{decimal: ","}}}}`.'
            )
    other = OTHER_MARK.get(decimal, "")
    is_grouped = any(
        one.doubtful == other or (one.decimal == decimal and other in text.lstrip("Rrs. "))
        for text, one, _ in amounts
        if other
    )
    return decimal, other if is_grouped else ""


def _commonest(counts: Counter[str]) -> str:
    return max(counts, key=lambda key: (counts[key], key), default="")


def _unit(amounts: Amounts, bare_rows: int) -> str:
    """The unit of the most rows, counting those that convert to it."""
    units: Counter[str] = Counter()
    for _, amount, count in amounts:
        units[amount.unit] += count
    words = Counter(amount.word for _, amount, _ in amounts if amount.word and not amount.currency)
    if set(words) == {"m"}:
        metres = sum(count for _, amount, count in amounts if amount.word == "m")
        is_time = any(UNITS.get(unit, ("",))[0] == "time" for unit in units)
        units.update({"min" if is_time else "m": metres, "": -metres})
    bare_rows += units.pop("", 0)
    unit = _commonest(units)
    rows = sum(count for one, count in units.items() if conversion(one, unit) is not None)
    # A few cells with a suffix are typing errors, and a few with `%` do not rescale the rest.
    return unit if rows > (bare_rows if unit == "%" else bare_rows / 10) else ""


def _refuse_unknown_magnitude(table: Table, name: str, amounts: Amounts, unit: str) -> None:
    """As in `2.5 mil` beside `900000`. Reading the word as a unit would shrink those amounts."""
    worded = [(abs(one.value), text) for text, one, _ in amounts if one.unit == unit and one.value]
    bare = [
        (abs(one.value) * one.magnitude * (1000 if one.doubtful else 1), text)
        for text, one, _ in amounts
        if one.value and not one.unit and (one.currency or not one.word)
    ]
    if not unit.isalpha() or unit in UNITS or min(len(worded), len(bare)) < PROOFS_IN_A_FILE:
        return
    (small, with_word), (large, without) = median_low(worded), median_low(bare)
    if large > ANOTHER_SCALE * small:
        raise UndecidedError(
            f"{table.source}, column {name!r} has {with_word!r} beside {without!r}, and the size "
            f"of {unit!r} is not known. Write them as plain numbers, or set "
            f"`data.kinds: {{{name!r}: category}}`."
        )


def _refuse_credits(table: Table, name: str, amounts: Amounts) -> None:
    """`Cr` is ten million, but on a bank statement it marks amounts as large as the others."""
    marked = [(abs(one.value), text) for text, one, _ in amounts if one.word.lower() == "cr"]
    bare = [
        abs(one.value) * (1000 if one.doubtful else 1)
        for _, one, _ in amounts
        if not one.word and one.unit != "l"
    ]
    if min(len(marked), len(bare)) >= PROOFS_IN_A_FILE:
        size, text = median_low(marked)
        if median_low(bare) < ANOTHER_SCALE * size:
            raise UndecidedError(
                f"{table.source}, column {name!r}: {text!r} may be a credit, or in crores. "
                f"Write plain numbers, with a minus for debits, or set `data.drop: [{name!r}]`."
            )


def with_range(written: NumberFormat, values: Array) -> NumberFormat:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return replace(written, high=0.0, whole=True)
    low, high = np.quantile(sizes, [0.05, 0.95]).tolist()
    small = sizes[sizes < 1000]
    return replace(
        written,
        low=low,
        high=high,
        whole=bool((sizes % 1 == 0).all()),
        fine=bool((small.round(2) != small).sum() > 0.05 * len(sizes)),
        fractions=high <= 1 or bool(np.median(sizes) < 1 and high < 2),
    )


def _has_plain_decimals(distinct: Distinct, values: Array) -> bool:
    """A shortcut for the usual column: it has decimals that cannot be thousands."""
    fractional = values[np.isfinite(values)]
    fractional = fractional[fractional % 1 != 0][:SAMPLE_CELLS]
    if not len(fractional) or distinct.cells.dtype.kind != "O":
        return bool(len(fractional))
    sizes = abs(fractional)
    if ((sizes < 1) | (sizes >= 1000) | (sizes.round(3) != sizes)).mean() > FEWEST_PROOFS:
        return True
    return bool(distinct.cells.str.contains(r"\.\d\d?$").mean() > FEWEST_PROOFS)


def written_format(
    table: Table, name: str, distinct: Distinct, decimal: str | None
) -> NumberFormat:
    """The marks, currency and unit. Raises `UndecidedError` if `1.234` stays in doubt."""
    values, others = plain_numbers(distinct.cells)
    if not others.any() and not decimal:
        if _has_plain_decimals(distinct, values):
            return NumberFormat(".")
        if (
            distinct.cells.dtype.kind != "O"
            or not distinct.cells.str.contains(".", regex=False).any()
        ):
            return NumberFormat()
    amounts = sampled_amounts(distinct)
    marks = _marks(table, name, amounts, decimal)
    currencies: Counter[str] = Counter()
    for _, amount, count in amounts:
        if amount.currency:
            currencies[amount.currency] += count
    typed = [n for one, n in distinct.sample(SAMPLE_CELLS) if isinstance(one, int | float)]
    short = [amount.value for _, amount, _ in amounts if amount.fields == 2]
    has_long = any(amount.fields == 3 for _, amount, _ in amounts)
    unit = _unit(amounts, sum(typed))
    if unit == "l" and any(one.word.lower() == "cr" for _, one, _ in amounts):
        # Beside crores, `L` is a lakh of rupees.
        unit, currencies = "", Counter(["inr"])
    _refuse_unknown_magnitude(table, name, amounts, unit)
    _refuse_credits(table, name, amounts)
    return NumberFormat(
        *marks,
        _commonest(currencies),
        unit,
        # As in race times, `59:30` and `1:02:30`.
        minutes_first=has_long and max(short, default=0) > 24 * 3600,
        prefix=_shared_prefix(amounts),
    )


def own_numbers(table: Table, name: str, decimal: str | None = None) -> tuple[NumberFormat, Parsed]:
    """A column's own format, and its cells in that format."""
    distinct = Distinct.of(table.frame[name])
    written = written_format(table, name, distinct, decimal)
    parsed = parse(distinct.cells, written, table.saved_as).taken(distinct.codes)
    return with_range(written, parsed.values), parsed


def lenient_numbers(cells: pd.Series) -> Parsed:
    """For comparing a column's cells with each other, where their scale does not matter."""
    values, others = plain_numbers(cells)
    if not others.any():
        return Parsed(values, others)
    distinct = Distinct.of(cells)
    amounts = sampled_amounts(distinct)
    decimal = _proven_decimal(amounts)[0] or "."
    written = NumberFormat(
        decimal, OTHER_MARK[decimal], unit=_unit(amounts, 0), prefix=_shared_prefix(amounts)
    )
    return parse(distinct.cells, written, "").taken(distinct.codes)
