"""What the classifier and the regressor share."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tuneline.arrays import Array
from tuneline.console import progress
from tuneline.data.frame_preparation import prepare_frame
from tuneline.data.own_features.applying import FeatureFunction
from tuneline.data.own_features.naming import named_function
from tuneline.errors import TunelineError
from tuneline.estimators.arguments import frame_of, in_pythons_words, params_of, target_of
from tuneline.execution.workers import Workers, in_threads
from tuneline.model.model import Model
from tuneline.model.predictor import Predictor
from tuneline.model.saved import save_model
from tuneline.workflow.own_objective import Function
from tuneline.workflow.settings import Settings
from tuneline.workflow.tuning import searched_families, trial_records, tune


class UnfittedError(TunelineError, NotFittedError):  # type: ignore[misc]
    pass


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Each keyword is the param of its name, and None is that param's default."""

    _task: ClassVar[str]

    def __init__(
        self,
        *,
        metric: str | Function = "auto",
        threshold: float | str = 0.5,
        beta: float = 1.0,
        costs: Mapping[str, float] | None = None,
        positive: object = None,
        quantile: float = 0.5,
        trials: int | None = None,
        models: Sequence[str] | None = None,
        method: str | None = None,
        in_flight: int | None = None,
        blend: int | None = None,
        space: Mapping[str, Any] | None = None,
        custom: Mapping[str, Any] | None = None,
        seed: int = 0,
        folds: int | None = None,
        group: str | None = None,
        time: str | None = None,
        gap: float | None = None,
        random: bool = False,
        id: str | None = None,
        weight: str | None = None,
        drop: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        formats: Mapping[str, Any] | None = None,
        features: str | FeatureFunction | None = None,
    ) -> None:
        self.metric, self.threshold, self.beta, self.costs = metric, threshold, beta, costs
        self.positive, self.quantile = positive, quantile
        self.trials, self.models, self.method, self.in_flight = trials, models, method, in_flight
        self.blend, self.space, self.custom, self.seed = blend, space, custom, seed
        self.folds, self.group, self.time, self.gap, self.random = folds, group, time, gap, random
        self.id, self.weight, self.drop, self.keep = id, weight, drop, keep
        self.kinds, self.formats, self.features = kinds, formats, features

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search as `tuneline tune` does, on every row. Rows that share a group share a fold."""
        with in_pythons_words():
            frame, target = frame_of(X), target_of(y)
            self._check_target(target)
            name = target.name if isinstance(target.name, str) else "y"
            settings = Settings.of(params_of(self.get_params(deep=False), name, self._task))
            params = settings.params
            weights, keys = (
                None if one is None else np.asarray(one) for one in (sample_weight, groups)
            )
            function = self._function()
            prepared = prepare_frame(
                frame, target, params.data, params.split, weights, keys, function
            )
            if prepared.findings.questions:
                warnings.warn(prepared.findings.questions, stacklevel=2)
            rows = prepared.training
            objective = settings.objective(rows, self.metric if callable(self.metric) else None)
            with (
                Workers(rows, searched_families(settings), locally=in_threads) as workers,
                progress(params.tune.trials, logged=False) as update,
            ):
                tuned = tune(workers, settings, objective, update)
        for note in [*tuned.notes, *tuned.fitted.notes]:
            warnings.warn(note, stacklevel=2)
        #: What was understood of the rows, as `tuneline prepare` prints it.
        self.notes_ = [*prepared.notes, *prepared.findings.notes]
        self.trials_ = pd.DataFrame(trial_records(tuned.search))
        self._adopt(replace(tuned.fitted.model, inputs=[str(one) for one in frame.columns]))
        return self

    def _function(self) -> FeatureFunction | None:
        return named_function(self.features) if isinstance(self.features, str) else self.features

    def _check_target(self, target: pd.Series) -> None:
        pass

    def _adopt(self, model: Model) -> None:
        self._predictor = Predictor(model, self._function())
        self.__dict__.pop("feature_names_in_", None)
        if model.inputs is not None:
            self.n_features_in_ = len(model.inputs)
            if model.inputs != list(map(str, range(len(model.inputs)))):
                self.feature_names_in_ = np.array(model.inputs, object)

    def _fitted(self) -> Predictor:
        if not self.__sklearn_is_fitted__():
            raise UnfittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._predictor

    def predict(self, X: Any) -> Array:
        """For a frame, an array, one row as a dict, or a list of dicts."""
        predictor = self._fitted()
        with in_pythons_words():
            return predictor.predict(X)

    def explain(self, X: Any) -> pd.DataFrame:
        """A frame of `base` and each column's effect, whose rows sum to the predictions.

        For a classifier that is the positive class's probability or, of many, the predicted one's.
        """
        predictor = self._fitted()
        with in_pythons_words():
            return predictor.explain(X)

    def save(self, path: str | PathLike[str]) -> None:
        """For `tuneline.load`. Unlike a pickle, the file opens in every later version."""
        save_model(self._fitted().model, Path(path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
