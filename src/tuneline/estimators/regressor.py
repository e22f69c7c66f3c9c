"""`tuneline.Regressor`."""

from typing import Any

from sklearn.base import RegressorMixin

from tuneline.arrays import Array
from tuneline.estimators.arguments import in_pythons_words
from tuneline.estimators.base import Estimator


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Searches for the best model of a table's numbers. Keywords are named as in params.yaml.

    After `fit`, `trials_` is a frame of the search.
    """

    _task = "regression"

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """A low and a high for each row, which hold this share of new rows' true values."""
        predictor = self._fitted()
        with in_pythons_words():
            return predictor.predict_interval(X, level)
