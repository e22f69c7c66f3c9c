"""Fit exactly the hyperparameters in params.yaml, and cross-validate them."""

from tuneline import files, layout
from tuneline.console import number
from tuneline.data.dataset import TrainingRows, load_rows
from tuneline.models.saved import Recipe
from tuneline.search.validation import Training
from tuneline.search.workers import Workers
from tuneline.stages.results import cross_validated_scores, save_model
from tuneline.stages.settings import read_settings


def run() -> None:
    settings = read_settings()
    rows = load_rows(layout.TRAINING_ROWS, TrainingRows)
    objective = settings.objective(len(rows.schema.classes))
    family = settings.families[settings.params.train.model]
    recipe = Recipe(family.name, settings.values[family.name], settings.params.seed)

    with Workers(rows, [family]) as workers:
        training = Training(workers, family, recipe.values, recipe.seed, objective, validate=True)
        threshold = save_model(layout.MODELS["trained"], recipe, training, rows, objective)
        scores = cross_validated_scores(training.out_of_fold())

    files.write_json(layout.TRAIN_METRICS, {"model": family.name, **threshold, "cv": scores})
    name = objective.metric.name
    shown = number(scores[name]) if name in scores else "undefined"
    print(f"{family.name}: cross-validated {name} {shown}")
