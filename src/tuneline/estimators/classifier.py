"""`tuneline.Classifier`."""

from typing import Any

import pandas as pd
from sklearn.base import ClassifierMixin

from tuneline.arrays import Array
from tuneline.errors import TunelineError
from tuneline.estimators.arguments import in_pythons_words
from tuneline.estimators.base import Estimator
from tuneline.model.model import Model

# A few fractions, such as half-star ratings, are labels.
MOST_FRACTIONAL_CLASSES = 10


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Searches for the best model of a table's classes. Keywords are named as in params.yaml.

    After `fit`, `classes_` is sorted, `positive_class_` is the positive one of two, `threshold_` is
    the probability from which it is predicted, and `trials_` is a frame of the search.
    """

    _task = "classification"

    def _check_target(self, target: pd.Series) -> None:
        is_fractional = target.dtype.kind == "f" and (target.dropna() % 1 > 0).any()
        if is_fractional and target.nunique() > MOST_FRACTIONAL_CLASSES:
            raise TunelineError("Unknown label type: y is continuous. Use tuneline.Regressor.")

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.classes_ = self._predictor.classes_
        self.positive_class_, self.threshold_ = (
            self._predictor.positive_class_,
            model.binary_threshold,
        )

    def predict_proba(self, X: Any) -> Array:
        """One column for each of `classes_`."""
        predictor = self._fitted()
        with in_pythons_words():
            return predictor.predict_proba(X)
