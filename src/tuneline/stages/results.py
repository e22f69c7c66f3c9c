"""What train and tune both write."""

from contextlib import suppress
from pathlib import Path

from tuneline.console import number, say
from tuneline.data.dataset import TrainingRows
from tuneline.files import rounded
from tuneline.metrics.objective import Objective, OutOfFold
from tuneline.metrics.outcomes import Classified, UndefinedError
from tuneline.metrics.table import metrics_for
from tuneline.models.saved import Recipe, SavedModel
from tuneline.search.validation import Training


def cross_validated_scores(out_of_fold: OutOfFold) -> dict[str, float]:
    scores = {}
    for name, metric in metrics_for(type(out_of_fold.pooled)).items():
        with suppress(UndefinedError):
            scores[name] = rounded(out_of_fold.value(metric))
    return scores


def save_model(
    path: Path, recipe: Recipe, training: Training, rows: TrainingRows, objective: Objective
) -> dict[str, float]:
    """Save the model, and return its threshold, if it has one, as a metric."""
    threshold = training.threshold()
    SavedModel(recipe, rows.schema, threshold, rows.fingerprint, training.state()).save(path)
    if objective.rule.name and isinstance(pooled := training.out_of_fold().pooled, Classified):
        reached = objective.rule.shortfall(pooled.confusion)
        if reached is not None:
            say(
                f"No threshold reaches {objective.rule.name} {objective.rule.number:g} out of "
                f"fold. The nearest gives {number(reached)}, and is used."
            )
    return {"threshold": rounded(threshold)} if len(rows.schema.classes) == 2 else {}
