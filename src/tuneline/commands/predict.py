"""`tuneline predict`: one row out for each row in, a chunk at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from tuneline import layout
from tuneline.commands.new_rows import NewRows
from tuneline.commands.output_columns import Extras, OutputColumns
from tuneline.console import say
from tuneline.data.own_features.naming import project_function
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError, counted
from tuneline.hashing import file_digest
from tuneline.io.reader import READERS, format_suffix
from tuneline.io.table import Table, name_key
from tuneline.io.writer import write_csv
from tuneline.model.predictor import Predictor, load_for_cells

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


def _holds_predictions(path: Path, schema: Schema, carried: list[str], table: Table) -> bool:
    """Not if it may be the user's own table, with predictions pasted beside its columns."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        names = next(csv.reader(file.read(LONGEST_HEADER).splitlines(keepends=True)), [])
    if "prediction" not in names:
        return not names
    place = len(names) - 1 - names[::-1].index("prediction")
    if not all(map(WRITTEN_AFTER.fullmatch, names[place + 1 :])):
        return False
    # An apostrophe keeps a spreadsheet from running a name as a formula.
    lost = _keys(name.removeprefix("'") for name in names[:place]) - _keys(carried)
    inputs = _keys(column.name for column in schema.inputs)
    if name_key(schema.target) in lost or lost >= inputs:
        return False
    # One column that the input lacks may be an id.
    most_lacking = 1 if place == 1 else 0
    return len(lost - _keys(table.frame.columns)) <= most_lacking


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(name_key, names))


def _check_output(output: Path, file: Path) -> None:
    if output.exists() and file.exists() and output.samefile(file):
        raise TunelineError(f"--output would overwrite the input, {file}. Choose another name.")
    is_other_format = format_suffix(output) in READERS.keys() - {"", ".dat", ".data"}
    if is_other_format and output.suffix.lower() != ".csv":
        raise TunelineError(f"--output is written as CSV, so end {output} in .csv.")


def _check_replaced(output: Path, schema: Schema, carried: list[str], table: Table) -> None:
    """Only an earlier file of predictions is replaced."""
    if output.exists() and not (
        output.is_file() and _holds_predictions(output, schema, carried, table)
    ):
        raise TunelineError(
            f"--output would overwrite {output}, which is not a file of predictions. "
            "Choose another name, or move it away first."
        )


def predict_file(
    file: Path,
    output: Path,
    model: str,
    trust: list[str],
    extras: Extras,
    encoding: str = "auto",
    accept: Sequence[str] = (),
) -> None:
    path = layout.MODELS.get(model, layout.FINAL_MODEL)
    if path == layout.FINAL_MODEL and not path.exists() and layout.MODELS["tuned"].exists():
        raise TunelineError(
            f"There is no model at {path}. Run `dvc repro`, or `dvc pull`. For the one that was "
            "fitted on the training rows alone, add --model tuned."
        )
    loaded = load_for_cells(path, _trusted(trust))
    function = project_function(loaded.schema)
    predictor = Predictor(loaded, function)
    schema, seen_file = predictor.model.schema, predictor.model.seen_test_file
    _check_output(output, file)
    rows = NewRows(file, schema, None if encoding == "auto" else encoding, accept, function)
    columns, chunks = OutputColumns(predictor, extras, rows.notes), iter(rows)
    first = next(chunks)
    _check_replaced(output, schema, extras.carried, first.table)
    written = write_csv(output, map(columns, chain([first], chunks)))
    for note in dict.fromkeys(rows.notes):
        say(note)
    if seen_file and file.is_file() and seen_file == file_digest(file):
        say(
            f"The final model has learnt from the rows of {file}, so these predictions are too "
            "good. To score a model on them, add --model tuned."
        )
    say(f"Wrote {counted(written - len(rows.skipped), 'prediction')} to {output}.")
