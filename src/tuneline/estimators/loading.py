"""`tuneline.load`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from tuneline.estimators.classifier import Classifier
from tuneline.estimators.regressor import Regressor
from tuneline.model.saved import load_model


def load(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Classifier | Regressor:
    """Open a saved model. `trusted` names the extra types that your own estimator holds."""
    model = load_model(Path(path), trusted)
    estimator = Classifier(threshold=model.threshold) if model.schema.classes else Regressor()
    estimator._adopt(model)
    return estimator
