"""Fit the chosen model again on every row, test rows too. No score comes from it."""

from dataclasses import replace

from tuneline import layout
from tuneline.data.dataset import Dataset, load_rows
from tuneline.model.saved import save_model
from tuneline.project.stages.inputs import project_workers, read_model, read_settings
from tuneline.workflow.fitting import refit
from tuneline.workflow.objectives import check_target


def run() -> None:
    settings = read_settings()
    training = load_rows(layout.TRAINING_ROWS, Dataset)
    name, objective = settings.params.refit.model, settings.objective(training)
    chosen = read_model(name, settings, training)
    rows = training.followed_by(load_rows(layout.REMAINING_ROWS, Dataset))
    check_target(objective, rows.target)

    with project_workers(rows, settings.families_of([chosen.spec])) as workers:
        final = refit(workers, settings.families, chosen, objective)

    save_model(replace(final, seen_test_file=rows.test_file), layout.FINAL_MODEL)
    print(f"The final model is the {name} {final.spec}, fitted on all {len(rows.target):,} rows.")
