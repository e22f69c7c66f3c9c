"""Every metric, with its direction and range."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tuneline.arrays import Array
from tuneline.metrics import labels, probabilities, regression
from tuneline.metrics.outcomes import Classified, Outcome, Regressed, UndefinedError

HIGHER, LOWER = 1, -1


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Callable[[Any], float | Array]
    scores: type[Outcome]
    direction: int
    low: float = 0.0
    high: float = 1.0
    undefined_when: str = "all rows and predictions are of one class"
    # The settings that are part of its meaning. Values under different ones do not compare.
    terms: tuple[str, ...] = ()
    # It suits only some targets, so its absence needs no word unless it is the objective.
    is_special: bool = False
    ignores_threshold: bool = False

    def __call__(self, outcome: Outcome) -> float:
        value = float(self.formula(outcome))
        if not math.isfinite(value):
            raise UndefinedError(self.undefined_when)
        return value

    def loss(self, value: float) -> float:
        """Turn a value so that lower is better, or turn it back."""
        return -self.direction * value


def _of_labels(name: str, formula: Callable[[Array], Array], **details: Any) -> Metric:
    return Metric(name, lambda outcome: formula(outcome.confusion), Classified, HIGHER, **details)


def _of_probabilities(
    name: str, formula: Callable[[Classified], float], direction: int, high: float = 1.0
) -> Metric:
    return Metric(name, formula, Classified, direction, high=high, ignores_threshold=True)


def _of_errors(name: str, formula: Callable[[Regressed], float], **details: Any) -> Metric:
    return Metric(name, formula, Regressed, LOWER, 0, math.inf, "the errors overflow", **details)


METRICS = {
    metric.name: metric
    for metric in (
        _of_labels("accuracy", labels.accuracy),
        _of_labels("balanced_accuracy", labels.balanced_accuracy),
        _of_labels("precision", labels.precision, undefined_when="no row is predicted positive"),
        _of_labels("recall", labels.recall, undefined_when="no row is positive"),
        _of_labels("specificity", labels.specificity, undefined_when="no row is negative"),
        _of_labels("f1", labels.f_beta),
        Metric(
            "f_beta",
            lambda one: labels.f_beta(one.confusion, one.beta),
            Classified,
            HIGHER,
            terms=("beta",),
        ),
        _of_labels("kappa", labels.kappa, low=-1),
        _of_probabilities("roc_auc", probabilities.roc_auc, HIGHER),
        _of_probabilities("average_precision", probabilities.average_precision, HIGHER),
        _of_probabilities("log_loss", probabilities.log_loss, LOWER, high=math.inf),
        _of_probabilities("brier", probabilities.brier, LOWER, high=2),
        Metric(
            "cost",
            lambda one: labels.cost(one.confusion, one.costs),
            Classified,
            LOWER,
            high=math.inf,
            undefined_when="it needs two classes",
            terms=("costs",),
            is_special=True,
        ),
        _of_errors("mae", regression.mae),
        _of_errors("mse", regression.mse),
        _of_errors("rmse", regression.rmse),
        Metric("r2", regression.r2, Regressed, HIGHER, -math.inf, 1, "the errors overflow"),
        _of_errors("rmsle", regression.rmsle, is_special=True),
        _of_errors("poisson", regression.poisson, is_special=True),
        _of_errors("pinball", regression.pinball, terms=("quantile",)),
    )
}


def metrics_for(kind: type[Outcome]) -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if metric.scores is kind}


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]
    undefined: dict[str, str]


def score(outcome: Outcome, metrics: Mapping[str, Metric] | None = None) -> Scores:
    """Every metric that is defined on the outcome, and the reason for each that is not."""
    scores = Scores({}, {})
    for name, metric in (metrics or metrics_for(type(outcome))).items():
        try:
            scores.values[name] = metric(outcome)
        except UndefinedError as reason:
            if not metric.is_special:
                scores.undefined[name] = str(reason)
    return scores


def binary_counts(outcome: Outcome) -> dict[str, float]:
    """Numbers of rows or, with weights, sums of them."""
    if not isinstance(outcome, Classified) or outcome.classes != 2:
        return {}
    (tn, fp), (fn, tp) = outcome.confusion.tolist()
    return {"tp": tp, "fp": fp, "tn": tn, "fn": fn}
