"""Writing columns as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from tuneline.io.files import replacing

Columns = Sequence[tuple[str, ArrayLike]]


def _needs_quotes(column: pa.Array) -> bool:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return is_text and bool(pc.any(pc.match_substring_regex(column, '[",\r\n]')).as_py())


def write_csv(path: Path, chunks: Iterable[Columns]) -> int:
    """Write every chunk under the first one's names, and count the rows."""
    rows = 0
    with replacing(path) as file:
        for chunk in chunks:
            names, columns = [name for name, _ in chunk], [pa.array(one) for _, one in chunk]
            if not rows:
                header = io.StringIO()
                csv.writer(header, lineterminator="\n").writerow(names)
                file.write(header.getvalue().encode())
            # Arrow quotes all text or none of it.
            quoting = "needed" if any(map(_needs_quotes, columns)) else "none"
            options = pa.csv.WriteOptions(include_header=False, quoting_style=quoting)
            pa.csv.write_csv(pa.table(columns, names), file, options)
            rows += len(columns[0])
    return rows
