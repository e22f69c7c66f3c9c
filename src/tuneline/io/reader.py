"""The one reader of tables, shared by `prepare`, `predict` and `score`."""

import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import StringIO
from itertools import accumulate
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tuneline.errors import TunelineError, listed
from tuneline.io.delimited import read_delimited
from tuneline.io.header import Expected
from tuneline.io.parquet import parquet_rows, read_feather, read_parquet
from tuneline.io.table import Table, is_unnamed, match_columns
from tuneline.io.text import COMPRESSIONS, open_bytes, open_text
from tuneline.io.workbook import read_workbook

MOST_ROWS = 50_000_000
CHUNKS_BEFORE_COUNTING = 3
# JSON is read whole, in many times its own size.
LONGEST_JSON = 500_000_000
DAMAGE = (
    *(OSError, EOFError, ValueError, NotImplementedError, struct.error),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException),
)
Reader = Callable[[Path, Expected], Iterator[Table]]


def _whole(read: Callable[[Path], pd.DataFrame]) -> Reader:
    def reader(path: Path, expected: Expected) -> Iterator[Table]:
        try:
            frame = read(path)
        except (LookupError, ArithmeticError, MemoryError, TypeError) as error:
            # pandas trusts the sizes and type codes in a binary file's header.
            raise ValueError(f"it is damaged or too large ({type(error).__name__})") from None
        frame = frame.set_axis(expected.names(list(frame.columns), path), axis=1)
        yield Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(path))

    return reader


def _json(path: Path) -> pd.DataFrame:
    with open_text(path, "utf-8-sig") as text:
        content = text.read(LONGEST_JSON)
    if len(content) == LONGEST_JSON:
        raise TunelineError(f"{path} holds over 500 MB of JSON. Save it as CSV or Parquet.")
    lines = format_suffix(path) != ".json" or bool(re.match(r"\s*\{.*\}\s*\n\s*\{", content))
    try:
        return pd.read_json(StringIO(content), lines=lines, dtype=False, precise_float=True)
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise TunelineError(
            f"{path} is not a list of JSON objects, or one object on each line: {error}. "
            "Save it with one object for each row."
        ) from None


TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".psv", ".data", ".dat", ""], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _whole(_json)),
}
READERS: dict[str, Reader] = {
    **TEXT_READERS,
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".feather", ".arrow"], read_feather),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    ".dta": _whole(pd.read_stata),
    ".orc": _whole(pd.read_orc),
}
# How files begin that may have been given the wrong ending, their own endings, and the way on.
SIGNATURES = [
    (
        b"PK\x03\x04",
        ".xlsx .xlsm .xlsb .ods .xls",
        "a workbook or a zip file",
        "end it in .xlsx or .zip",
    ),
    (b"\xd0\xcf\x11\xe0", ".xls .xlsx", "an old workbook", "end its name in .xls"),
    (b"PAR1\x15", ".parquet .pq", "Parquet", "unpack it if need be, and end its name in .parquet"),
    (b"\x1f\x8b", "", "compressed text", "add .gz to its name"),
    (b"SQLite format", "", "a database", "export the table as CSV"),
    (b"version https://git-lfs", "", "a pointer of Git LFS", "run `git lfs pull`"),
    (b"<!doctype html", "", "a web page", "save its table as CSV"),
    (b"<html", "", "a web page", "save its table as CSV"),
    (b"<table", "", "a web page", "save its table as CSV"),
]


def format_suffix(path: Path) -> str:
    """The ending that tells the format, which is `.csv` in `table.csv.gz`."""
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return path.suffix.lower()


def is_parquet_folder(path: Path) -> bool:
    return path.is_dir() and any(path.rglob("*.parquet"))


def _reader(path: Path) -> Reader:
    if is_parquet_folder(path):
        return read_parquet
    if path.is_dir():
        raise TunelineError(f"{path} is a folder, and holds no Parquet files. Give a file in it.")
    if not path.is_file():
        hint = "Run `dvc pull`." if Path(f"{path}.dvc").exists() else "Check the path."
        raise TunelineError(f"There is no file {path}. {hint}")
    suffix = format_suffix(path)
    if suffix not in READERS:
        raise TunelineError(
            f"{path}: {suffix} files are not read. Save the table as one of "
            f"{listed(filter(None, READERS), 30)} "
            "or, if it is delimited text, end its name in .csv."
        )
    if path.suffix.lower() in COMPRESSIONS and suffix not in TEXT_READERS:
        raise TunelineError(f"{path}: only text is read compressed. Unpack it first.")
    with open_bytes(path) as file:
        start = file.read(100).lower()
    for signature, endings, content, advice in SIGNATURES:
        if start.startswith(signature.lower()) and suffix not in endings.split():
            raise TunelineError(f"{path} holds {content}: {advice}.")
    return READERS[suffix]


def _without_repeated_headers(table: Table, column: str) -> Table:
    """Files that were joined end to end bring their headers along."""
    frame = table.frame
    if frame[column].dtype.kind != "O":
        return table
    suspects = frame[frame[column].isin([column, f"\ufeff{column}"])]
    named = [name for name in frame.columns if not is_unnamed(name)]
    cells = suspects[named].to_numpy()
    repeats = [[str(cell).strip("\ufeff ") for cell in row] == named for row in cells]
    return (
        replace(table, frame=frame.drop(index=suspects.index[repeats])) if any(repeats) else table
    )


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise TunelineError(f"Cannot read {path}: {reason}. Save or copy it again.") from None


def read_chunks(path: Path, expected: Expected) -> Iterator[Table]:
    """The table in pieces of bounded size. A row of empty cells is a row; an empty line is not."""
    has_rows = False
    with _refusing_damage(path):
        for table in _reader(path)(path, expected):
            names = list(table.frame.columns)
            if not expected.some_may_lack:
                names = match_columns(expected.columns, names, path)
            table = _without_repeated_headers(table, names[0])
            if len(table.frame):
                has_rows = True
                yield table
    if not has_rows:
        raise TunelineError(f"{path} has no rows under its header. Add the data.")


def _has_too_many_rows(path: Path) -> bool:
    """Counting costs little, beside holding the rows."""
    reader = _reader(path)
    if reader is read_parquet:
        with _refusing_damage(path):
            return parquet_rows(path) > MOST_ROWS
    if reader is not read_delimited:
        return False
    with _refusing_damage(path), open_bytes(path) as file:
        blocks = iter(lambda: file.read(1 << 20), b"")
        return any(
            lines > MOST_ROWS + 1 for lines in accumulate(one.count(b"\n") for one in blocks)
        )


def read_table(path: Path, expected: Expected) -> Table:
    chunks, rows = [], 0
    for chunk in read_chunks(path, expected):
        chunks.append(chunk)
        rows += len(chunk.frame)
        if rows > MOST_ROWS or (len(chunks) == CHUNKS_BEFORE_COUNTING and _has_too_many_rows(path)):
            raise TunelineError(f"{path} has over {MOST_ROWS:,} rows. Use a sample of it.")
    return replace(chunks[0], frame=pd.concat([chunk.frame for chunk in chunks]))


def table_files(path: Path) -> list[Path]:
    """The one table at this path, or a folder's train file and test file."""
    if not path.is_dir():
        return [path]
    tables = sorted(one for one in path.iterdir() if format_suffix(one) in READERS)
    found = {
        stem: [one for one in tables if one.name.lower().partition(".")[0] == stem]
        for stem in ("train", "test")
    }
    if not any(found.values()) and is_parquet_folder(path):
        return [path]
    for stem, files in found.items():
        if len(files) != 1:
            raise TunelineError(
                f"The folder {path} must hold one {stem} file, such as {stem}.csv, "
                f"and holds {len(files)}. Fix that, or point data.path at a single table."
            )
    return found["train"] + found["test"]
