"""Read and check the table, type its columns, and fix the test rows and the folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tuneline import layout
from tuneline.data.dataset import save_rows
from tuneline.data.preparation import Prepared, prepare_table
from tuneline.hashing import file_digest
from tuneline.io.reader import table_files
from tuneline.project.stages.held_out import held_out
from tuneline.project.stages.inputs import read_settings
from tuneline.project.stages.summary import summary
from tuneline.workflow.objectives import check_target
from tuneline.workflow.settings import Settings


def check_objective_fits(settings: Settings, prepared: Prepared) -> None:
    """Stop now on an objective that a later stage could not fit or score."""
    target = np.append(prepared.training.target, prepared.remaining.target)
    check_target(settings.objective(prepared.training), target)


def _test_file_digest(data: Path, prepared: Prepared) -> str | None:
    files = table_files(data)
    if len(files) == 1 or prepared.unlabelled_file or not files[1].is_file():
        return None
    return file_digest(files[1])


def run() -> None:
    settings = read_settings()
    prepared = prepare_table(settings.params.data, settings.params.split)
    check_objective_fits(settings, prepared)
    save_rows(layout.TRAINING_ROWS, prepared.training)
    save_rows(layout.TEST_ROWS, held_out(prepared, settings.params))
    test_file = _test_file_digest(Path(settings.params.data.path), prepared)
    save_rows(layout.REMAINING_ROWS, replace(prepared.remaining, test_file=test_file))
    print("\n".join(summary(prepared, settings.params)))
