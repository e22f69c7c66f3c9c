"""Delimited text, read as text cells in chunks. Each row's index is its line number.

Arrow reads each block whose lines are all regular rows. `RowSplitter` takes any other block.
"""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tuneline.errors import TunelineError
from tuneline.io.header import (
    MOST_COLUMNS,
    NUMERIC,
    TOP_ROWS,
    Expected,
    Grid,
    Header,
    filled,
    find_header,
)
from tuneline.io.rows import Layout, RowSplitter
from tuneline.io.table import Table, name_key
from tuneline.io.text import find_encoding, open_text, whole_line

DELIMITERS = ",;\t| "
BLOCK_BYTES = 1 << 22


def _grid(lines: list[str], delimiter: str) -> Grid:
    """Each row's cells, at the last of the lines that it spans."""
    grid: Grid = [[] for _ in lines]
    if delimiter == " ":
        lines = [line.strip() + "\n" for line in lines]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in rows:
            grid[rows.line_num - 1] = cells
            if len(cells) > MOST_COLUMNS:
                break
    return grid


def _header(lines: list[str], expected: Expected, path: Path) -> tuple[Header, Grid]:
    grids = {mark: _grid(lines, mark) for mark in DELIMITERS}
    # Spaces separate only where they split every row alike, and nothing else shows a header.
    spaced = grids.pop(" ")
    cells = (name_key(cell) for grid in grids.values() for row in grid for cell in row)
    widths = [len(row) for row in spaced if row]
    is_even = len(set(widths[1:])) == 1 and widths[1] - widths[0] in (0, 1)
    if is_even and set(map(name_key, expected.columns)).isdisjoint(cells):
        grids[" "] = spaced
    header = find_header(grids, expected.columns, path)
    return header, [row for row in grids[header.layout][header.row + 1 :] if filled(row)]


def _has_row_names(header: Header, below: Grid) -> bool:
    """R's `write.table` begins each row with its name, and gives that column no name."""
    if {len(row) for row in below} != {len(header.names) + 1}:
        return False
    columns = list(zip(*below, strict=True))
    # An unquoted `1,200` in every row makes one more cell too.
    is_split = header.layout == "," and any(
        all(len(cell) == 3 and cell.isdigit() for cell in column) for column in columns[1:]
    )
    return len(set(columns[0])) == len(below) and filled(columns[-1]) > 0 and not is_split


def _layout(header: Header, below: Grid, expected: Expected, path: Path) -> Layout:
    cells = ["", *header.names] if _has_row_names(header, below) else header.names
    named = max(place for place, name in enumerate(cells) if name.strip()) + 1
    # Separators that trail on most rows make unnamed columns, so those rows need no mending.
    trailing = sorted(len(row) for row in below if not filled(row[len(cells) :]))
    width = max(len(cells), trailing[(len(trailing) - 1) // 2] if trailing else 0)
    if width > MOST_COLUMNS:
        raise TunelineError(f"{path} has over {MOST_COLUMNS:,} columns. Remove some.")
    whole = [row for row in below if len(row) >= named]
    numeric = [
        place
        for place, column in enumerate(zip(*whole, strict=False))
        if all(map(NUMERIC.fullmatch, column))
    ]
    return Layout(
        header.layout,
        expected.names(cells + [""] * (width - len(cells)), path),
        named,
        numeric,
        may_end_empty=any(not filled(row[named - 1 :]) for row in whole),
    )


def _regular_rows(block: str, layout: Layout) -> pd.DataFrame | None:
    """The block's rows, if each of its lines is one row in the usual quoting."""
    lines = block.count("\n") + (not block.endswith("\n"))
    ends_in_a_quote = block[block.rfind("\n", 0, -1) + 1 :].count('"') % 2
    has_odd_quotes = '"' in block and ('\\"' in block or f'{layout.delimiter} "' in block)
    if ends_in_a_quote or has_odd_quotes or layout.delimiter == " ":
        return None
    content = block.encode()
    try:
        rows = pa.csv.read_csv(
            pa.BufferReader(content),
            pa.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=layout.names
            ),
            pa.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.large_string()), null_values=[]
            ),
        )
    except pa.ArrowInvalid:
        return None
    return rows.to_pandas() if rows.num_rows == lines else None


def _frames(text: IO[str], layout: Layout, line: int, path: Path) -> Iterator[pd.DataFrame]:
    splitter = RowSplitter(layout, path)
    # Wide tables take larger blocks, since each chunk costs a little per column.
    size = max(BLOCK_BYTES, len(layout.names) << 15)
    while block := text.read(size) + whole_line(text, path):
        if not block.strip("\n"):
            line += len(block)
            continue
        frame = _regular_rows(block, layout)
        if frame is not None:
            frame.index = pd.RangeIndex(line, line + len(frame))
            line += len(frame)
        else:
            rows, line = splitter.split(block, line, text)
            frame = pd.DataFrame(list(rows.values()), list(rows), layout.names, dtype="str")
        yield frame


def read_delimited(path: Path, expected: Expected) -> Iterator[Table]:
    encoding = find_encoding(path, expected)
    try:
        with open_text(path, encoding) as text:
            top = iter(lambda: whole_line(text, path), "")
            lines = [line.lstrip("\ufeff") for line in islice(top, TOP_ROWS)]
        header, below = _header(lines, expected, path)
        layout = _layout(header, below, expected, path)
        with open_text(path, encoding) as text:
            for _ in range(header.row + 1):
                text.readline()
            for frame in _frames(text, layout, header.row + 2, path):
                yield Table(frame, str(path), layout.delimiter, encoding)
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - 20) : error.end + 10].decode(encoding, "replace")
        raise TunelineError(
            f"{path} is not all {encoding} text, near {around!r}. Name its encoding, such as "
            "cp1252, in data.encoding (or --encoding), or save it as UTF-8."
        ) from None
