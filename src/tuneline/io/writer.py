"""Writing columns as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from tuneline.io.files import replacing

Columns = Sequence[tuple[str, ArrayLike]]


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _as_no_formula(column: pa.Array) -> pa.Array:
    """A spreadsheet runs a cell that begins with one of these signs, unless an apostrophe leads."""
    if not _is_text(column):
        return column
    runs = pc.match_substring_regex(column, r"(?s)^[=+\-@\t\r].")
    if not pc.any(runs).as_py():
        return column
    is_number = pc.match_substring_regex(column, r"^[+-]\d*\.?\d+([eE][+-]?\d+)?$")
    marked = pc.replace_substring_regex(column, r"^(.)", r"'\1", max_replacements=1)
    return pc.if_else(pc.and_not(runs, is_number), marked, column)


def _needs_quotes(column: pa.Array) -> bool:
    return _is_text(column) and bool(pc.any(pc.match_substring_regex(column, '[",\r\n]')).as_py())


def write_csv(path: Path, chunks: Iterable[Columns]) -> int:
    """Write every chunk under the first one's names, and count the rows."""
    rows = 0
    with replacing(path) as file:
        for chunk in chunks:
            names = _as_no_formula(pa.array([name for name, _ in chunk])).to_pylist()
            columns = [_as_no_formula(pa.array(one)) for _, one in chunk]
            if not rows:
                header = io.StringIO()
                csv.writer(header, lineterminator="\n").writerow(names)
                file.write(header.getvalue().encode())
            # Arrow quotes all text or none of it.
            quoting = "needed" if any(map(_needs_quotes, columns)) else "none"
            options = pa.csv.WriteOptions(include_header=False, quoting_style=quoting)
            lines = io.BytesIO()
            pa.csv.write_csv(pa.table(columns, names), lines, options)
            content = lines.getvalue()
            if len(columns) == 1 and columns[0].null_count:
                # Readers skip an empty line, and every later row would move up.
                content = re.sub(rb"(?m)^\n", b'""\n', content)
            file.write(content)
            rows += len(columns[0])
    return rows
