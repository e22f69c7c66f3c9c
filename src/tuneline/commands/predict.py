"""`tuneline predict`: one row out for each row in, a chunk at a time."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from tuneline import layout
from tuneline.arrays import Array
from tuneline.commands.new_rows import Chunk, NewRows
from tuneline.console import say
from tuneline.data.cells import as_text
from tuneline.data.own_features.naming import project_function
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError, counted
from tuneline.hashing import file_digest
from tuneline.io.reader import READERS, format_suffix
from tuneline.io.table import name_key
from tuneline.io.writer import write_csv
from tuneline.model.predictor import Predictor
from tuneline.model.saved import load_model

# The columns that may follow `prediction` in a file that this command wrote.
WRITTEN_AFTER = re.compile(r"(?s)p_.*|low|high|(reason|effect)_\d+")
LONGEST_HEADER = 1 << 17


def _trusted(named: list[str]) -> Iterator[str]:
    """Only a model of the user's own asks, so no other needs params.yaml."""
    yield from named
    if layout.PARAMS.is_file():
        from tuneline.params import read_params
        from tuneline.workflow.settings import Settings

        yield from Settings.of(read_params()).trusted()


def _holds_predictions(path: Path, schema: Schema) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        names = next(csv.reader(file.read(LONGEST_HEADER).splitlines(keepends=True)), [])
    if "prediction" not in names[:2]:
        return not names
    *ids, _ = names[: names.index("prediction") + 1]
    known = {name_key(column.name) for column in schema.inputs} | {name_key(schema.target)}
    after = names[len(ids) + 1 :]
    return known.isdisjoint(map(name_key, ids)) and all(map(WRITTEN_AFTER.fullmatch, after))


def _check_output(output: Path, file: Path, schema: Schema) -> None:
    """Only an earlier file of predictions is replaced."""
    if output.exists():
        if file.exists() and output.samefile(file):
            raise TunelineError(f"--output would overwrite the input, {file}. Choose another name.")
        if not output.is_file() or not _holds_predictions(output, schema):
            raise TunelineError(
                f"--output would overwrite {output}, which is not a file of predictions. "
                "Choose another name, or move it away first."
            )
    is_other_format = format_suffix(output) in READERS.keys() - {"", ".dat", ".data"}
    if is_other_format and output.suffix.lower() != ".csv":
        raise TunelineError(f"--output is written as CSV, so end {output} in .csv.")


def _in_place(values: Array, chunk: Chunk) -> ArrayLike:
    """Empty for the rows that are no data."""
    if chunk.is_data.all():
        return values
    places = pa.array(np.cumsum(chunk.is_data) - 1, mask=~chunk.is_data)
    return pa.array(values).take(places)  # type: ignore[no-any-return]


def _columns(
    predictor: Predictor, chunk: Chunk, notes: list[str]
) -> Iterator[tuple[str, ArrayLike]]:
    table, schema = chunk.table, predictor.model.schema
    if schema.id:
        if name_key(schema.id) in map(name_key, table.frame.columns):
            yield schema.id, as_text(table.frame[table.name(schema.id)])
        else:
            notes.append(f"{table.source} has no id column {schema.id!r} to copy.")
    predicted = outputs = predictor.model.outputs(chunk.features)
    if schema.classes:
        predicted = np.array(schema.classes)[predictor.decisions(outputs)]
    yield "prediction", _in_place(predicted, chunk)
    for place, label in enumerate(schema.classes):
        yield f"p_{label}", _in_place(outputs[:, place], chunk)


def predict_file(
    file: Path,
    output: Path,
    model: str,
    trust: list[str],
    encoding: str = "auto",
    accept: Sequence[str] = (),
) -> None:
    loaded = load_model(layout.MODELS.get(model, layout.FINAL_MODEL), _trusted(trust))
    function = project_function(loaded.schema)
    predictor = Predictor(loaded, function)
    schema, seen_file = predictor.model.schema, predictor.model.seen_test_file
    _check_output(output, file, schema)
    rows = NewRows(file, schema, None if encoding == "auto" else encoding, accept, function)
    written = write_csv(output, (list(_columns(predictor, chunk, rows.notes)) for chunk in rows))
    for note in dict.fromkeys(rows.notes):
        say(note)
    if seen_file and file.is_file() and seen_file == file_digest(file):
        say(
            f"The final model has learnt from the rows of {file}, so these predictions are too "
            "good. To score a model on them, add --model tuned."
        )
    say(f"Wrote {counted(written - len(rows.skipped), 'prediction')} to {output}.")
