"""The columns that `tuneline predict` writes for a chunk of rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from tuneline.arrays import Array
from tuneline.commands.new_rows import Chunk
from tuneline.console import number
from tuneline.data.cells import as_text
from tuneline.errors import TunelineError, counted, listed
from tuneline.io.table import Table, match_columns, name_key
from tuneline.io.writer import Columns
from tuneline.model.predictor import Predictor

Named = Iterator[tuple[str, Array]]


@dataclass(frozen=True)
class Extras:
    """What was asked for beside the predictions."""

    carried: list[str]
    level: float | None
    reasons: int


def _in_place(values: Array, chunk: Chunk) -> ArrayLike:
    """Empty for the rows that are no data."""
    if chunk.is_data.all():
        return values
    places = pa.array(np.cumsum(chunk.is_data) - 1, mask=~chunk.is_data)
    return pa.array(values).take(places)  # type: ignore[no-any-return]


class OutputColumns:
    def __init__(self, predictor: Predictor, extras: Extras, notes: list[str]) -> None:
        self._predictor, self._extras, self._notes = predictor, extras, notes
        self._schema = predictor.model.schema
        self._intervals = None if extras.level is None else predictor.intervals_at(extras.level)

    def __call__(self, chunk: Chunk) -> Columns:
        copied = self._copied(chunk.table)
        columns: list[tuple[str, ArrayLike]] = [
            (name, as_text(chunk.table.frame[source])) for source, name in copied.items()
        ]
        columns += [(name, _in_place(one, chunk)) for name, one in self._computed(chunk.features)]
        counts = Counter(name for name, _ in columns)
        if twice := [name for name, count in counts.items() if count > 1]:
            raise TunelineError(
                f"predict writes a column {listed(twice)} of its own, so it cannot copy the one in "
                f"{chunk.table.source}. Rename that one."
            )
        return columns

    def _copied(self, table: Table) -> dict[str, str]:
        """The table's name for each column to copy, and the name to write it under."""
        names, copied, key = list(table.frame.columns), {}, self._schema.id
        if key and name_key(key) in map(name_key, names):
            copied[table.name(key)] = key
        elif key:
            self._notes.append(f"{table.source} has no id column {key!r} to copy.")
        for name in match_columns(self._extras.carried, names, f"--carry: {table.source}"):
            copied.setdefault(name, name)
        return copied

    def _computed(self, features: Array) -> Named:
        classes, level = self._schema.classes, self._extras.level
        predicted = outputs = self._predictor.model.outputs(features)
        if classes:
            predicted = np.array(classes)[self._predictor.decisions(outputs)]
        yield "prediction", predicted
        for place, label in enumerate(classes):
            yield f"p_{label}", outputs[:, place]
        if self._intervals and level:
            yield from zip(
                ["low", "high"], self._intervals(features, outputs, level).T, strict=True
            )
        if self._extras.reasons:
            yield from self._reasons(features, outputs)

    def _reasons(self, features: Array, outputs: Array) -> Named:
        classes, names = self._schema.classes, np.array([one.name for one in self._schema.columns])
        found = self._predictor.explanation(features, outputs)
        if len(classes) > 2:
            self._notes.append("Effects are on the probability of each row's predicted class.")
        elif len(features):
            moved = f"the probability of {classes[1]!r}" if classes else "the prediction"
            self._notes.append(f"Effects are on {moved}, from a base of {number(found.base[0])}.")
        if self._extras.reasons > len(names):
            self._notes.append(f"The model uses only {counted(len(names), 'column')} to explain.")
        largest = np.argsort(-np.abs(found.effects), axis=1, kind="stable")
        for rank, columns in enumerate(largest.T[: self._extras.reasons], 1):
            yield f"reason_{rank}", names[columns]
            yield f"effect_{rank}", found.effects[np.arange(len(columns)), columns]
