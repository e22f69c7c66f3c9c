"""The check: every reason that a change should not be merged as it is."""

from collections.abc import Iterator
from dataclasses import dataclass

from tuneline import layout
from tuneline.metrics.jackknife import CONFIDENCE, STRICT_CONFIDENCE, Change
from tuneline.reporting.changes import UNSET
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.guards import decision_metrics, named_guards
from tuneline.reporting.runs import Run

# These params, and all below them, change neither model.
SCORING_ONLY = (("split",), ("review",), ("evaluate",), ("refit",), ("data", "segments"))
# These come with a new split, or with the same table in a new place.
PART_OF_THE_SPLIT = (("data", "id"), ("data", "path"))


@dataclass(frozen=True)
class Loss:
    model: str
    metric: str
    change: Change


@dataclass(frozen=True)
class Failure:
    reason: str
    loss: Loss | None = None


@dataclass(frozen=True)
class Check:
    # What `review.accept` can excuse, and the reason that it gives, if it does.
    findings: list[Failure]
    accepted: str | None
    stale: list[Failure]

    @property
    def failures(self) -> list[Failure]:
        return ([] if self.accepted else self.findings) + self.stale


def other_changes(comparison: Comparison) -> list[str]:
    """What changed that could hide behind a new split."""
    base, head = comparison.base, comparison.head
    neutral = SCORING_ONLY + PART_OF_THE_SPLIT
    found = [
        one.key
        for one in comparison.params
        if not any(one.path[: len(path)] == path for path in neutral)
        and not comparison.is_idle(one)
        # A key that is listed with no value changes nothing.
        and any(value is not UNSET and value not in (None, []) for value in (one.base, one.head))
    ]
    code = [layout.ESTIMATORS.as_posix(), layout.VERSION.as_posix()]
    committed, other = (base, head) if base.revision.commit else (head, base)
    if commit := committed.revision.commit:
        found += [path for path in code if not other.revision.same_as(commit, [path])]
    is_by_param = any("." in one for one in comparison.split_changes)
    if is_by_param and base.uncertainty.origin.table != head.uncertainty.origin.table:
        found.append("the data")
    return found


def _guarded(
    comparison: Comparison, model: str, name: str, confidence: float, tolerance: float
) -> Iterator[Failure]:
    base = comparison.base.uncertainty
    before, found = base.estimates.get(model, {}).get(name), comparison.overall[model].get(name)
    if before is None or name not in base.metrics:
        return
    # The tolerance is in the objective's units. Another metric may lose the same share of itself.
    allowed, objective = tolerance, base.estimates[model].get(base.objective)
    if objective and objective.value:
        allowed *= abs(before.value / objective.value)
    if not comparison.means_the_same(name):
        yield Failure(f"{name} has another meaning in the head")
    elif found is None:
        yield Failure(f"{model} {name} is no longer defined")
    elif before.replicates and found.low is None:
        yield Failure(f"the head has too few test rows to check {model} {name}")
    elif found.is_surely_worse(base.metrics[name], confidence, allowed):
        beyond = f" by over {allowed:.3g}" if allowed else ""
        yield Failure(f"{model} {name} is worse{beyond}", Loss(model, name, found))


def _findings(comparison: Comparison, tolerance: float) -> Iterator[Failure]:
    base, head = comparison.base, comparison.head
    named = dict.fromkeys([comparison.metric, *named_guards(base, head)], CONFIDENCE)
    if comparison.mismatches:
        yield Failure("the runs are not comparable")
        return
    for model in comparison.overall:
        decisions = [one for one in decision_metrics(base, head, model) if one not in named]
        for name, confidence in (named | dict.fromkeys(decisions, STRICT_CONFIDENCE)).items():
            yield from _guarded(comparison, model, name, confidence, tolerance)
    if comparison.split_changes and other_changes(comparison):
        what = "test periods differ" if comparison.periods_differ else "split changed"
        yield Failure(f"the {what} beside another change: change the split by itself")


def _new_reason(base: Run, head: Run) -> str | None:
    old, new = (" ".join((run.review.accept or "").split()) for run in (base, head))
    return new if new != old and new.lower() not in ("", "false") else None


def check(head: Run, comparison: Comparison | None, tolerance: float = 0.0) -> Check:
    """With no comparison the base has no metrics, and only a stale head fails."""
    runs = {"base": comparison.base, "head": head} if comparison else {"head": head}
    stale = [Failure(f"the {side}'s metrics are stale") for side, run in runs.items() if run.stale]
    if comparison is None:
        return Check([], None, stale)
    findings = list(dict.fromkeys(_findings(comparison, tolerance)))
    return Check(findings, _new_reason(comparison.base, head) if findings else None, stale)
