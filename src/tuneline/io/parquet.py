"""Parquet, as one file or a folder of parts, and Arrow's own files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tuneline.io.header import Expected
from tuneline.io.table import Table

CHUNK_ROWS = 1 << 16
# Spark's timestamps overflow nanoseconds after the year 2262.
INT96_UNIT = "us"


def _readable(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64() if column.type.scale else pa.string())
    if pa.types.is_nested(column.type):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()])
    if "binary" in str(column.type):
        cells = column.to_pylist()
        return pa.array([one and one.decode(errors="backslashreplace") for one in cells], "string")
    return column


def _tables(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, path: Path, expected: Expected
) -> Iterator[Table]:
    names, first = expected.names(schema.names, path), 0
    stored_index: list[Any] = (schema.pandas_metadata or {}).get("index_columns", [])
    # pandas keeps an index that counts evenly in the metadata alone.
    ranges = [one for one in stored_index if isinstance(one, dict) and one["name"] is not None]
    for batch in batches:
        # Text that is not UTF-8 would otherwise fail only when a cell is used.
        batch.validate(full=True)
        frame = pa.record_batch(list(map(_readable, batch.columns)), names).to_pandas(
            date_as_object=False, integer_object_nulls=True
        )
        positions = np.arange(first, first + len(frame))
        frame = frame.drop(columns=[name for name in names if name.startswith("__index_level_")])
        for index in ranges:
            if str(index["name"]) not in names:
                frame[str(index["name"])] = index["start"] + index["step"] * positions
        yield Table(frame.set_axis(pd.Index(positions + 1)), str(path))
        first += len(frame)


def read_parquet(path: Path, expected: Expected) -> Iterator[Table]:
    if path.is_dir():
        from pyarrow import dataset

        kind = dataset.ParquetFileFormat(coerce_int96_timestamp_unit=INT96_UNIT)
        parts = dataset.dataset(path, format=kind, partitioning="hive")
        batches = parts.to_batches(batch_size=CHUNK_ROWS, use_threads=False)
        yield from _tables(batches, parts.schema.remove_metadata(), path, expected)
        return

    from pyarrow import parquet

    with parquet.ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit=INT96_UNIT
    ) as file:
        yield from _tables(file.iter_batches(CHUNK_ROWS), file.schema_arrow, path, expected)


def parquet_rows(path: Path) -> int:
    from pyarrow import dataset

    return int(dataset.dataset(path, format="parquet").count_rows())


def read_feather(path: Path, expected: Expected) -> Iterator[Table]:
    with pa.ipc.open_file(path) as file:
        batches = map(file.get_batch, range(file.num_record_batches))
        yield from _tables(batches, file.schema, path, expected)
