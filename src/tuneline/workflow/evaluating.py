"""Scoring fitted models, their refits and the baseline on the test rows."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import HeldOutRows
from tuneline.evaluation.curves import Records, plot_data, plot_label
from tuneline.evaluation.importance import permutation_importance
from tuneline.execution.workers import Workers
from tuneline.families.family import Families
from tuneline.io.files import rounded
from tuneline.metrics.jackknife import Estimate, estimates
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import Outcome, UndefinedError
from tuneline.metrics.thresholds import Threshold
from tuneline.model.model import Model
from tuneline.workflow.fitting import BlendJobs

# Far apart, so that runs with neighbouring seeds share no refit.
SEED_STEP = 1_000_003


@dataclass(frozen=True)
class Evaluation:
    """Each is by model. The outcomes and estimates also hold the `baseline`."""

    outcomes: dict[str, Outcome]
    estimates: dict[str, dict[str, Estimate]]
    # By plot. Each record names its model.
    plots: dict[str, Records]


def _start_refits(
    workers: Workers, families: Families, model: Model, objective: Objective, count: int
) -> list[BlendJobs]:
    if not any(families[member.family].depends_on_seed for member in model.spec.members):
        return []
    seeds = [(model.spec.seed + SEED_STEP * (number + 1)) % 2**31 for number in range(count)]
    specs = [replace(model.spec, seed=seed) for seed in seeds]
    validate = bool(objective.rule.name)
    return [BlendJobs(workers, families, one, objective, validate, alone=False) for one in specs]


@dataclass(frozen=True)
class Scorer:
    test: HeldOutRows
    objective: Objective

    def scored(self, outputs: Array, threshold: Threshold) -> Outcome:
        return self.objective.outcome(self.test.target, outputs, self.test.weights, threshold)

    def outcome(self, model: Model) -> Outcome:
        return self.scored(model.outputs(self.test.features), model.threshold)

    def importance(self, model: Model) -> Records:
        objective, test = self.objective, self.test

        def loss(features: Array, rows: Array) -> float:
            outputs, weights = model.outputs(features), rows_of(test.weights, rows)
            outcome = objective.outcome(test.target[rows], outputs, weights, model.threshold)
            return objective.metric.loss(objective.metric(outcome))

        rises = {}
        with suppress(UndefinedError):
            rises = permutation_importance(model.schema, test.features, loss)
        return [
            {"column": plot_label(column), "importance": rounded(rise, 4)}
            for column, rise in rises.items()
        ]

    def plots(self, model: Model, outcome: Outcome) -> dict[str, Records]:
        drawn = plot_data(
            outcome, self.test.classes, model.binary_threshold, self.objective.uses_costs
        )
        return drawn | {"importance": self.importance(model)}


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
    running = {
        name: _start_refits(workers, families, model, objective, refits)
        for name, model in models.items()
    }
    outcomes = {name: scorer.outcome(model) for name, model in models.items()}
    plots: dict[str, Records] = {}
    for name, model in models.items():
        for plot, records in scorer.plots(model, outcomes[name]).items():
            plots.setdefault(plot, []).extend({"model": name, **record} for record in records)

    constant, threshold = objective.baseline(rows.target, rows.weights)
    outcomes["baseline"] = scorer.scored(np.repeat([constant], len(test.target), axis=0), threshold)
    found = {}
    for name, outcome in outcomes.items():
        again = [
            scorer.outcome(jobs.fitted(models[name].adjustments).model.trusting(trusted))
            for jobs in running.get(name, [])
        ]
        found[name] = estimates(outcome, test.buckets, again, objective.metrics)
    return Evaluation(outcomes, found, plots)
