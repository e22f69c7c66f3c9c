"""Fit exactly the hyperparameters in params.yaml, and cross-validate them."""

from tuneline import layout
from tuneline.console import number
from tuneline.data.dataset import Dataset, load_rows
from tuneline.execution.validation import Training
from tuneline.execution.workers import Workers
from tuneline.io import files
from tuneline.project.stages.results import cross_validated_scores, described, save_model
from tuneline.project.stages.settings import read_settings


def run() -> None:
    settings = read_settings()
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    objective = settings.objective(len(rows.schema.classes))
    recipe = settings.recipes[settings.params.train.model]

    with Workers(rows, settings.families_of([recipe])) as workers:
        training = Training(workers, settings.families, recipe, objective, validate=True)
        threshold = save_model(layout.MODELS["trained"], training, rows, objective)
        scores = cross_validated_scores(training.out_of_fold())

    model = {"model": recipe.main.family} | ({"blend": recipe.blend} if recipe.blend else {})
    files.write_json(layout.TRAIN_METRICS, {**model, **threshold, "cv": scores})
    name = objective.metric.name
    shown = number(scores[name]) if name in scores else "undefined"
    print(f"{described(recipe)}: cross-validated {name} {shown}")
