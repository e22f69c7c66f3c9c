"""From the `objective` params and the training rows to an Objective."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tuneline import user_code
from tuneline.arrays import Array, rows_of, spread
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import shuffled
from tuneline.data.leaks.quick_model import SAMPLE_ROWS, QuickModel, folds_by
from tuneline.data.leaks.texts import with_texts_as_labels
from tuneline.errors import choices, counted, listed
from tuneline.metrics.objective import Classification, Objective, Regression, Terms
from tuneline.metrics.outcomes import Classified, Regressed
from tuneline.metrics.own_metric import own_metric
from tuneline.metrics.table import METRICS, metrics_for
from tuneline.metrics.thresholds import ThresholdRule
from tuneline.params import ObjectiveParams, bad_param, checking

NEVER_NEGATIVE = ("rmsle", "poisson")
# Enough to learn which way the user's own metric runs.
PROBED_ROWS = 20_000
# Enough to tell a quantile of 0.95 from one of 0.98.
ALIKE_ROWS = 50
Function = Callable[..., Any]


def _is_own(name: str) -> bool:
    return "." in name


def _check_name(name: str, allowed: list[str], task: str) -> None:
    if name in METRICS and name not in allowed:
        other = "regression" if task == "classification" else "classification"
        raise bad_param(
            "objective.metric",
            f"{name!r} is not a {task} metric. If the target is for {other}, set "
            f"data.task: {other}. Or else choose from {listed(['auto', *allowed], len(METRICS))}.",
        )
    if name not in ["auto", *allowed] and not _is_own(name):
        advice = f"{choices(name, ['auto', *allowed])} Or name a function in estimators/."
        raise bad_param("objective.metric", f"{name!r} is not a {task} metric. {advice}")


def _rule(params: ObjectiveParams) -> ThresholdRule:
    with checking("objective.threshold"):
        return ThresholdRule.parse(params.threshold)


def check_objective(params: ObjectiveParams) -> None:
    """All that can be checked before the task is known."""
    _check_name(params.metric, list(METRICS), "known")
    _rule(params)
    if not params.costs.false_positive and not params.costs.false_negative:
        raise bad_param("objective.costs", "with both at 0, every model is as good. Raise one.")


def scores_numbers(params: ObjectiveParams) -> bool:
    return params.metric in metrics_for(Regressed)


def _probes(truth: Array, classes: int) -> tuple[Array, Array]:
    """Predictions that are nearly right, and the same ones for other rows."""
    good = 0.98 * truth + 0.02 * truth.mean()
    if classes:
        good = np.full((len(truth), classes), 0.02 / classes)
        good[np.arange(len(truth)), truth] += 0.98
    return good, np.random.default_rng(0).permutation(good)


def _alike_rows(rows: Dataset) -> list[Array]:
    """Sets of rows that a quick model predicts alike, so that what varies within one is noise."""
    rows = with_texts_as_labels(rows)
    sample = shuffled(np.arange(len(rows.target)), SAMPLE_ROWS)
    ranks = np.unique(rows.target, return_inverse=True)[1]
    model = QuickModel(rows, (ranks / len(ranks))[:, None], sample)
    order = np.argsort(model.predict(folds_by(sample))[:, 0], kind="stable")
    return np.array_split(sample[order], max(1, len(sample) // ALIKE_ROWS))


def _with_own_metric(usual: Objective, path: str, function: Function, rows: Dataset) -> Objective:
    name = path.replace(":", ".").rpartition(".")[2]
    if name in [*METRICS, "tp", "fp", "tn", "fn"]:
        name = f"own_{name}"
    sample = spread(len(rows.target), PROBED_ROWS)
    truth, weights = rows.target[sample], rows_of(rows.weights, sample)
    good, poor = (usual.outcome(truth, one, weights) for one in _probes(truth, usual.loss.classes))
    terms = replace(usual.terms, code=user_code.function_digest(path))
    objective = replace(usual, metric=own_metric(function, name, good, poor), terms=terms)
    if isinstance(objective, Regression):
        return objective.suited_to(rows.target, rows.weights, _alike_rows(rows))
    return objective


def _usual(name: str, params: ObjectiveParams, rows: Dataset) -> Objective:
    classes, rule = len(rows.schema.classes), _rule(params)
    costs = params.costs.false_positive, params.costs.false_negative
    terms = Terms(params.beta, params.quantile, costs)
    if classes != 2 and rule != ThresholdRule():
        raise bad_param("objective.threshold", "it needs a two-class target. Set it to 0.5.")
    if classes != 2 and costs != Terms().costs:
        raise bad_param("objective.costs", "they need a two-class target. Set both to 1.")
    if classes:
        _check_name(name, list(metrics_for(Classified)), "classification")
        if name == "cost" and classes != 2:
            raise bad_param("objective.metric", "cost needs a two-class target. Choose another.")
        usual = "roc_auc" if classes == 2 else "log_loss"
        return Classification.of(METRICS.get(name, METRICS[usual]), classes, rule, terms)
    _check_name(name, list(metrics_for(Regressed)), "regression")
    return Regression.of(METRICS.get(name, METRICS["rmse"]), terms)


def check_target(objective: Objective, target: Array) -> None:
    if objective.metric.name in NEVER_NEGATIVE and (negative := int((target < 0).sum())):
        raise bad_param(
            "objective.metric",
            f"{objective.metric.name} needs a target that is never negative, and it is in "
            f"{counted(negative, 'row')}, down to {target.min():g}. Mend those, or use mae.",
        )


def objective_for(
    params: ObjectiveParams, rows: Dataset, function: Function | None = None
) -> Objective:
    """`function` stands in for the one that a dotted `metric` names."""
    objective = _usual(params.metric, params, rows)
    check_target(objective, rows.target)
    if not _is_own(params.metric):
        return objective
    with checking("objective.metric"):
        function = function or user_code.imported_function(params.metric)
        return _with_own_metric(objective, params.metric, function, rows)
