"""A number column's format, and reading cells in it. A cell's value depends on no other cell."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tuneline.arrays import Array
from tuneline.data.amounts import LONGEST_AMOUNT, Amount, read_amount
from tuneline.data.cells import cell_text, is_gap
from tuneline.data.units import MONEY_MAGNITUDES, UNITS, conversion
from tuneline.io.table import TYPED, WORKBOOK

PLAIN = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?$"
DOUBTFUL_POINT = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
# Fewer cells than this are read sooner one by one.
FEW_CELLS = 50
WORDS = {"inf": math.inf, "+inf": math.inf, "infinity": math.inf}
WORDS |= {"-inf": -math.inf, "-infinity": -math.inf}
# A value this many times outside training's usual range is on another scale.
FAR = 10
NEAR = 2


def plain_numbers(cells: pd.Series) -> tuple[Array, Array]:
    """The values of the cells that are numbers as programs write them, and which cells are not."""
    none = np.zeros(len(cells), bool)
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64, na_value=np.nan, copy=True), none
    if not isinstance(cells.dtype, pd.StringDtype):
        return np.full(len(cells), np.nan), ~none
    text = pa.array(cells)
    is_empty = pc.is_in(text, pa.array(["", "NA"], text.type))
    if pc.any(is_empty).as_py():
        text = pc.if_else(is_empty, None, text)
    try:
        # A cast that fails is slow, so try a few cells first.
        pc.cast(text[:20], pa.float64())
        return np.array(pc.cast(text, pa.float64())), none
    except pa.ArrowInvalid:
        is_plain = pc.match_substring_regex(text, PLAIN)
        values = pc.cast(pc.if_else(is_plain, text, None), pa.float64())
        return np.array(values), ~np.array(is_plain.fill_null(True))


@dataclass(frozen=True)
class NumberFormat:
    # The decimal mark, if training showed one, and the mark that it put between thousands.
    decimal: str = ""
    grouping: str = ""
    currency: str = ""
    # None in a model of 0.2.0 or earlier, which ignored whatever followed a number.
    unit: str | None = ""
    # The usual range of the values that are not 0, without their signs.
    low: float = 0.0
    high: float = math.inf
    # Whether values are whole, and whether many have three decimals or more.
    whole: bool = False
    fine: bool = False
    # Whether values lie within 1, so that `45%` is 0.45.
    fractions: bool = False
    # Whether `12:30` is minutes and seconds.
    minutes_first: bool = False
    # What training wrote before nearly every number, if it is no known currency.
    prefix: str = ""

    def _fits(self, value: float, slack: float) -> bool:
        return self.low / slack <= abs(value) <= self.high * slack

    def _groups(self, amount: Amount, saved_as: str) -> bool:
        """Whether the mark in `1,234` or `1.234` stands between thousands."""
        mark, small = amount.doubtful, amount.value * amount.magnitude
        if mark in (self.decimal, self.grouping):
            return mark == self.grouping
        if self.high == math.inf:
            return (mark == ".") == (saved_as == ";")
        # Training had no such mark, so its digits and its range decide.
        groups = not self.fine and (mark == "," or self.decimal == ",")
        usual, other = (small * 1000, small) if groups else (small, small * 1000)
        if self._fits(other, NEAR) and not self._fits(usual, FAR):
            return not groups
        return groups

    def _bare(self, value: float, saved_as: str) -> float:
        """A workbook stores 12% as 0.12, and pandas keeps it so."""
        if self.unit != "%" or not value:
            return value
        high = 100 / NEAR if self.high == math.inf else self.high
        fits_as_it_is = abs(value) >= self.low / FAR and (not self.whole or value % 1 == 0)
        if abs(value) * 100 <= high * NEAR and (saved_as == WORKBOOK or not fits_as_it_is):
            return value * 100
        return value

    def value_of(self, amount: Amount, saved_as: str) -> float | None:
        """None for an amount in another currency, or in a unit that does not convert."""
        value, unit, magnitude = amount.value, amount.unit, amount.magnitude
        if amount.doubtful and self._groups(amount, saved_as):
            value = float(round(value * 1000))
        if amount.currency and self.currency and amount.currency != self.currency:
            return None
        if amount.prefix not in ("", self.prefix):
            return None
        if amount.fields == 2 and self.minutes_first:
            value /= 60
        if unit == "%" and not self.unit:
            return value / 100 if self.fractions else value
        if self.unit is None:
            return value
        # Among lengths or durations, `5 m` is no five million.
        is_word_alone = amount.word and not unit and not amount.currency
        if is_word_alone and conversion(amount.word.lower(), self.unit) is not None:
            unit, magnitude = amount.word.lower(), 1.0
        if self.currency and not self.unit and unit in MONEY_MAGNITUDES:
            return _scaled(value, magnitude * MONEY_MAGNITUDES[unit])
        if not unit and not amount.word:
            return self._bare(value, saved_as)
        if not unit:
            # Beside `40k`, the `mil` of `2 mil` or the `L` of `5 L` is probably no unit.
            is_in_doubt = self.unit.isalpha() and (
                self.unit not in UNITS or self.unit in MONEY_MAGNITUDES
            )
            return None if is_in_doubt else _scaled(value, magnitude)
        factor = conversion(unit, self.unit)
        return None if factor is None else _scaled(value, magnitude) * factor

    def cell(self, cell: object, saved_as: str) -> float | None:
        """NaN for a missing value, and None for a stray: a cell that is no such number."""
        if isinstance(cell, bool | np.bool_):
            return None
        if isinstance(cell, float | int | np.floating | np.integer | Decimal):
            return self._bare(float(cell), saved_as)
        if isinstance(cell, timedelta):
            return cell.total_seconds() * (conversion("s", self.unit or "s") or 1.0)
        text = cell_text(cell)
        if is_gap(text):
            return math.nan
        if text.isdecimal():
            return self._bare(float(text), saved_as)
        amount = read_amount(text)
        return WORDS.get(text.lower()) if amount is None else self.value_of(amount, saved_as)

    def plain(self, cells: pd.Series) -> tuple[Array, Array]:
        """The values that need no `cell`, and which cells do."""
        if self.unit == "%":
            return np.full(len(cells), np.nan), np.ones(len(cells), bool)
        values, others = plain_numbers(cells)
        if not isinstance(cells.dtype, pd.StringDtype):
            return values, others
        text = pa.array(cells)
        if self.decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
            others |= np.array(pc.match_substring_regex(text, DOUBTFUL_POINT).fill_null(False))
        if self.decimal and others.sum() > FEW_CELLS:
            values[others] = self._usual_amounts(text.filter(others))
            others &= np.isnan(values)
        return values, others

    def _usual_amounts(self, text: pa.Array) -> Array:
        """The cells that have the usual currency and unit around the format's own marks."""
        parts = [re.split(r"\d", cell[:LONGEST_AMOUNT]) for cell in text[:FEW_CELLS].to_pylist()]
        before, after = mode((one[0], one[-1]) for one in parts)
        examples = {f"{before}7{after}": 7, f"{before}1234{self.decimal}5{after}": 1234.5}
        if any(self.cell(example, TYPED) != value for example, value in examples.items()):
            return np.full(len(text), np.nan)
        other = "," if self.decimal == "." else "."
        fraction = rf"(\{self.decimal}[0-9]{{1,15}})"
        # Without a fraction, groups are in doubt unless training had them.
        groups = rf"[1-9][0-9]{{0,2}}(\{other}[0-9]{{3}}){{1,5}}{fraction}"
        groups += "?" if self.grouping else ""
        digits = pc.utf8_slice_codeunits(text, len(before), -len(after) or None)
        fits = pc.match_substring_regex(digits, rf"^([0-9]{{1,15}}{fraction}?|{groups})$")
        fits = pc.and_(fits, pc.and_(pc.starts_with(text, before), pc.ends_with(text, after)))
        digits = pc.replace_substring(pc.if_else(fits, digits, None), other, "")
        return np.array(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()))


def _scaled(value: float, magnitude: float) -> float:
    """In decimal, so that `1.1k` is exactly 1100."""
    return value if magnitude == 1 else float(Decimal(repr(value)) * Decimal(magnitude))
