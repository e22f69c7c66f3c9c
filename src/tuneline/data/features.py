"""Turning cells into features, as the training rows decided.

A row's features depend on its own cells and the columns' saved formats, and on nothing else.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.audit import Audit
from tuneline.data.kinds import KINDS
from tuneline.data.own_features.applying import FeatureFunction, own_table
from tuneline.data.parsing import MissingCodes, Parsed, parse
from tuneline.data.schema import Column, Schema
from tuneline.errors import TunelineError
from tuneline.io.table import TYPED, Table, column_names, match_columns

Record = Mapping[Any, object]
Cells = Table | pd.DataFrame | Record | Sequence[Record]
# Up to this many rows are read cell by cell, which is quicker than column by column.
FEW_RECORDS = 4
SOURCE = "X"


@dataclass(frozen=True)
class Reading:
    features: Array
    notes: list[str]


class FeatureReader:
    """Turns cells into the float32 matrix that the columns describe. Threads may share one."""

    _few_records = FEW_RECORDS

    def __init__(self, columns: Sequence[Column]) -> None:
        if unknown := {column.kind for column in columns} - KINDS.keys():
            raise TunelineError(f"The model has a {min(unknown)} column. Upgrade tuneline for it.")
        self._columns = columns
        self._names = [column.name for column in columns]
        self._kinds = [KINDS[column.kind](column) for column in columns]
        self._missing = [MissingCodes(column.missing) for column in columns]
        self._width = sum(column.width for column in columns)

    def audit(self) -> Audit:
        """For a file that is read in chunks: pass it to each `read`, then ask it for the notes."""
        return Audit(self._columns, self._kinds)

    def read(self, cells: Cells, audit: Audit | None = None) -> Reading:
        """Read a table, a frame, one row as a dict, or a list of such rows."""
        tally = audit or self.audit()
        if isinstance(cells, Table):
            features = self._table(cells, tally)
        elif isinstance(cells, pd.DataFrame):
            features = self._frame(cells, tally)
        else:
            features = self._records([cells] if isinstance(cells, Mapping) else cells, tally)
        return Reading(features, [] if audit else tally.notes())

    def _frame(self, frame: pd.DataFrame, audit: Audit) -> Array:
        # As Python's float, a float32 would have more digits than its label has.
        if not 0 < len(frame) <= self._few_records or np.float32 in frame.dtypes.tolist():
            return self._table(Table.of(frame, SOURCE, self._names), audit)
        names = column_names(frame.columns.tolist(), SOURCE, self._names)
        places = {name: place for place, name in enumerate(names)}
        used = [places[name] for name in match_columns(self._names, names, SOURCE)]
        return self._few(frame.to_numpy(object)[:, used].tolist(), frame.index, audit)

    def _table(self, table: Table, audit: Audit) -> Array:
        names = match_columns(self._names, list(table.frame.columns), table.source)
        features, start = np.empty((len(table.frame), self._width), np.float32, order="F"), 0
        for place, (kind, name) in enumerate(zip(self._kinds, names, strict=True)):
            cells = self._missing[place].blanked(table.frame[name])
            parsed = parse(cells, kind.format, table.saved_as)
            audit.add(place, parsed, cells, table.source)
            width = self._columns[place].width
            read = kind.features_of(cells, parsed.values)
            features[:, start : start + width] = read.reshape(-1, width)
            start += width
        return features

    def _row(self, record: Record, row: int) -> list[object]:
        if not isinstance(record, Mapping):
            raise TunelineError(
                f"{SOURCE}, row {row} is a {type(record).__name__}. Give a dict for each row."
            )
        try:
            return [record[name] for name in self._names]
        except KeyError:
            named = {str(key).strip(): cell for key, cell in record.items()}
            names = match_columns(self._names, list(named), f"{SOURCE}, row {row}")
            return [named[name] for name in names]

    def _records(self, records: Sequence[Record], audit: Audit) -> Array:
        rows = [self._row(record, row) for row, record in enumerate(records)]
        if not 0 < len(rows) <= self._few_records:
            return self._table(Table(pd.DataFrame(rows, None, self._names, object), SOURCE), audit)
        return self._few(rows, None, audit)

    def _few(self, rows: list[list[object]], index: pd.Index | None, audit: Audit) -> Array:
        features, start = np.empty((len(rows), self._width), np.float32, order="F"), 0
        for place, cells in enumerate(zip(*rows, strict=True)):
            kind, missing, width = (
                self._kinds[place],
                self._missing[place],
                self._columns[place].width,
            )
            read = [kind.format.cell(None if missing.holds(one) else one, TYPED) for one in cells]
            values = np.array(read, np.float64)
            if None in read:
                parsed = Parsed(values, np.array([one is None for one in read]))
                audit.add(place, parsed, pd.Series(cells, index, object), SOURCE)
            features[:, start : start + width] = kind.features_of(cells, values).reshape(-1, width)
            start += width
        return features


class OwnFeatureReader(FeatureReader):
    """Reads the feature function's inputs from the cells, and the features from its result."""

    # The function takes a frame, however few the rows.
    _few_records = 0

    def __init__(self, schema: Schema, function: FeatureFunction) -> None:
        super().__init__(schema.inputs)
        self._schema, self._function = schema, function
        self._results = FeatureReader(schema.columns)

    def _table(self, table: Table, audit: Audit) -> Array:
        if not len(table.frame):
            return np.empty((0, len(self._schema.levels)), np.float32)
        return self._results.read(own_table(self._schema, self._function, table, audit)).features


def reader_for(schema: Schema, function: FeatureFunction | None) -> FeatureReader:
    """A model without a feature function has no use for one."""
    if schema.own_features is None:
        return FeatureReader(schema.columns)
    if not callable(function):
        name = schema.own_features.name.replace(":", ".").rpartition(".")[2]
        raise TunelineError(
            f"The model needs its feature function, {name}, and runs no code that you have not "
            f"named. Pass it, as in load(path, features={name})."
        )
    return OwnFeatureReader(schema, function)
