"""Delimited text, read as text cells in chunks. Each row's index is its line number."""

import csv
import gzip
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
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


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


class _OddRows:
    """Mends the rows that are not as wide as the header, where nothing is in doubt."""

    def __init__(self, path: Path, header: Header, width: int) -> None:
        self._path, self._header, self._width = path, header, width
        self._named = max(place for place, name in enumerate(header.names) if name.strip()) + 1
        self._next_line = header.row + 2
        self._mended: dict[int, list[str]] = {}
        self.error: TunelineError | None = None

    def __call__(self, row: Any) -> str:
        cells = _split(row.text, self._header.layout)
        is_blank = not row.text.strip(f'{self._header.layout} \t\xa0"`\x1a')
        if not is_blank and (len(cells) < self._named or filled(cells[self._width :])):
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
    grids = {mark: [_split(line, mark) for line in lines] for mark in DELIMITERS}
    # Spaces separate only where they split every line alike, and nothing else shows a header.
    spaced = grids.pop(" ")
    cells = (name_key(cell) for grid in grids.values() for row in grid for cell in row)
    if len({len(row) for row in spaced if row}) == 1 and set(map(name_key, wanted)).isdisjoint(
        cells
    ):
        grids[" "] = spaced
    header = find_header(grids, wanted, path)
    return header, grids[header.layout][header.row + 1 :]


def read_delimited(path: Path, wanted: Sequence[str]) -> tuple[str, Iterator[pd.DataFrame]]:
    """The delimiter, and the rows under the header that holds the wanted names."""
    encoding = _encoding(path)
    with io.TextIOWrapper(_open(path), encoding, errors="replace") as text:
        top = iter(lambda: text.readline(BLOCK_BYTES), "")
        lines = [line.lstrip("\ufeff").rstrip("\n") for line in islice(top, TOP_ROWS)]
    header, below = _header(lines, wanted, path)
    # Separators that trail on most rows make unnamed columns, so those rows need no mending.
    trailing = [len(row) for row in below if row and not filled(row[len(header.names) :])]
    width = max(len(header.names), int(np.median(trailing or 0)))
    names = column_names(header.names + [""] * (width - len(header.names)), path)
    return header.layout, _chunks(path, encoding, header, names)


def _chunks(path: Path, encoding: str, header: Header, names: list[str]) -> Iterator[pd.DataFrame]:
    odd_rows = _OddRows(path, header, len(names))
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
                    yield odd_rows.merged(batch.to_pandas())
    except pa.ArrowInvalid as error:
        if odd_rows.error:
            raise odd_rows.error from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise
    if odd_rows.waiting:
        yield odd_rows.merged(pd.DataFrame(columns=names, dtype="str"))
