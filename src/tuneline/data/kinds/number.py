"""Numbers, amounts, times of day and durations, each read as one feature."""

import math
import re
from collections import Counter
from dataclasses import asdict

import numpy as np

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, cell_text
from tuneline.data.kinds.category import FEWEST_ROWS_A_LABEL, ROWS_A_USEFUL_ID
from tuneline.data.kinds.kind import FEWEST_ROWS_FOR_ID, ID_NAME, Candidate, Kind, LeftOut
from tuneline.data.number_format import sampled_amounts, with_range, written_format
from tuneline.data.numbers import FAR, NumberFormat
from tuneline.data.parsing import UndecidedError, parse
from tuneline.data.schema import Column
from tuneline.errors import listed
from tuneline.io.table import is_unnamed

FLOAT32_LIMIT = 1e30
GLANCE_CELLS = 30
FEWEST_MEASUREMENTS = 30
MOST_UNITS = 5
# Measurements would repeat this often by chance, before a lack of repeats shows serial numbers.
TELLING_REPEATS, MOST_OF_THOSE_REPEATS = 15, 0.3
# Serial numbers repeat where rows were pasted again, but not more often than this.
MOST_PASTINGS = 3.5
INDEX_NAME = re.compile(r"(?i)index|level_\d|x|\.\.\.1|v1|row[\s_.]?(names?|num\w*|no)?|#|no\.?")
POSTCODE_NAME = re.compile(
    r"(?i)(^|[\s_.-])(zip|zip_?code|post(al)?[\s_]?code|plz|pin_?code|fips)$"
)


def has_leading_zeros(cells: Distinct) -> bool:
    """Digits of one length, some of which begin with 0, are codes: `02116`."""
    if cells.cells.dtype.kind != "O":
        return False
    if not any(cell_text(cell).isdecimal() for cell, _ in cells.sample(GLANCE_CELLS)):
        return False
    texts = [cell_text(cell) for cell, _ in cells.sample(500)]
    widths = Counter(len(text) for text in texts if text.isdecimal() and text.startswith("0"))
    del widths[1]
    if not widths:
        return False
    width = widths.most_common(1)[0][0]
    return sum(text.isdecimal() and len(text) == width for text in texts) >= 0.9 * len(texts)


def _are_codes(candidate: Candidate) -> bool:
    counts = candidate.cells.counts
    if candidate.given.kind or counts.sum() < FEWEST_ROWS_A_LABEL * len(counts):
        return False
    return bool(POSTCODE_NAME.search(candidate.name)) or has_leading_zeros(candidate.cells)


def _is_row_number(name: str, numbers: Array) -> bool:
    """Whole numbers that are named as ids, or that repeat far less than measurements would."""
    if len(numbers) < FEWEST_ROWS_FOR_ID or (numbers % 1).any():
        return False
    distinct, repeats = np.unique(numbers, return_counts=True)
    copies, span = len(numbers) / len(distinct), distinct[-1] - distinct[0]
    if ID_NAME.search(name):
        return copies < ROWS_A_USEFUL_ID and len(distinct) >= FEWEST_ROWS_FOR_ID
    if len(distinct) < 2 * FEWEST_ROWS_FOR_ID or copies > MOST_PASTINGS:
        return False
    # The same rows pasted again repeat their numbers, but all alike.
    uneven = np.count_nonzero(repeats != np.median(repeats))
    if span < 2 * len(distinct) and not uneven:
        return True
    by_chance = len(distinct) ** 2 / 2 / span
    return bool(by_chance >= TELLING_REPEATS and uneven <= MOST_OF_THOSE_REPEATS * by_chance)


def _is_restarting_index(name: str, numbers: Array) -> bool:
    """The row numbers of several tables that were saved as one."""
    if (numbers % 1).any() or numbers.min() < 0:
        return False
    if is_unnamed(name):
        return True
    if not INDEX_NAME.fullmatch(name) or numbers.min() > 1:
        return False
    return bool(np.isin(np.diff(numbers), (1, 2, 3)).mean() > 0.8)


def _refuse_mixed_units(candidate: Candidate) -> None:
    """Measurements in a few units that do not convert would make useless categories."""
    amounts = sampled_amounts(candidate.cells, 200)
    examples = {(one.currency, one.unit or one.word): text for text, one, _ in amounts}
    examples.pop(("", ""), None)
    # Seats and grades end in one letter.
    is_named = any(currency or len(unit) > 1 for currency, unit in examples)
    are_amounts = len(amounts) >= max(FEWEST_MEASUREMENTS, 0.9 * len(candidate.cells.sample(200)))
    are_ordinals = any(unit == "th" for _, unit in examples)
    if are_amounts and is_named and not are_ordinals and 1 < len(examples) <= MOST_UNITS:
        raise UndecidedError(
            f"{candidate.table.source}, column {candidate.name!r} mixes units that do not convert: "
            f"{listed(examples.values())}. Write it in one unit, or set "
            f"`data.kinds: {{{candidate.name!r}: number}}` to keep the commonest and read the "
            "others as empty. With `category`, each cell is a label."
        )


def _centre_and_scale(finite: Array) -> tuple[float, float]:
    middle = float(np.quantile(finite, 0.5, method="lower"))
    distances = np.abs(finite[finite != middle] / 2 - middle / 2)
    usual = float(np.median(distances)) if len(distances) else 1.0
    centre = middle if abs(middle) / 1e4 > usual else 0.0
    return centre, 1.0 if 1e-6 < usual < 1e15 or not usual else usual


def looks_like_numbers(cells: Distinct) -> bool:
    """A glance that rules most columns of words out without parsing them."""
    sample, any_unit = cells.sample(GLANCE_CELLS), NumberFormat(unit=None)
    numbers = sum(any_unit.cell(cell, "") is not None for cell, _ in sample)
    if numbers >= len(sample) / 4 or len(cells.cells) <= GLANCE_CELLS:
        return True
    return len(sampled_amounts(cells, GLANCE_CELLS)) >= len(sample) / 4


class Number(Kind):
    def __init__(self, column: Column) -> None:
        self.format = self._written = NumberFormat(**column.format)
        self._centre, self._scale = column.centre, column.scale

    @staticmethod
    def infer(candidate: Candidate) -> Column | LeftOut | None:
        table, name, cells, given = (
            candidate.table,
            candidate.name,
            candidate.cells,
            candidate.given,
        )
        if not given.kind and (not looks_like_numbers(cells) or _are_codes(candidate)):
            return None
        try:
            written = written_format(table, name, cells, given.decimal)
        except UndecidedError:
            # The decimal mark is worth a question only if the cells are numbers.
            either = written_format(table, name, cells, ".")
            if candidate.mostly_fits(parse(cells.cells, either, table.saved_as)):
                raise
            return None
        parsed = parse(cells.cells, written, table.saved_as)
        if not candidate.mostly_fits(parsed):
            _refuse_mixed_units(candidate)
            return None
        values = parsed.values[cells.codes]
        finite = values[np.isfinite(values)]
        if not len(finite):
            return LeftOut("empty")
        if len(finite) == len(values) and finite.min() == finite.max():
            return LeftOut("constant")
        is_bare = not (written.unit or written.currency)
        if is_bare and not (given.keep or given.kind) and len(finite) > len(values) / 2:
            if _is_row_number(name, finite):
                return LeftOut("a row number or id", is_id=True, is_incidental=True)
            if _is_restarting_index(name, finite):
                return LeftOut("a row number or id", is_incidental=True)
        return Column(
            name,
            "number",
            [],
            candidate.stray_words(parsed),
            *_centre_and_scale(finite),
            format=asdict(with_range(written, finite)),
            filled=len(finite) / len(values),
        )

    def features(self, values: Array) -> Array:
        scaled = values
        if self._centre or self._scale != 1:
            with np.errstate(over="ignore"):
                scaled = (values - self._centre) / self._scale
        scaled = np.minimum(np.maximum(scaled, -FLOAT32_LIMIT), FLOAT32_LIMIT)
        scaled[np.isinf(values)] = np.nan
        return scaled

    def training_had(self) -> str:
        written = self._written
        if written.high == math.inf:
            return "numbers"
        unit = " ".join(filter(None, [written.currency.upper(), written.unit]))
        return f"numbers mostly of size {written.low:.4g} to {written.high:.4g} {unit}".rstrip()

    def off_scale(self, values: Array) -> int:
        sizes, written = np.abs(values[values != 0]), self._written
        if not written.high:
            return 0
        return int(((sizes > written.high * FAR) | (sizes < written.low / FAR)).sum())
