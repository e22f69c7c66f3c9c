"""Scoring fitted models, their refits and the baseline on the test rows."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import HeldOutRows
from tuneline.evaluation.curves import Records, plot_data, plot_label
from tuneline.evaluation.dependence import dependence_records
from tuneline.evaluation.importance import permutation_importance
from tuneline.evaluation.segments import Segment, scored_segments, segment_metrics, segment_records
from tuneline.evaluation.validated import validated_estimates
from tuneline.execution.folds import Validated, folds_to_use
from tuneline.execution.workers import Workers
from tuneline.families.family import Families
from tuneline.io.files import rounded
from tuneline.metrics.jackknife import Estimate, Luck, estimates
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import Outcome, UndefinedError
from tuneline.metrics.thresholds import Threshold
from tuneline.model.model import Model, threads_for
from tuneline.workflow.fitting import BlendJobs
from tuneline.workflow.retraining import Retraining


@dataclass(frozen=True)
class Evaluation:
    """Each is by model. The outcomes and estimates also hold the `baseline`."""

    outcomes: dict[str, Outcome]
    estimates: dict[str, dict[str, Estimate]]
    # By plot. Each record names its model.
    plots: dict[str, Records]
    segments: list[Segment]
    # The trained model's, on the cross-validated rows.
    validated: dict[str, Estimate]
    validated_rows: int


@dataclass(frozen=True)
class _Measured:
    outcome: Outcome
    luck: list[Luck]
    estimates: dict[str, Estimate]
    plots: dict[str, Records]


@dataclass(frozen=True)
class Scorer:
    test: HeldOutRows
    objective: Objective

    def scored(self, outputs: Array, threshold: Threshold) -> Outcome:
        return self.objective.outcome(self.test.target, outputs, self.test.weights, threshold)

    def reasons(self, model: Model) -> dict[str, Records]:
        objective, test = self.objective, self.test

        def loss(features: Array, rows: Array) -> float:
            outputs, weights = model.outputs(features), rows_of(test.weights, rows)
            outcome = objective.outcome(test.target[rows], outputs, weights, model.threshold)
            return objective.metric.loss(objective.metric(outcome))

        rises = {}
        with suppress(UndefinedError):
            rises = permutation_importance(model.schema, test.features, loss)
        importance = [
            {"column": plot_label(column), "importance": rounded(rise, 4)}
            for column, rise in rises.items()
        ]
        return {"importance": importance, "dependence": dependence_records(model, test, rises)}

    def plots(self, model: Model, outcome: Outcome) -> dict[str, Records]:
        drawn = plot_data(
            outcome, self.test.classes, model.binary_threshold, self.objective.uses_costs
        )
        return drawn | self.reasons(model)


def _measured(
    scorer: Scorer, model: Model, retraining: Retraining, trusted: list[str]
) -> _Measured:
    # Each text is scored once, however often its row is predicted.
    test = replace(scorer.test, features=model.member_features(scorer.test.features))
    own = [member(test.features, threads_for(test.features)) for member in model.members]
    outcome = scorer.scored(model.blended(own), model.threshold)
    drawn = replace(scorer, test=test).plots(model.after_texts(), outcome)
    luck = retraining.luck(test.features, own, scorer.scored, trusted)
    found = estimates(outcome, test.buckets, luck, scorer.objective.metrics)
    return _Measured(outcome, luck, found, drawn)


def evaluate(
    workers: Workers,
    families: Families,
    models: Mapping[str, Model],
    test: HeldOutRows,
    objective: Objective,
    refits: int,
    trusted: Iterable[str] = (),
) -> Evaluation:
    """`refits` under other seeds measure the noise of retraining."""
    scorer, rows, trusted = Scorer(test, objective), workers.rows, list(trusted)
    # After `adopt` the two models are one, and are measured once.
    is_adopted = models["trained"].spec == models["tuned"].spec
    distinct = {"trained": models["trained"]} if is_adopted else models
    retrainings = {
        name: Retraining(workers, families, model, objective, refits)
        for name, model in distinct.items()
    }
    trained = models["trained"]
    # `train` has left these fits in the cache.
    folds = BlendJobs(workers, families, trained.spec, objective, validate=True, whole=False)
    measured = {
        name: _measured(scorer, model, retrainings[name], trusted)
        for name, model in distinct.items()
    }
    measured.setdefault("tuned", measured["trained"])

    outcomes = {name: one.outcome for name, one in measured.items()}
    by_model = {name: one.estimates for name, one in measured.items()}
    segments = list(
        scored_segments(
            test.segmentations,
            outcomes,
            test.buckets,
            segment_metrics(objective.metrics, objective.metric.name),
            {name: one.luck for name, one in measured.items()},
        )
    )
    plots = {"segments": segment_records(segments, objective.metric)}
    for name, one in measured.items():
        for plot, records in one.plots.items():
            plots.setdefault(plot, []).extend({"model": name, **record} for record in records)

    constant, threshold = objective.baseline(rows.target, rows.weights)
    outcomes["baseline"] = scorer.scored(np.repeat([constant], len(test.target), axis=0), threshold)
    by_model["baseline"] = estimates(outcomes["baseline"], test.buckets, (), objective.metrics)

    held = Validated.of(rows, folds_to_use(rows))
    outputs = trained.blended(folds.out_of_fold_by_member())
    out_of_fold = held.scored(objective, outputs, trained.threshold)
    buckets = test.training_buckets[held.positions]
    validated = validated_estimates(
        out_of_fold, buckets, objective, by_model["trained"], len(test.target)
    )
    return Evaluation(outcomes, by_model, plots, segments, validated, len(buckets))
