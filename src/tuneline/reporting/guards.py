"""The metrics that the check protects, beside the objective."""

from collections.abc import Iterator

from tuneline import layout
from tuneline.errors import TunelineError, choices
from tuneline.metrics.outcomes import Classified, Regressed
from tuneline.metrics.table import metrics_for
from tuneline.metrics.thresholds import ThresholdRule
from tuneline.params import CostParams, ObjectiveParams, checking
from tuneline.reporting.runs import Run

# The metric that each threshold rule makes as good as it can.
RULE_METRICS = {
    "f_beta": "f_beta",
    "kappa": "kappa",
    "youden": "balanced_accuracy",
    "cost": "cost",
    "recall": "specificity",
    "specificity": "recall",
    "precision": "recall",
}


def _rule(objective: ObjectiveParams) -> ThresholdRule:
    with checking("objective.threshold"):
        return ThresholdRule.parse(objective.threshold)


def _cost(run: Run, model: str, costs: CostParams) -> float:
    """What a row costs under these costs, which need not be the run's own."""
    scores = run.test_scores.get(model, {})
    fp, fn, tp, tn = (scores.get(name, 0) for name in ("fp", "fn", "tp", "tn"))
    return float(costs.false_positive * fp + costs.false_negative * fn) / (fp + fn + tp + tn or 1)


def _asks_for_trade(base: Run, head: Run, model: str) -> bool:
    old, new = base.section("objective").objective, head.section("objective").objective
    rule = _rule(new)
    if rule.name and rule != _rule(old):
        return True
    if rule.name == "f_beta" and old.beta != new.beta:
        return True
    if old.costs == new.costs:
        return False
    return rule.name == "cost" or _cost(head, model, new.costs) <= _cost(base, model, new.costs)


def decision_metrics(base: Run, head: Run, model: str) -> Iterator[str]:
    """What the base's decisions were good at, unless the head asks for something else."""
    if base.uncertainty.question.task == "regression" or _asks_for_trade(base, head, model):
        return
    old, new = base.section("objective").objective, head.section("objective").objective
    rule = _rule(old)
    if rule.name is None:
        yield "cost" if CostParams() != old.costs == new.costs else "balanced_accuracy"
        return
    yield RULE_METRICS[rule.name]
    if rule.name in ("recall", "specificity", "precision"):
        held = head.uncertainty.estimates.get(model, {}).get(rule.name)
        # Down to its floor, the rate that the rule holds is the rule's to spend.
        if held is None or held.value < rule.number:
            yield rule.name


def named_guards(base: Run, head: Run) -> list[str]:
    """The base's count too, so that a change cannot pass by removing one."""
    is_regression = head.uncertainty.question.task == "regression"
    known = [*metrics_for(Regressed if is_regression else Classified), head.uncertainty.objective]
    for name in head.review.guard:
        if name not in known:
            raise TunelineError(
                f"In {head.revision.name}, {layout.PARAMS}: review.guard: {name!r} is not a metric "
                f"of this task. {choices(name, dict.fromkeys(known))}"
            )
    return list(dict.fromkeys([*base.review.guard, *head.review.guard]))
