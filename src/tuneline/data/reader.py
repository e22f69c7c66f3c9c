"""The one reader of tables, shared by `prepare`, `predict` and `score`."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tuneline.data.cells import as_text, is_text
from tuneline.data.delimited import read_delimited
from tuneline.data.header import (
    TOP_ROWS,
    column_names,
    find_header,
    is_unnamed,
    match_columns,
    name_key,
)
from tuneline.data.numbers import uses_decimal_comma
from tuneline.errors import TunelineError, listed

TEXT = (".csv", ".tsv", ".txt")
PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*TEXT, *(f"{suffix}.gz" for suffix in TEXT), *PARQUET, *EXCEL)
MOST_ROWS = 50_000_000
TOTAL_WORDS = ("total", "totals", "sum", "grand total")
FOOTER_ROWS = 5
PARQUET_CHUNK_ROWS = 1 << 16


@dataclass(frozen=True)
class Table:
    """Cells as the file has them. The frame's index is each row's place in the file."""

    frame: pd.DataFrame
    source: str
    # How to read `1,234` in a column that holds no plainer number.
    decimal_comma: bool = False
    is_workbook: bool = False
    # Of a text file.
    encoding: str | None = None

    def name(self, wanted: str) -> str:
        return match_columns([wanted], list(self.frame.columns), self.source)[0]

    def rows(self, kept: np.ndarray) -> "Table":
        return replace(self, frame=self.frame[kept])

    def where(self, position: int, column: str) -> str:
        return f"{self.source}, row {self.frame.index[position]}, column {column!r}"


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        stored = file.schema_arrow.names
        names, first = column_names(stored, path), 1
        index = [name for name in stored if name.startswith("__index_level_")]
        for batch in file.iter_batches(PARQUET_CHUNK_ROWS):
            frame = batch.rename_columns(names).to_pandas(
                ignore_metadata=True, date_as_object=False, integer_object_nulls=True
            )
            yield frame.drop(columns=index).set_axis(range(first, first + len(frame)))
            first += len(frame)


def _excel(path: Path, wanted: Sequence[str]) -> Iterator[pd.DataFrame]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(error) from None
    tops = {
        name: sheet.head(TOP_ROWS).astype(str).values.tolist() for name, sheet in sheets.items()
    }
    header = find_header(tops, wanted, path)
    if len(alike := [name for name, top in tops.items() if header.names in top]) > 1:
        raise TunelineError(
            f"{path} has the same header on the sheets {listed(alike)}. "
            "Join them, or save the one that you mean as a file of its own."
        )
    cells = sheets[header.layout].iloc[header.row + 1 :]
    cells = cells.set_axis(column_names(header.names, path), axis=1).set_axis(cells.index + 1)
    yield cells.mask(cells == "").infer_objects()


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.arange(len(frame))
    for _, cells in frame.items():
        if not len(blank):
            return frame
        cells = cells if len(blank) == len(frame) else cells.iloc[blank]
        blank = blank[(as_text(cells) == "" if is_text(cells) else cells.isna()).to_numpy()]
    return frame.drop(index=frame.index[blank])


def _without_repeated_headers(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Files that were joined end to end bring their headers along."""
    if not is_text(frame[column]):
        return frame
    suspects = frame[frame[column].isin([column, f"\ufeff{column}"])]
    named = [name for name in frame.columns if not is_unnamed(name)]
    cells = suspects[named].to_numpy()
    repeats = [[str(cell).strip("\ufeff ") for cell in row] == named for row in cells]
    return frame.drop(index=suspects.index[repeats]) if any(repeats) else frame


def without_totals(table: Table) -> Table:
    """Cut off a `Total` row near the end, and the notes under it."""
    for place in range(max(1, len(table.frame) - FOOTER_ROWS), len(table.frame)):
        for name, cell in table.frame.iloc[place].items():
            is_total = name_key(str(cell)).rstrip(":") in TOTAL_WORDS
            if is_total and (table.frame[str(name)] == cell).sum() == 1:
                return replace(table, frame=table.frame.iloc[:place])
    return table


def read_chunks(path: Path, wanted: Sequence[str], comma_before: bool = False) -> Iterator[Table]:
    """The table in pieces of bounded size. The wanted names show which row is the header.

    `comma_before` says that this table's like had decimal commas, for when its cells do not show.
    """
    if not path.is_file():
        hint = "Run `dvc pull`." if Path(f"{path}.dvc").exists() else "Check the path."
        raise TunelineError(f"There is no file {path}. {hint}")
    if not path.name.lower().endswith(SUFFIXES):
        raise TunelineError(f"{path} is not a kind of table that is read: {listed(SUFFIXES, 20)}.")
    decimal_comma = None
    try:
        delimiter = encoding = None
        if path.suffix.lower() in PARQUET:
            frames = _parquet(path)
        elif path.suffix.lower() in EXCEL:
            frames = _excel(path, wanted)
        else:
            delimiter, encoding, frames = read_delimited(path, wanted)
        for frame in frames:
            frame = _without_repeated_headers(
                frame, match_columns(wanted, list(frame.columns), path)[0]
            )
            # In Parquet a row of gaps is deliberate.
            frame = frame if path.suffix.lower() in PARQUET else _without_blank_rows(frame)
            if len(frame):
                if decimal_comma is None:
                    decimal_comma = uses_decimal_comma(frame, delimiter, comma_before)
                yield Table(frame, str(path), decimal_comma, path.suffix.lower() in EXCEL, encoding)
    except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException) as error:
        reason = str(error).splitlines()[0][:200]
        raise TunelineError(f"Cannot read {path}: {reason}. Save or copy it again.") from None
    if decimal_comma is None:
        raise TunelineError(f"{path} has no rows under its header. Add the data.")


def read_table(path: Path, wanted: Sequence[str]) -> Table:
    chunks, rows = [], 0
    for chunk in read_chunks(path, wanted):
        chunks.append(chunk)
        rows += len(chunk.frame)
        if rows > MOST_ROWS:
            raise TunelineError(f"{path} has over {MOST_ROWS:,} rows. Use a sample of it.")
    return replace(chunks[0], frame=pd.concat([chunk.frame for chunk in chunks]))


def ready_made_files(folder: Path) -> tuple[Path, Path]:
    def only(stem: str) -> Path:
        names = [stem + suffix for suffix in SUFFIXES]
        found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
        if len(found) != 1:
            raise TunelineError(
                f"The folder {folder} must hold one {stem} file, such as {stem}.csv, "
                f"and holds {len(found)}. Fix that, or point data.path at a single table."
            )
        return found[0]

    return only("train"), only("test")
