"""Finding a table's header row from the column names that it must hold."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tuneline.errors import TunelineError, listed

TOP_ROWS = 100
MOST_COLUMNS = 20_000

Grid = list[list[str]]


def name_key(name: str) -> str:
    """Names match whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def filled(row: Iterable[str]) -> int:
    return sum(1 for cell in row if cell.strip())


@dataclass(frozen=True)
class Header:
    # What split the rows: a delimiter, or the name of a sheet.
    layout: str
    row: int
    names: list[str]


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
    return header


def is_unnamed(name: str) -> bool:
    """The header's cell was empty, here or when pandas saved the table."""
    return name.startswith("Unnamed: ")


def column_names(cells: Sequence[object], source: object) -> list[str]:
    names = [str(cell).strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise TunelineError(
            f"{source} has more than one column named {listed(repeated)}. Rename or remove them."
        )
    return names


def missing_columns(missing: Sequence[str], names: Sequence[str], source: object) -> TunelineError:
    names = [name.strip() for name in names if name.strip()]
    advice = f"Its columns are {listed(names)}."
    if nearest := difflib.get_close_matches(missing[0], names, n=1):
        advice = f"Did you mean {nearest[0]!r}? {advice}"
    elif any(name.lstrip("-").replace(".", "", 1).isdigit() for name in names):
        advice = f"It seems to have no header row: it begins {listed(names, 5)}. Add the names."
    return TunelineError(f"{source} has no column {listed(missing)}. {advice}")


def match_columns(wanted: Sequence[str], names: Sequence[str], source: object) -> list[str]:
    """The table's own name for each wanted one. An exact match comes first."""
    exact, loose = set(names), {name_key(name): name for name in names}
    if missing := [name for name in wanted if name not in exact and name_key(name) not in loose]:
        raise missing_columns(missing, names, source)
    return [name if name in exact else loose[name_key(name)] for name in wanted]
