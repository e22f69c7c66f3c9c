"""`tuneline predict`: one row out for each row in, a chunk at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tuneline import layout
from tuneline.console import say
from tuneline.data.cells import as_text
from tuneline.data.header import name_key
from tuneline.data.reader import SUFFIXES, TEXT, Table, read_chunks
from tuneline.data.writer import write_csv
from tuneline.errors import TunelineError, counted
from tuneline.hashing import file_digest
from tuneline.model.predictor import Predictor
from tuneline.model.saved import load_model


def _trusted(named: list[str]) -> Iterator[str]:
    """Only a model of the user's own asks, so no other needs params.yaml."""
    yield from named
    if layout.PARAMS.is_file():
        from tuneline.params import read_params
        from tuneline.workflow.settings import Settings

        yield from Settings.of(read_params()).trusted()


def _columns(
    predictor: Predictor, table: Table, notes: list[str]
) -> Iterator[tuple[str, ArrayLike]]:
    if row_id := predictor.model.schema.id:
        if name_key(row_id) in map(name_key, table.frame.columns):
            yield row_id, as_text(table.frame[table.name(row_id)])
        else:
            notes.append(f"{table.source} has no id column {row_id!r} to copy.")
    reading = predictor.reader.read(table)
    notes += reading.notes
    outputs, classes = predictor.model.outputs(reading.features), predictor.model.schema.classes
    yield "prediction", np.array(classes)[predictor.decisions(outputs)] if classes else outputs
    for place, label in enumerate(predictor.model.schema.classes):
        yield f"p_{label}", outputs[:, place]


def predict_file(file: Path, output: Path, model: str, trust: list[str]) -> None:
    if output.exists() and file.exists() and output.samefile(file):
        raise TunelineError(f"--output would overwrite the input, {file}. Choose another name.")
    if output.name.lower().endswith(SUFFIXES) and output.suffix.lower() != TEXT[0]:
        raise TunelineError(f"--output is written as CSV, so end {output} in .csv.")
    predictor = Predictor(load_model(layout.MODELS.get(model, layout.FINAL_MODEL), _trusted(trust)))
    wanted = [column.name for column in predictor.model.schema.columns]
    tables = read_chunks(file, wanted, predictor.model.schema.decimal_comma)
    notes: list[str] = []
    rows = write_csv(output, (list(_columns(predictor, table, notes)) for table in tables))
    for note in dict.fromkeys(notes):
        say(note)
    if predictor.model.seen_test_file and predictor.model.seen_test_file == file_digest(file):
        say(
            f"The final model has learnt from the rows of {file}, so these predictions are too "
            "good. To score a model on them, add --model tuned."
        )
    say(f"Wrote {counted(rows, 'prediction')} to {output}.")
