"""What train and tune both write."""

from pathlib import Path

from tuneline.console import say
from tuneline.io.files import rounded
from tuneline.metrics.objective import Objective
from tuneline.metrics.out_of_fold import OutOfFold
from tuneline.metrics.outcomes import UndefinedError
from tuneline.model.saved import save_model
from tuneline.workflow.fitting import FittedModel


def cross_validated_scores(out_of_fold: OutOfFold, objective: Objective) -> dict[str, float]:
    scores = {}
    for name, metric in objective.metrics.items():
        try:
            scores[name] = rounded(out_of_fold.value(metric))
        except UndefinedError as reason:
            if not metric.is_special:
                say(f"Cross-validated {name} is left out, since {reason}.")
    return scores


def write_model(path: Path, fitted: FittedModel) -> dict[str, float]:
    """Save the model, and return its threshold, if it has one, as a metric."""
    model = fitted.model
    save_model(model, path)
    for note in fitted.notes:
        say(note)
    return {"threshold": rounded(model.binary_threshold)} if len(model.schema.classes) == 2 else {}
