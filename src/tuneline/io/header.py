"""Finding a table's header row from the column names that it must hold."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tuneline.errors import TunelineError, listed
from tuneline.io.table import column_names, missing_columns, name_key

TOP_ROWS = 100
MOST_COLUMNS = 20_000
# Names such as years or wavelengths count up. Fewer numbers than this may do so by chance.
FEWEST_COUNTING_NAMES = 3
YEARS = range(1900, 2100)
MOST_TITLE_ROWS = 2
NUMERIC = re.compile(r"\s*[+-]?\d+([.,]\d+)?\s*")

Grid = list[list[str]]


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a file before it is read."""

    # Names that the header holds.
    columns: Sequence[str]
    # Whether only those columns are used, so that the others' names do not matter.
    nothing_else: bool = False
    # The encoding that the user has named.
    encoding: str | None = None
    # Words that the file probably holds, and the encoding that the last such file had.
    words: Sequence[str] = ()
    usual_encoding: str | None = None
    # Whether the caller will itself see to any columns that the file lacks.
    some_may_lack: bool = False

    def names(self, header: Sequence[object], source: object) -> list[str]:
        return column_names(header, source, self.columns if self.nothing_else else None)


@dataclass(frozen=True)
class Header:
    # What split the rows: a delimiter, or the name of a sheet.
    layout: str
    row: int
    names: list[str]


def filled(row: Iterable[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_a_row_of_data(header: Header, grid: Grid) -> bool:
    """Most of its cells are numbers, or recur in their columns, as names do not."""
    cells = [cell.strip() for cell in header.names]
    rows = [[cell.strip() for cell in row] for row in grid if len(row) == len(cells)]
    others = [row for row in rows if sum(map(str.__eq__, row, cells)) < len(cells) - 1]
    above = sum(filled(row) == len(cells) for row in grid[: header.row])
    numbers = [float(cell.replace(",", ".")) for cell in cells if NUMERIC.fullmatch(cell)]
    are_years = len(numbers) > 1 and all(number in YEARS for number in numbers)
    count_up = numbers == sorted(set(numbers)) and (
        len(numbers) >= FEWEST_COUNTING_NAMES or len(numbers) == len(cells) or are_years
    )
    columns = zip(cells, zip(*others, strict=True), strict=False)
    recurring = sum(
        cell in column for cell, column in columns if not NUMERIC.fullmatch(cell) and cell
    )
    is_mostly_data = recurring + len(numbers) > max(1, filled(cells) / 2)
    has_new_word = recurring + len(numbers) < filled(cells)
    if count_up and above <= MOST_TITLE_ROWS and (has_new_word or not recurring):
        return False
    return is_mostly_data and (recurring > 0 or not has_new_word or above > MOST_TITLE_ROWS)


def find_header(grids: dict[str, Grid], wanted: Sequence[str], source: object) -> Header:
    """The row, in any layout of the file's top, that holds the most wanted names."""
    keys = set(map(name_key, wanted))
    rows = [
        (len(keys.intersection(map(name_key, cells))), filled(cells), Header(layout, row, cells))
        for layout, grid in grids.items()
        for row, cells in enumerate(grid)
        if filled(cells)
    ]
    if not rows:
        raise TunelineError(f"{source} is empty. Save the table again, with a header row.")
    most_found = max(found for found, _, _ in rows)
    rows = [row for row in rows if row[0] == most_found]
    # A title may hold a wanted name too, but it is narrower. A header may lack an index's name.
    widest = max(width for _, width, _ in rows)
    header = next(one for _, width, one in rows if width >= max(widest - 1, min(widest, 2)))
    if not most_found:
        raise missing_columns(wanted, header.names, source)
    if len(header.names) > MOST_COLUMNS:
        raise TunelineError(f"{source} has over {MOST_COLUMNS:,} columns. Remove some.")
    if len(keys) == 1 and _is_a_row_of_data(header, grids[header.layout]):
        raise TunelineError(
            f"{source} seems to have no header row with {wanted[0]!r}: that is a value in row "
            f"{header.row + 1}, {listed(header.names, 5)}. Give the column's name, and add a "
            "first row of names if there is none."
        )
    return header
