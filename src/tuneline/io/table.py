"""A table of raw cells, and finding its columns by name. Nothing here reads a file."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tuneline.arrays import Array
from tuneline.errors import TunelineError, listed

WORKBOOK, TYPED = "workbook", "typed"


@dataclass(frozen=True)
class Table:
    """Cells as the file has them. The frame's index is each row's place in the file."""

    frame: pd.DataFrame
    source: str
    # The delimiter of a text file, WORKBOOK, or TYPED for a source whose columns have types.
    saved_as: str = TYPED
    # Of a text file.
    encoding: str | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str, used: Sequence[str] | None = None) -> "Table":
        return cls(frame.set_axis(column_names(list(frame.columns), source, used), axis=1), source)

    def name(self, wanted: str) -> str:
        return match_columns([wanted], list(self.frame.columns), self.source)[0]

    def rows(self, kept: Array | slice) -> "Table":
        if isinstance(kept, slice) or kept.dtype != bool:
            return replace(self, frame=self.frame.iloc[kept])
        # Arrow filters a column several times as fast as `iloc` takes rows from it.
        index = self.frame.index[kept]
        columns = {
            name: pd.Series(cells.array[kept], index, cells.dtype, copy=False)
            for name, cells in self.frame.items()
        }
        return replace(self, frame=pd.DataFrame(columns, index, copy=False))

    def where(self, position: int, column: str) -> str:
        return f"{self.source}, row {self.frame.index[position]}, column {column!r}"


def name_key(name: str) -> str:
    """Names match whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_unnamed(name: str) -> bool:
    """The header's cell was empty, here or when pandas saved the table."""
    return name.startswith("Unnamed: ")


def column_names(
    cells: Sequence[object], source: object, used: Sequence[str] | None = None
) -> list[str]:
    """A name may be repeated only if `used` is given and does not hold it."""
    names = [str(cell).strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if not repeated:
        return names
    keys = set(map(name_key, names if used is None else used))
    if needed := [name for name in repeated if name_key(name) in keys]:
        raise TunelineError(
            f"{source} has more than one column named {listed(needed)}. Rename or remove them."
        )
    return [f"Unnamed: {place}" if name in repeated else name for place, name in enumerate(names)]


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
    exact = set(names)
    if exact.issuperset(wanted):
        return list(wanted)
    loose = {name_key(name): name for name in names}
    if missing := [name for name in wanted if name not in exact and name_key(name) not in loose]:
        raise missing_columns(missing, names, source)
    return [name if name in exact else loose[name_key(name)] for name in wanted]
