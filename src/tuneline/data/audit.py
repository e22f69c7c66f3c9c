"""What new rows have that training did not: strays, and columns that are lost."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.data.cells import Distinct, cell_text, is_gap
from tuneline.data.kinds.kind import MOST_STRAYS, Contrary, Kind
from tuneline.data.parsing import Parsed
from tuneline.data.schema import Column
from tuneline.errors import TunelineError, counted

# A few rows may all be empty or extreme by chance, and a hundred may not.
FEWEST_ROWS_TO_NOTE = 5
FEWEST_ROWS_TO_STOP = 100
# The share of a column's values that must be gone for a note, and for a stop.
MOSTLY, NEARLY_ALL = 0.5, 0.8
# A column matters if it explains this share of the target's variance alone.
MATTERS = 0.02
FEW_CATEGORIES = 30
MOST_STRAYS_EXAMINED = 20


@dataclass
class _Tally:
    source: str = ""
    rows: int = 0
    values: int = 0
    nonzero: int = 0
    off_scale: int = 0
    strays: int = 0
    new_strays: int = 0
    # Where the first of each is, and what it holds.
    stray: str = ""
    new_stray: str = ""
    contrary: Contrary | None = None
    doubt: str = ""


class Audit:
    """Counts over all the rows, so that how they are cut into chunks changes no message."""

    def __init__(self, columns: Sequence[Column], kinds: Sequence[Kind]) -> None:
        self._columns, self._kinds = columns, kinds
        self._tallies: dict[int, _Tally] = defaultdict(_Tally)

    def add(self, place: int, parsed: Parsed, cells: pd.Series, source: str) -> None:
        column, tally = self._columns[place], self._tallies[place]
        known = parsed.values[np.isfinite(parsed.values)]
        tally.source = source
        tally.rows += len(cells)
        tally.values += len(known)
        tally.nonzero += int(np.count_nonzero(known))
        tally.off_scale += self._kinds[place].off_scale(known)
        tally.contrary = tally.contrary or self._kinds[place].contrary(cells)
        if column.filled < 1:
            gaps = [code for code, label in enumerate(column.categories) if is_gap(label)]
            tally.values -= int(np.isin(known, gaps).sum()) if gaps else 0
        strays = np.flatnonzero(parsed.strays)
        if not len(strays):
            return

        def shown(row: int) -> str:
            text = cell_text(cells.iloc[row])[:60]
            return f"{source}, row {cells.index[row]}, column {column.name!r}: {text!r}"

        new = strays
        if column.gap_words:
            words = Distinct.of(cells.iloc[strays])
            new = strays[np.array([one not in column.gap_words for one in words.text])[words.codes]]
        tally.strays += len(strays)
        tally.new_strays += len(new)
        tally.stray = tally.stray or shown(strays[0])
        if len(new) and not tally.new_stray:
            tally.new_stray = shown(new[0])
        for row in new[:MOST_STRAYS_EXAMINED]:
            if not tally.doubt and (doubt := self._kinds[place].doubt(cells.iloc[row])):
                tally.doubt = f"{shown(row)} {doubt}."

    def _loss(self, place: int) -> tuple[float, str]:
        """The share of the column's values that is gone, and how."""
        column, tally = self._columns[place], self._tallies[place]
        named = f"{tally.source}, column {column.name!r}"
        expected = tally.rows * (column.filled or 1.0)
        is_closed_set = 0 < len(column.categories) <= FEW_CATEGORIES
        if self._kinds[place].is_open and tally.strays > tally.values:
            share = tally.strays / (tally.strays + tally.values)
            if is_closed_set or tally.rows >= FEWEST_ROWS_TO_NOTE:
                return (
                    share,
                    f"{tally.stray} is new, like {share:.0%} of the column",
                )
        if tally.contrary and tally.contrary.is_throughout:
            return 1.0, f"{named}: {tally.contrary.said}"
        if tally.nonzero >= FEWEST_ROWS_TO_NOTE and tally.off_scale > MOSTLY * tally.nonzero:
            return 1.0, f"{named} seems to be on another scale or in another unit"
        if column.filled and expected >= FEWEST_ROWS_TO_NOTE:
            empty = f"{named} is empty in {1 - tally.values / tally.rows:.0%} of the rows"
            return 1 - tally.values / expected, f"{empty}, and was in {1 - column.filled:.0%}"
        return 0.0, ""

    def refuse_lost_columns(self, accepted: Collection[str]) -> None:
        for place, tally in self._tallies.items():
            column, (share, how) = self._columns[place], self._loss(place)
            is_lost = share >= NEARLY_ALL and tally.rows * column.filled >= FEWEST_ROWS_TO_STOP / 2
            matters = column.strength >= MATTERS and column.name not in accepted
            if is_lost and matters and tally.rows >= FEWEST_ROWS_TO_STOP:
                raise TunelineError(
                    f"{how}. Training had {self._kinds[place].training_had()}, and the column "
                    f"matters to the model. Mend it or, if it is right, add "
                    f"--accept {column.name!r}."
                )

    def _with_strays(self) -> list[tuple[Column, Kind, _Tally]]:
        return [
            (self._columns[place], self._kinds[place], tally)
            for place, tally in self._tallies.items()
            if tally.strays and not self._kinds[place].is_open
        ]

    def stray_notes(self) -> list[str]:
        return [
            f"{tally.new_stray or tally.stray} is not a {column.kind} like the others. "
            f"Read {counted(tally.strays, 'such cell')} as empty."
            for column, _, tally in self._with_strays()
        ]

    def notes(self) -> list[str]:
        """Raises if a cell is in doubt, or many cells of a column are not of its kind."""
        for column, kind, tally in self._with_strays():
            if tally.doubt:
                raise TunelineError(tally.doubt)
            if tally.new_strays > (MOSTLY if column.gap_words else MOST_STRAYS) * tally.rows:
                raise TunelineError(
                    f"{tally.new_stray} is not a {column.kind} like those of training, which "
                    f"had {kind.training_had()}. Mend it, or leave it empty."
                )
        notes = self.stray_notes()
        for place, tally in self._tallies.items():
            share, how = self._loss(place)
            if share > MOSTLY:
                notes.append(f"{how}. Training had {self._kinds[place].training_had()}.")
            elif tally.contrary:
                name = self._columns[place].name
                notes.append(f"{tally.source}, column {name!r}: {tally.contrary.said}.")
        return notes
