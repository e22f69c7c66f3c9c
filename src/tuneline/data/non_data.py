"""Rows of a file that are not data: a second header, a row of units, and totals."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import as_text, cell_text, is_gap
from tuneline.data.number_format import lenient_numbers
from tuneline.errors import TunelineError
from tuneline.io.table import Table, is_unnamed

MOST_HEADER_ROWS = 2
FOOTER_ROWS = 5
NEIGHBOURS = 50
MOST_COLUMNS_CONSULTED = 60
# One cell may equal the sum of a few others by chance.
FEWEST_ROWS_TO_SUM = 3
FEWEST_ROWS_FOR_ONE_SUM = 10
ROUNDING = 0.002
# A mean is written with fewer digits than a sum.
MEAN_ROUNDING = 0.01
# An unlabelled sum must stand this far above the largest of its parts.
ABOVE_LARGEST = 1.2
NUMBERS_PER_STRAY = 9
TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|insgesamt|totale|totaal|totaux|suma|soma|razem|"
    r"average|mean|mittelwert|durchschnitt|moyenne|promedio|"
    r"celkem|toplam|итого|всего|合计|合計|总计|總計|합계)\b(?P<more>.*[^:])?:?",
    re.IGNORECASE,
)

# A spreadsheet labels the sum of each group `North Total`, in one of the first columns.
SUBTOTAL = r"total|ergebnis|summe|итог|小计|小計"
LABEL_COLUMNS = 3
FEW_LABELS = 10

# The values of a column in all the rows that come before the table at hand.
Earlier = Callable[[str], Array]
# Whether a column is known to have this cell among its values, as a quality may be `Average`.
IsValue = Callable[[str, str], bool]


def blank_rows(frame: pd.DataFrame) -> Array:
    blank = np.arange(len(frame))
    for _, cells in frame.items():
        if len(blank):
            cells = cells if len(blank) == len(frame) else cells.iloc[blank]
            is_empty = as_text(cells) == "" if cells.dtype.kind == "O" else cells.isna()
            blank = blank[is_empty.to_numpy()]
    mask = np.zeros(len(frame), bool)
    mask[blank] = True
    return mask


def header_rows(table: Table, names: Sequence[str]) -> int:
    """How many rows at the top have words in most columns that otherwise hold numbers."""
    top = table.frame.iloc[: MOST_HEADER_ROWS + NEIGHBOURS]
    if len(top) < 3:
        return 0
    most = min(MOST_HEADER_ROWS, len(top) - 2)
    numeric, words, values, alone = 0, np.zeros(most), np.zeros(most), np.ones(most, bool)
    for name in names[:MOST_COLUMNS_CONSULTED]:
        parsed, text = lenient_numbers(top[name]), list(map(cell_text, top[name].tolist()))
        is_new = np.array([text.count(one) == 1 or not one for one in text[:most]])
        alone &= is_new
        if np.isfinite(parsed.values[most:]).sum() > NUMBERS_PER_STRAY * parsed.strays[most:].sum():
            numeric += 1
            words += parsed.strays[:most] & is_new
            values += np.isfinite(parsed.values[:most])
    is_header = (values == 0) & (words >= numeric / 3) & (words >= np.where(alone, 1, 2))
    return int(np.cumprod(is_header).sum())


def _tops_labels(table: Table, names: Sequence[str]) -> bool:
    """In a table without numbers, a second header has a new word over each short list of labels."""
    is_new = []
    for name in names[:MOST_COLUMNS_CONSULTED]:
        first, *others = map(cell_text, table.frame[name].iloc[: NEIGHBOURS + 1].tolist())
        if len(others) == NEIGHBOURS and len(set(others)) <= FEW_LABELS:
            is_new.append(first not in others and bool(re.search(r"[^\W\d]", first)))
    return len(is_new) >= max(3, len(names[:MOST_COLUMNS_CONSULTED]) / 2) and all(is_new)


def _tops_dashes(table: Table) -> bool:
    """A row of units has a dash for each column that has none."""
    return set(map(cell_text, table.frame.iloc[0].tolist())) <= {"", "-", "--"}


def _subtotal_rows(table: Table, names: Sequence[str]) -> Array:
    """Labelled rows that each sum the rows since the last of them."""
    found = np.zeros(len(table.frame), bool)
    for name in names[:LABEL_COLUMNS]:
        if isinstance((cells := table.frame[name]).dtype, pd.StringDtype):
            found |= cells.str.contains(SUBTOTAL, case=False).to_numpy(bool, na_value=False)
    rows = np.flatnonzero(found)
    if len(rows) < 2 or len(rows) > len(found) / 3:
        return np.zeros_like(found)
    for name in names[:MOST_COLUMNS_CONSULTED]:
        values = np.nan_to_num(lenient_numbers(table.frame[name]).values, posinf=0, neginf=0)
        sums = np.diff(np.cumsum(np.where(found, 0, values))[rows], prepend=0)
        is_sum = np.isclose(values[rows], sums, ROUNDING, 0)
        # The last may be the grand total, which `total_rows` finds once the others are gone.
        if is_sum[:-1].all() and np.count_nonzero(sums[is_sum]) > 1:
            found[rows[~is_sum]] = False
            return found
    return np.zeros_like(found)


class _Ends:
    """Judges whether a row at either end of a table sums the others."""

    def __init__(
        self, table: Table, names: Sequence[str], earlier: Earlier | None, is_value: IsValue | None
    ) -> None:
        self._frame, self._earlier, self._is_value = table.frame, earlier, is_value
        self._names = names[:MOST_COLUMNS_CONSULTED]
        rows = len(table.frame)
        self._ends = np.union1d(np.arange(min(rows, NEIGHBOURS)), np.arange(rows)[-NEIGHBOURS:])
        ends = table.frame.iloc[self._ends]
        self._cells = ends.to_numpy(object)
        self._numbers = {name: lenient_numbers(ends[name]).values for name in self._names}

    def _label(self, end: int) -> re.Match[str] | None:
        for column, cell in enumerate(self._cells[end]):
            found = TOTAL.fullmatch(cell_text(cell)) if isinstance(cell, str) else None
            if found and self._is_value and self._is_value(self._frame.columns[column], cell):
                continue
            if found and (self._frame.iloc[:, column] == cell).sum() == 1:
                return found
        return None

    def _summed(self, name: str, row: int) -> tuple[float, Array]:
        """The row's value, and those of the rows above it. For the first row, below it."""
        values = lenient_numbers(self._frame[name]).values
        others = values[:row] if row else values[1:]
        if self._earlier:
            others = np.append(self._earlier(name), others)
        return values[row], others[np.isfinite(others)]

    def is_total(self, row: int) -> bool:
        end = int(np.searchsorted(self._ends, row))
        others, label = slice(0, end) if row else slice(1, None), self._label(end)
        written = [name for name, near in self._numbers.items() if np.isfinite(near[end])]
        large = [
            name
            for name in written
            if abs(self._numbers[name][end])
            > np.nanmax(abs(self._numbers[name][others]), initial=0)
        ]
        if label and not label["more"]:
            # A company may be called Total, but its row is as full and as large as the others.
            blanks = [[is_gap(cell_text(one)) for one in cells] for cells in self._cells]
            has_blanks = sum(blanks[end]) > np.median(np.sum(blanks, axis=1))
            if has_blanks or len(large) > len(written) / 2:
                return True
        if not label and not large:
            return False
        sums = means = longest = 0
        for name in written if label else large:
            value, above = self._summed(name, row)
            if np.count_nonzero(above) >= (1 if label else FEWEST_ROWS_TO_SUM):
                is_sum = bool(np.isclose(value, above.sum(), ROUNDING, 0))
                sums += is_sum and (bool(label) or abs(value) > ABOVE_LARGEST * abs(above).max())
                means += bool(np.isclose(value, above.mean(), MEAN_ROUNDING, 0))
                longest = max(longest, int(np.count_nonzero(above)) if is_sum else 0)
        if label:
            return sums + means > 0
        if sums == len(written) > 1:
            return True
        return sums >= max(1, len(written) / 3) and longest >= FEWEST_ROWS_FOR_ONE_SUM


def total_rows(
    table: Table,
    names: Sequence[str],
    earlier: Earlier | None = None,
    is_value: IsValue | None = None,
) -> Array:
    """A row of totals near the end with the notes under it, or one at the top."""
    totals, filled = np.zeros(len(table.frame), bool), np.flatnonzero(~blank_rows(table.frame))
    rows = len(filled)
    if rows < 2:
        return totals
    ends = _Ends(table if rows == len(totals) else table.rows(filled), names, earlier, is_value)
    first = next(filter(ends.is_total, range(max(1, rows - FOOTER_ROWS), rows)), rows)
    totals[filled[first:]] = True
    if first == rows and earlier is None:
        totals[filled[0]] = ends.is_total(0)
    return totals


def data_rows(table: Table, left_out: Counter[str]) -> Table:
    """Without blank rows, a second header and totals. The last two are counted."""
    blank = blank_rows(table.frame)
    if blank.all():
        raise TunelineError(f"{table.source} has no rows under its header. Add the data.")
    if blank.any():
        table = table.rows(~blank)
    names = [name for name in table.frame.columns if not is_unnamed(name)]
    headers = header_rows(table, names) or int(_tops_labels(table, names) or _tops_dashes(table))
    table = table.rows(slice(headers, None))
    if (subtotals := _subtotal_rows(table, names)).any():
        table = table.rows(~subtotals)
        left_out["subtotals"] += int(subtotals.sum())
    totals = total_rows(table, names)
    left_out["a second header, or units"] += headers
    left_out["totals, and notes under them"] += int(totals.sum())
    return table.rows(~totals) if totals.any() else table
