"""Splitting irregular lines into rows: blank lines, cells of several lines, and odd quotes."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import count
from pathlib import Path
from typing import IO

from tuneline.errors import TunelineError
from tuneline.io.header import MOST_COLUMNS, NUMERIC, filled
from tuneline.io.text import LONGEST_LINE, whole_line

# Quotes that are never closed send each line's reading through the lines below it. Past this many
# lines read for each line of the file, they are taken for damage.
MOST_REREADS = 20
FREE_REREADS = 1_000_000
# A comment or a footnote, such as `# exported today` or `Source: a survey`.
REMARK = re.compile(r"#|.*[^\W\d]{2}.* |.* .*[^\W\d]{2}")
PADDING = " \t\xa0\n\x1a`\0"

csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))


@dataclass(frozen=True)
class Layout:
    """What the top of a file shows of its rows."""

    delimiter: str
    names: list[str]
    # How many columns there are, without the unnamed ones that trail.
    named: int
    # The places of the columns that hold only numbers.
    numeric: list[int]
    may_end_empty: bool


class RowSplitter:
    def __init__(self, layout: Layout, path: Path) -> None:
        self._layout, self._path = layout, path
        self._omits_last_cells = False
        self._allowance = FREE_REREADS

    def split(self, block: str, first: int, rest: IO[str]) -> tuple[dict[int, list[str]], int]:
        """Each row by its line number, and the next number. A last row may run on into `rest`."""
        lines = StringIO(block, newline="\n").readlines()
        rows, place, width = {}, 0, len(self._layout.names)
        while place < len(lines):
            cells, span = self._row(lines, place, rest)
            self._allowance += MOST_REREADS * span
            if self._allowance < 0:
                raise TunelineError(
                    f"{self._path}, line {first + place}: a quote is never closed, as in many "
                    "lines before it. Save the table again."
                )
            if lines[place].strip(PADDING.replace(self._layout.delimiter, "")) and cells:
                rows[first + place] = cells
            elif width == 1 and any(map(str.strip, lines[place : place + 100])):
                rows[first + place] = [""]
            place += span
        odd = {line: cells for line, cells in rows.items() if len(cells) != width}
        self._check(odd, cut_line=None if lines[-1].endswith("\n") else first + place - 1)
        for line, cells in odd.items():
            rows[line] = (cells + [""] * width)[:width]
        return rows, first + place

    def _unquoted(self, line: str) -> list[str]:
        if self._layout.delimiter == " ":
            return line.split()
        return line.removesuffix("\n").split(self._layout.delimiter)

    def _quoted(
        self, lines: Iterable[str], escape: str | None, strict: bool
    ) -> tuple[list[str], int]:
        if self._layout.delimiter == " ":
            lines = (line.strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self._layout.delimiter,
            skipinitialspace=True,
            escapechar=escape,
            strict=strict,
        )
        return next(reader), reader.line_num

    def _row(self, lines: list[str], place: int, rest: IO[str]) -> tuple[list[str], int]:
        """The cells of the row that begins here, and how many lines it takes."""
        line = lines[place]
        if '"' not in line:
            return self._unquoted(line), 1

        def onwards() -> Iterator[str]:
            for index in count(place):
                if index == len(lines):
                    if not (more := whole_line(rest, self._path)):
                        return
                    lines.append(more)
                self._allowance -= 1
                yield lines[index]

        readings: list[tuple[str | None, bool]] = [(None, True), (None, False)]
        if '\\"' in line:
            readings.insert(1, ("\\", True))
        misfit = None
        for escape, strict in readings:
            try:
                cells, span = self._quoted(onwards(), escape, strict)
            except csv.Error:
                continue
            if span > 1 and self._are_rows(lines[place : place + span], is_closed=strict):
                break
            if strict or span == 1:
                if len(cells) == len(self._layout.names):
                    return cells, span
                misfit = misfit or (cells, span)
        if misfit and len(self._unquoted(line)) != len(self._layout.names):
            return misfit
        # The quote is part of the text, as in `pipe 5"`.
        return self._unquoted(line), 1

    def _are_rows(self, lines: list[str], is_closed: bool) -> bool:
        """Whether lines that quotes join into one row are each a row like the others."""
        layout = self._layout
        # One delimiter in a cell proves little, unless it is a tab or a number stands beside it.
        is_slight = (len(lines) - 1) * (len(layout.names) - 1) < 4 and not layout.numeric
        if is_closed and is_slight and layout.delimiter != "\t":
            return False
        for line in lines:
            cells = self._unquoted(line)
            if len(cells) != len(layout.names):
                return False
            numbers = [cells[place] for place in layout.numeric if cells[place].strip()]
            if is_closed and not all(map(NUMERIC.fullmatch, numbers)):
                return False
            # In an address or a sentence, a space follows each comma.
            if is_closed and layout.delimiter in ",;" and f"{layout.delimiter} " in line:
                return False
        return True

    def _check(self, odd: dict[int, list[str]], cut_line: int | None) -> None:
        """Rows may be wider or narrower than the header, where no cell can have moved."""
        layout = self._layout
        short = {
            line: cells
            for line, cells in odd.items()
            if len(cells) < layout.named and filled(cells)
            if not (len(cells) == 1 and REMARK.match(cells[0]))
        }
        # Some programs never write a row's empty last cells. One short row is an accident.
        self._omits_last_cells |= len(short) > 1 and not layout.may_end_empty
        # If the last column can be empty, an extra separator may have pushed a value into it.
        must_be_empty = layout.named - 1 if layout.may_end_empty else layout.named
        for line, cells in odd.items():
            is_long = len(cells) > len(layout.names) and filled(cells[must_be_empty:])
            if is_long or len(cells) > MOST_COLUMNS:
                cause = "has an unquoted separator"
            elif line in short and (line == cut_line or not self._omits_last_cells):
                cause = "is cut off"
            else:
                continue
            if any(cell.count('"') % 2 for cell in cells):
                cause = "has a quote that is never closed"
            raise TunelineError(
                f"{self._path}, line {line}: the row has {len(cells)} cells and the header has "
                f"{layout.named}. It probably {cause}: mend or remove that line."
            )
