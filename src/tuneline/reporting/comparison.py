"""What changed between two runs, and whether it is real."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from tuneline import layout
from tuneline.metrics.jackknife import Change, change
from tuneline.params import TrainParams, TuneParams
from tuneline.reporting.changes import ParamChange, param_changes
from tuneline.reporting.runs import Run

WORDS = {"positive": "positive class", "weight": "weight column", "code": "metric's code"}


@dataclass(frozen=True)
class Mismatch:
    what: str
    base: object
    head: object


def _at(params: Any, *path: str) -> Any:
    for key in path:
        params = params.get(key) if isinstance(params, dict) else None
    return params


@dataclass(frozen=True)
class Comparison:
    base: Run
    head: Run

    @property
    def metric(self) -> str:
        """The base's, so that a change cannot pass by switching the objective."""
        return self.base.uncertainty.objective

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """Why the runs cannot be compared."""
        base, head = self.base.uncertainty, self.head.uncertainty
        asked = [
            asdict(run.question) | {term: getattr(run.terms, term) for term in base.metric.terms}
            for run in (base, head)
        ]
        return [
            Mismatch(WORDS.get(what, what), old, asked[1][what])
            for what, old in asked[0].items()
            if str(old).casefold() != str(asked[1][what]).casefold()
        ]

    def _means_the_same(self, name: str) -> bool:
        base, head = self.base.uncertainty, self.head.uncertainty
        return name in base.metrics and all(
            getattr(base.terms, term) == getattr(head.terms, term)
            for term in base.metrics[name].terms
        )

    @cached_property
    def changes(self) -> dict[str, dict[str, Change]]:
        """By model, then by metric, for the metrics that both runs define alike."""
        base, head = self.base.uncertainty, self.head.uncertainty
        paired = base.origin.periods == head.origin.periods
        return {
            model: {
                name: change(old, head.estimates[model][name], base.metrics[name], paired)
                for name, old in base.estimates.get(model, {}).items()
                if self._means_the_same(name) and name in head.estimates.get(model, {})
            }
            for model in ([] if self.mismatches else layout.MODELS)
        }

    @property
    def params(self) -> list[ParamChange]:
        return list(param_changes(self.base.params, self.head.params))

    def is_idle(self, param: ParamChange) -> bool:
        """The param belongs to a family that the head does not use."""
        main = _at(self.head.params, "train", "model") or TrainParams().model
        members = _at(self.head.params, "train", "blend", str(main))
        members = members if isinstance(members, list) else []
        blended = [_at(one, "model") for one in members]
        trained = [main] + [
            _at(one, "model") for one in members if _at(one, "hyperparameters") is None
        ]
        tuned = _at(self.head.params, "tune", "models") or TuneParams().models
        tuned = tuned if isinstance(tuned, list) else [tuned]
        match param.path:
            case ("train", "blend", family):
                return bool(family != main)
            case ("train", family, _, *_):
                return family not in trained
            case ("tune", "space", family, *_):
                return family not in tuned
            case ("custom", family, *_):
                return family not in trained + tuned + blended
        return False

    @property
    def data_note(self) -> str:
        base, head = self.base.uncertainty.origin, self.head.uncertainty.origin
        data = "The data is the same" if base.table == head.table else "The data changed"
        if base.table != head.table:
            data += f" ({base.rows:,} to {head.rows:,} rows)" * (base.rows != head.rows)
            moved = any(old != new for old, new in zip(base.openings, head.openings, strict=False))
            if moved and base.key is None and base.periods is None:
                return (
                    f"{data}. Rows were deleted, sorted or relabelled, which redraws the split: "
                    "set data.id to keep each row on its side."
                )
        if base.periods != head.periods:
            return f"{data}. The test periods differ, so the runs are compared unpaired."
        if base.test_rows == head.test_rows:
            return f"{data}. The {self.head.uncertainty.test_rows:,} test rows are the same."
        counts = f"{self.base.uncertainty.test_rows:,} to {self.head.uncertainty.test_rows:,}"
        return f"{data}. The test rows changed ({counts} rows)."

    def regressions(self, tolerance: float) -> Iterator[str]:
        if self.mismatches:
            yield "the runs are not comparable"
        for model, changes in self.changes.items():
            found = changes.get(self.metric)
            before = self.base.uncertainty.estimates.get(model, {}).get(self.metric)
            if before and found is None:
                yield f"{model} {self.metric} is no longer defined"
            elif before and before.replicates and found and found.low is None:
                yield f"the head has too few test rows to check {model} {self.metric}"
            elif found and found.low is not None and found.high is not None:
                losses = map(self.base.uncertainty.metric.loss, (found.low, found.high))
                if min(losses) > tolerance:
                    yield f"{model} {self.metric} is worse" + f" by over {tolerance:g}" * (
                        tolerance > 0
                    )
