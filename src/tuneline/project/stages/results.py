"""What train and tune both write."""

from pathlib import Path

from tuneline.console import number, say
from tuneline.data.dataset import Dataset
from tuneline.execution.validation import Training
from tuneline.families.recipe import Recipe
from tuneline.families.saved import SavedModel
from tuneline.io.files import rounded
from tuneline.metrics.objective import Objective, OutOfFold
from tuneline.metrics.outcomes import Classified, UndefinedError
from tuneline.metrics.table import metrics_for


def cross_validated_scores(out_of_fold: OutOfFold) -> dict[str, float]:
    scores = {}
    for name, metric in metrics_for(type(out_of_fold.pooled)).items():
        try:
            scores[name] = rounded(out_of_fold.value(metric))
        except UndefinedError as reason:
            say(f"Cross-validated {name} is left out, since {reason}.")
    return scores


def described(recipe: Recipe) -> str:
    """Such as `boosting`, or `boosting 75% + mlp 25%`."""
    if len(recipe.members) == 1:
        return recipe.main.family
    return " + ".join(f"{member.family} {member.share:.0%}" for member in recipe.members)


def save_model(
    path: Path, training: Training, rows: Dataset, objective: Objective
) -> dict[str, float]:
    """Save the model, and return its threshold, if it has one, as a metric."""
    threshold = training.threshold()
    SavedModel(training.recipe, rows.schema, threshold, rows.fingerprint, training.state()).save(
        path
    )
    if objective.rule.name and isinstance(pooled := training.out_of_fold().pooled, Classified):
        reached = objective.rule.shortfall(pooled.confusion)
        if reached is not None:
            say(
                f"No threshold reaches {objective.rule.name} {objective.rule.number:g} out of "
                f"fold. The nearest gives {number(reached)}, and is used."
            )
    return {"threshold": rounded(threshold)} if len(rows.schema.classes) == 2 else {}
