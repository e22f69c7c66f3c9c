"""Fit exactly the hyperparameters in params.yaml, and cross-validate them."""

from tuneline import layout
from tuneline.console import number
from tuneline.data.dataset import Dataset, load_rows
from tuneline.io import files
from tuneline.project.stages.inputs import project_workers, read_settings
from tuneline.project.stages.results import cross_validated_scores, write_model
from tuneline.workflow.fitting import fit


def run() -> None:
    settings = read_settings()
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    objective, spec = settings.objective(rows), settings.specs[settings.params.train.model]

    with project_workers(rows, settings.families_of([spec])) as workers:
        fitted = fit(workers, settings.families, spec, objective, validate=True)
    assert fitted.out_of_fold
    scores = cross_validated_scores(fitted.out_of_fold, objective)

    threshold = write_model(layout.MODELS["trained"], fitted)
    model = {"model": spec.main.family} | ({"blend": spec.blend} if spec.blend else {})
    files.write_json(layout.TRAIN_METRICS, {**model, **threshold, "cv": scores})
    name = objective.metric.name
    print(
        f"{spec}: cross-validated {name} {number(scores[name]) if name in scores else 'undefined'}"
    )
