"""Delimited text, read as text cells in chunks. Each row's index is its line number."""

import csv
import gzip
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
from charset_normalizer import from_bytes

from tuneline.data.header import TOP_ROWS, Grid, Header, column_names, filled, find_header, name_key
from tuneline.errors import TunelineError

DELIMITERS = ",;\t| "
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLOCK_BYTES = 1 << 22


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path) -> str:
    with _open(path) as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(BLOCK_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    # A sample of odd length would rule out UTF-16.
    match = from_bytes(sample + b" " * (len(sample) % 2), cp_isolation=ENCODINGS, threshold=99)
    possible = [name for one in match for name in one.could_be_from_charset]
    if not possible:
        raise TunelineError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return min(possible, key=ENCODINGS.index)


def _grid(lines: list[str], delimiter: str) -> Grid:
    """Each row's cells, at the last of the lines that it spans."""
    grid: Grid = [[] for _ in lines]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in rows:
            grid[rows.line_num - 1] = cells
    return grid


class _OddRows:
    """Mends the rows that are not as wide as the header, where nothing is in doubt."""

    def __init__(self, path: Path, header: Header, width: int, below: Grid) -> None:
        self._path, self._header, self._width = path, header, width
        self._named = max(place for place, name in enumerate(header.names) if name.strip()) + 1
        # If the last column can be empty, an extra separator may have pushed a value into it.
        may_end_empty = any(filled(row) and not filled(row[self._named - 1 :]) for row in below)
        self._must_be_empty = self._named - may_end_empty
        self._next_line = header.row + 2
        self._mended: dict[int, list[str]] = {}
        self.error: TunelineError | None = None

    def __call__(self, row: Any) -> str:
        cells = _grid([row.text], self._header.layout)[0]
        is_blank = not row.text.strip(f'{self._header.layout} \t\xa0"`\x1a')
        spare = cells[self._must_be_empty if len(cells) > self._width else self._width :]
        if not is_blank and (len(cells) < self._named or filled(spare)):
            cause = "is cut off" if len(cells) < self._named else "has an unquoted separator"
            self.error = TunelineError(
                f"{self._path}, line {row.number}: the row has {row.actual_columns} cells and the "
                f"header has {self._named}. It probably {cause}: mend or remove that line."
            )
            return "error"
        self._mended[row.number] = ([] if is_blank else cells) + [""] * self._width
        return "skip"

    def merged(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Number the next regular rows, and put the odd ones back among them."""
        odd = list(self._mended)
        lines = np.arange(self._next_line, self._next_line + len(frame) + len(odd))
        regular = lines[~np.isin(lines, odd)]
        frame.index = pd.Index(regular[: len(frame)])
        self._next_line = int(regular[len(frame)] if len(regular) > len(frame) else lines[-1] + 1)
        due = [line for line in odd if line < self._next_line]
        if not due:
            return frame
        rows = [self._mended.pop(line)[: self._width] for line in due]
        mended = pd.DataFrame(rows, index=due, columns=frame.columns, dtype="str")
        return pd.concat([frame, mended]).sort_index()

    @property
    def waiting(self) -> bool:
        return bool(self._mended)


def _header(lines: list[str], wanted: Sequence[str], path: Path) -> tuple[Header, Grid]:
    grids = {mark: _grid(lines, mark) for mark in DELIMITERS}
    # Spaces separate only where they split every line alike, and nothing else shows a header.
    spaced = grids.pop(" ")
    cells = (name_key(cell) for grid in grids.values() for row in grid for cell in row)
    is_even = len({len(row) for row in spaced if row}) == 1
    if is_even and set(map(name_key, wanted)).isdisjoint(cells):
        grids[" "] = spaced
    header = find_header(grids, wanted, path)
    return header, grids[header.layout][header.row + 1 :]


def read_delimited(path: Path, wanted: Sequence[str]) -> tuple[str, str, Iterator[pd.DataFrame]]:
    """The delimiter, and the rows under the header that holds the wanted names."""
    encoding = _encoding(path)
    with io.TextIOWrapper(_open(path), encoding, errors="replace") as text:
        top = iter(lambda: text.readline(BLOCK_BYTES), "")
        lines = [line.lstrip("\ufeff") for line in islice(top, TOP_ROWS)]
    header, below = _header(lines, wanted, path)
    # Separators that trail on most rows make unnamed columns, so those rows need no mending.
    trailing = [len(row) for row in below if row and not filled(row[len(header.names) :])]
    width = max(len(header.names), int(np.median(trailing or 0)))
    names = column_names(header.names + [""] * (width - len(header.names)), path)
    return header.layout, encoding, _chunks(path, encoding, header, names, below)


def _refuse_swallowed_rows(batch: pa.RecordBatch, delimiter: str, path: Path) -> None:
    """A quote that is never closed turns the rows after it into one cell."""
    for column in batch.columns:
        if not (np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n")).any():
            continue
        for cell in column.filter(pa.compute.match_substring(column, "\n")).to_pylist():
            first, *rest = cell.splitlines()
            whole = sum(line.count(delimiter) == batch.num_columns - 1 for line in rest)
            if whole >= max(1, len(rest) - 1) and whole * (batch.num_columns - 1) >= 4:
                raise TunelineError(
                    f"{path}: the quote before {first[:40]!r} is not closed on its line, and takes "
                    "in the rows after it. Close or remove that quote."
                )


def _chunks(
    path: Path, encoding: str, header: Header, names: list[str], below: Grid
) -> Iterator[pd.DataFrame]:
    odd_rows = _OddRows(path, header, len(names), below)
    options = {
        "read_options": pa.csv.ReadOptions(
            use_threads=False,
            # Wide tables take larger blocks, since each chunk costs a little per column.
            block_size=max(BLOCK_BYTES, len(names) << 15),
            skip_rows=header.row + 1,
            column_names=names,
            encoding=encoding.replace("utf_8", "utf8"),
        ),
        "parse_options": pa.csv.ParseOptions(
            delimiter=header.layout,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=odd_rows,
        ),
        "convert_options": pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), null_values=[]
        ),
    }
    try:
        with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
            for batch in pa.csv.open_csv(file, **options):
                if batch.num_rows:
                    _refuse_swallowed_rows(batch, header.layout, path)
                    yield odd_rows.merged(batch.to_pandas())
    except pa.ArrowInvalid as error:
        if odd_rows.error:
            raise odd_rows.error from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise
    if odd_rows.waiting:
        yield odd_rows.merged(pd.DataFrame(columns=names, dtype="str"))
