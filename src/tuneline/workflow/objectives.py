"""From the `objective` params and the training rows to an Objective."""

from tuneline import user_code
from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.errors import choices, counted, listed
from tuneline.metrics.objective import Classification, Objective, Regression, Terms
from tuneline.metrics.outcomes import Classified, Regressed
from tuneline.metrics.table import METRICS, metrics_for
from tuneline.metrics.thresholds import ThresholdRule
from tuneline.params import ObjectiveParams, bad_param, checking
from tuneline.workflow.own_objective import Function, with_own_metric

NEVER_NEGATIVE = ("rmsle", "poisson")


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
        return with_own_metric(objective, params.metric, function, rows)
