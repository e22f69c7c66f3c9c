"""`tuneline.load`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from tuneline.data.own_features.applying import FeatureFunction
from tuneline.estimators.classifier import Classifier
from tuneline.estimators.regressor import Regressor
from tuneline.model.predictor import load_for_cells


def load(
    path: str | PathLike[str], trusted: Iterable[str] = (), features: FeatureFunction | None = None
) -> Classifier | Regressor:
    """Open a saved model. `trusted` names the extra types that your own estimator holds.

    `features` is the feature function that the model was fitted with.
    """
    model = load_for_cells(Path(path), trusted)
    estimator = (
        Classifier(threshold=model.binary_threshold) if model.schema.classes else Regressor()
    )
    estimator.features = features
    estimator._adopt(model)
    return estimator
