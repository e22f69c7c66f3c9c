"""What changed between two runs, and whether it is real."""

from dataclasses import dataclass
from functools import cached_property

from tuneline import layout
from tuneline.evaluation.segments import Segment
from tuneline.evaluation.uncertainty_file import Estimates
from tuneline.metrics.jackknife import Change, change, combined, confidence_for
from tuneline.params import TrainParams, TuneParams
from tuneline.reporting.adoption import is_adopted
from tuneline.reporting.changes import ParamChange, param_changes, value_at
from tuneline.reporting.comparability import Mismatch, mismatches, split_changes
from tuneline.reporting.runs import Run

# By model, then by metric.
Changes = dict[str, dict[str, Change]]


@dataclass(frozen=True)
class WorseSegment:
    segment: Segment
    model: str
    change: Change


@dataclass(frozen=True)
class ColumnChanges:
    added: dict[str, str]
    removed: dict[str, str]
    # The old kind and the new one.
    changed_kind: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Comparison:
    base: Run
    head: Run
    # The file of new rows that both runs were scored on, in place of their own test rows.
    on: str | None = None

    @property
    def metric(self) -> str:
        """The base's, so that a change cannot pass by switching the objective."""
        return self.base.uncertainty.objective

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """Why the runs cannot be compared."""
        return list(mismatches(self.base, self.head))

    @cached_property
    def split_changes(self) -> list[str]:
        """What moved rows between the test rows and the training rows, apart from new rows."""
        return [] if self.on else list(split_changes(self.base, self.head))

    @property
    def periods_differ(self) -> bool:
        base, head = self.base.uncertainty.origin, self.head.uncertainty.origin
        return not self.on and base.periods != head.periods

    def means_the_same(self, name: str) -> bool:
        base, head = self.base.uncertainty, self.head.uncertainty
        return name in base.metrics and all(
            getattr(base.terms, term) == getattr(head.terms, term)
            for term in base.metrics[name].terms
        )

    def _changes(self, base: Estimates, head: Estimates) -> Changes:
        """Of the metrics that both runs define alike."""
        metrics, paired = self.base.uncertainty.metrics, not self.periods_differ
        return {
            model: {
                name: change(old, head[model][name], metrics[name], paired)
                for name, old in base.get(model, {}).items()
                if self.means_the_same(name) and name in head.get(model, {})
            }
            for model in ([] if self.mismatches else layout.MODELS)
        }

    @cached_property
    def changes(self) -> Changes:
        """On the test rows."""
        return self._changes(self.base.uncertainty.estimates, self.head.uncertainty.estimates)

    @cached_property
    def why_no_folds(self) -> str | None:
        """Why the cross-validated rows give the trained model no verdict, if they give none."""
        runs = self.base, self.head
        if not all(run.uncertainty.validated_rows for run in runs):
            return "an earlier tuneline did not store them"
        if self.split_changes or len({run.section("split").split.folds for run in runs}) > 1:
            return "the folds differ"
        if any(is_adopted(run, runs) for run in runs):
            return "an adopted model was chosen on them"
        return None

    @cached_property
    def validated(self) -> dict[str, Change]:
        """The trained model's changes on the cross-validated rows, by metric."""
        if self.on or self.why_no_folds:
            return {}
        found = self._changes(self.base.uncertainty.validated, self.head.uncertainty.validated)
        return found.get("trained", {})

    @cached_property
    def overall(self) -> Changes:
        """On all the rows that may judge each model. The headline and the check go by these."""
        found = {model: dict(changes) for model, changes in self.changes.items()}
        sides = self.base.uncertainty, self.head.uncertainty
        tested = sum(one.test_rows for one in sides)
        share = tested / (tested + sum(one.validated_rows for one in sides))
        for name, validated in self.validated.items():
            if name in found["trained"]:
                metric = self.base.uncertainty.metrics[name]
                found["trained"][name] = combined(found["trained"][name], validated, share, metric)
        return found

    @cached_property
    def worse_segments(self) -> list[WorseSegment]:
        """Those whose objective is really worse, allowing for how many were looked at."""
        before = {(one.column, one.name): one for one in self.base.uncertainty.segments}
        looks = [
            WorseSegment(segment, model, changes[self.metric])
            for segment in self.head.uncertainty.segments
            if (old := before.get((segment.column, segment.name))) and not self.periods_differ
            for model, changes in self._changes(old.estimates, segment.estimates).items()
            if self.metric in changes and changes[self.metric].standard_error
        ]
        confidence, metric = confidence_for(len(looks)), self.base.uncertainty.metric
        return [one for one in looks if one.change.is_surely_worse(metric, confidence)]

    @property
    def columns(self) -> ColumnChanges:
        """Of the columns that the models use. Releases before 0.3.0 did not record them."""
        base, head = self.base.uncertainty.columns, self.head.uncertainty.columns
        if not (base and head):
            return ColumnChanges({}, {}, {})
        return ColumnChanges(
            {name: kind for name, kind in head.items() if name not in base},
            {name: kind for name, kind in base.items() if name not in head},
            {name: (one, head[name]) for name, one in base.items() if head.get(name, one) != one},
        )

    @property
    def params(self) -> list[ParamChange]:
        return list(param_changes(self.base.params, self.head.params))

    def is_idle(self, param: ParamChange) -> bool:
        """The param belongs to a family that the head does not use."""
        main = value_at(self.head.params, "train", "model") or TrainParams().model
        members = value_at(self.head.params, "train", "blend", str(main))
        members = members if isinstance(members, list) else []
        blended = [value_at(one, "model") for one in members]
        trained = [main] + [
            value_at(one, "model") for one in members if value_at(one, "hyperparameters") is None
        ]
        tuned = value_at(self.head.params, "tune", "models") or TuneParams().models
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
