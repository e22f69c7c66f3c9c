"""A file of rows to predict, read in chunks with every row kept in its place."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Vocabulary
from tuneline.data.features import reader_for
from tuneline.data.non_data import FOOTER_ROWS, NEIGHBOURS, header_rows, total_rows
from tuneline.data.number_format import lenient_numbers
from tuneline.data.own_features.applying import FeatureFunction
from tuneline.data.schema import Schema
from tuneline.errors import counted
from tuneline.io.header import Expected
from tuneline.io.reader import read_chunks
from tuneline.io.table import Table, match_columns, name_key


@dataclass(frozen=True)
class Chunk:
    table: Table
    # False for a second header and for totals, which get no prediction.
    is_data: Array
    # Of the rows that are data.
    features: Array


def _with_long_ends(tables: Iterator[Table]) -> Iterator[Table]:
    """The first and last chunks need enough rows to show which of them are no data."""
    held = next(tables)
    for table in tables:
        if min(len(held.frame), len(table.frame)) < NEIGHBOURS + FOOTER_ROWS:
            held = replace(held, frame=pd.concat([held.frame, table.frame]))
        else:
            yield held
            held = table
    yield held


class NewRows:
    def __init__(
        self,
        file: Path,
        schema: Schema,
        encoding: str | None,
        accepted: Collection[str],
        function: FeatureFunction | None = None,
    ) -> None:
        names = [column.name for column in schema.inputs]
        words = [label for column in schema.inputs for label in column.categories]
        self._file, self._columns = file, schema.inputs
        self._reader = reader_for(schema, function)
        self._expected = Expected(names, True, encoding, words, schema.encoding)
        self._accepted = match_columns(list(accepted), names, "--accept: the model")
        #: Complete once every chunk has been taken.
        self.notes: list[str] = []
        self.skipped: list[int] = []

    def _earlier(self, first_row: int, name: str) -> Array:
        """Read again, which only a last row that may be a total calls for."""
        chunks = (table.frame[name] for table in read_chunks(self._file, self._expected))
        return np.concatenate(
            [lenient_numbers(one[one.index < first_row]).values for one in chunks]
        )

    def _is_value(self, name: str, cell: str) -> bool:
        return any(
            column.kind == "text" or Vocabulary(column.categories).place(cell) >= 0
            for column in self._columns
            if name_key(column.name) == name_key(name)
        )

    def _is_data(self, table: Table, is_first: bool, is_last: bool) -> Array:
        numbers = [column.name for column in self._columns if not column.categories]
        names = match_columns(numbers, list(table.frame.columns), table.source)
        headers = header_rows(table, names) if is_first else 0
        is_data = np.arange(len(table.frame)) >= headers
        if is_last:
            earlier = None if is_first else partial(self._earlier, table.frame.index[0])
            body = table.rows(slice(headers, None))
            is_data[headers:] = ~total_rows(body, names, earlier, self._is_value)
        return is_data

    def __iter__(self) -> Iterator[Chunk]:
        """Raises after the last chunk if the file has lost a column that matters."""
        reader, empty = self._reader, list[int]()
        audit = reader.audit()
        tables = _with_long_ends(read_chunks(self._file, self._expected))
        for place, (table, following) in enumerate(pairwise(chain(tables, [None]))):
            assert table is not None
            is_data = self._is_data(table, place == 0, following is None)
            self.skipped += table.frame.index[~is_data].tolist()
            features = reader.read(table if is_data.all() else table.rows(is_data), audit).features
            is_empty = np.isnan(features).all(axis=1)
            empty += table.frame.index[is_data][np.flatnonzero(is_empty)].tolist()
            yield Chunk(table, is_data, features)
        self.notes += audit.notes()
        audit.refuse_lost_columns(self._accepted)
        if empty:
            self.notes.append(
                f"{self._file}: predicted {counted(len(empty), 'row')} with no value in any column "
                f"that the model uses. The first is row {empty[0]}."
            )
        if self.skipped:
            self.notes.append(
                f"{self._file}, row {', '.join(map(str, self.skipped))}: no prediction for totals, "
                "units or a second header."
            )
