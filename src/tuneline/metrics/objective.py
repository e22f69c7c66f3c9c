"""What a run optimises, and how predictions on folds become one score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuneline.arrays import Array
from tuneline.errors import choices
from tuneline.metrics.outcomes import Classified, Outcome, Regressed, UndefinedError
from tuneline.metrics.table import Metric, metrics_for
from tuneline.metrics.thresholds import ThresholdRule, predicted_classes
from tuneline.params import ObjectiveParams, bad_param


def outcome_of(truth: Array, predictions: Array, threshold: float, beta: float) -> Outcome:
    """Predictions are one number a row for regression, and a row of probabilities otherwise."""
    if predictions.ndim == 1:
        return Regressed(truth, predictions)
    predicted = predicted_classes(predictions, threshold)
    return Classified(truth, predicted, predictions.shape[1], predictions, beta)


@dataclass(frozen=True)
class OutOfFold:
    """Predictions for rows that the model had not seen, joined fold after fold."""

    pooled: Outcome
    fold_of_row: Array
    threshold: float

    @cached_property
    def _folds(self) -> list[Outcome]:
        return [
            self.pooled.subset(self.fold_of_row == fold) for fold in np.unique(self.fold_of_row)
        ]

    def value(self, metric: Metric) -> float:
        """The mean over the folds or, if some fold leaves it undefined, over the pooled rows."""
        try:
            return float(np.mean([metric(fold) for fold in self._folds]))
        except UndefinedError:
            return metric(self.pooled)


@dataclass(frozen=True)
class Objective:
    metric: Metric
    rule: ThresholdRule
    beta: float

    @classmethod
    def from_params(cls, params: ObjectiveParams, classes: int | None) -> "Objective":
        """`classes` is 0 for regression, and None while the task is not yet known."""
        allowed = {
            **(metrics_for(Classified) if classes != 0 else {}),
            **(metrics_for(Regressed) if not classes else {}),
        }
        usual = {0: "rmse", 2: "roc_auc"}.get(classes or 0, "log_loss")
        name = usual if params.metric == "auto" else params.metric
        if name not in allowed:
            task = {None: "known", 0: "regression"}.get(classes, "classification")
            advice = choices(name, ["auto", *allowed])
            raise bad_param("objective.metric", f"{name!r} is not a {task} metric. {advice}")
        try:
            rule = ThresholdRule.parse(params.threshold)
        except ValueError as error:
            raise bad_param("objective.threshold", str(error)) from None
        if classes not in (None, 2) and rule != ThresholdRule():
            raise bad_param("objective.threshold", "it needs a two-class target. Set it to 0.5.")
        return cls(allowed[name], rule, params.beta)

    def out_of_fold(self, truths: Sequence[Array], predictions: Sequence[Array]) -> OutOfFold:
        truth, joined = np.concatenate(truths), np.concatenate(predictions)
        threshold = self.rule.number
        if self.rule.name:
            threshold = self.rule.choose(truth, joined[:, 1], self.beta)
        fold_of_row = np.repeat(np.arange(len(truths)), [len(one) for one in truths])
        return OutOfFold(outcome_of(truth, joined, threshold, self.beta), fold_of_row, threshold)
