"""Read and check the table, type its columns, and fix the test rows and the folds."""

from tuneline import layout
from tuneline.data.dataset import save_rows
from tuneline.data.preparation import prepare_table
from tuneline.project.stages.held_out import held_out
from tuneline.project.stages.settings import read_settings
from tuneline.project.stages.summary import summary


def run() -> None:
    settings = read_settings()
    prepared = prepare_table(settings.params.data, settings.params.split)
    settings.objective(len(prepared.training.schema.classes))
    save_rows(layout.TRAINING_ROWS, prepared.training)
    save_rows(layout.TEST_ROWS, held_out(prepared, settings.params))
    save_rows(layout.REMAINING_ROWS, prepared.remaining)
    print("\n".join(summary(prepared, settings.params)))
