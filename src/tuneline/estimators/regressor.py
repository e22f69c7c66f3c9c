"""`tuneline.Regressor`."""

from sklearn.base import RegressorMixin

from tuneline.estimators.base import Estimator


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Searches for the best model of a table's numbers. Keywords are named as in params.yaml.

    After `fit`, `trials_` is a frame of the search.
    """

    _task = "regression"
