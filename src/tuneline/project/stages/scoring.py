"""Scoring saved models, their refits and the baseline on the test rows."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array
from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset, HeldOutRows
from tuneline.evaluation.importance import permutation_importance
from tuneline.execution.validation import Training
from tuneline.execution.workers import Workers
from tuneline.families.family import Predict
from tuneline.families.recipe import Families, Recipe, restored
from tuneline.metrics.objective import Objective, outcome_of
from tuneline.metrics.outcomes import Outcome, UndefinedError
from tuneline.metrics.thresholds import DEFAULT_THRESHOLD
from tuneline.params import typed

# Far apart, so that runs with neighbouring seeds share no refit.
SEED_STEP = 1_000_003


def start_refits(
    workers: Workers, families: Families, recipe: Recipe, objective: Objective, count: int
) -> list[Training]:
    if not any(families[member.family].depends_on_seed for member in recipe.members):
        return []
    members = [
        replace(one, values=families[one.family].defaults | typed(one.values))
        for one in recipe.members
    ]
    seeds = [(recipe.seed + SEED_STEP * (number + 1)) % 2**31 for number in range(count)]
    return [
        Training(workers, families, Recipe(members, seed), objective, alone=False) for seed in seeds
    ]


@dataclass(frozen=True)
class Scorer:
    training: Dataset
    test: HeldOutRows
    objective: Objective

    def _outcome(self, truth: Array, outputs: Array, threshold: float) -> Outcome:
        if outputs.ndim == 2:
            # A class that only test rows have is given no chance.
            outputs = np.pad(outputs, [(0, 0), (0, len(self.test.classes) - outputs.shape[1])])
        return outcome_of(truth, outputs, threshold, self.objective.beta)

    def outcome(self, fitted: Predict, threshold: float) -> Outcome:
        return self._outcome(self.test.target, fitted(self.test.features), threshold)

    def refitted(self, families: Families, refit: Training) -> Outcome:
        fitted = restored(refit.recipe, families, refit.state(), usable_cores())
        return self.outcome(fitted, refit.threshold())

    def baseline(self) -> Outcome:
        """No skill: the training rows' mean, or their class shares and commonest class."""
        target = self.training.target
        usual = np.bincount(target) / len(target) if self.test.classes else target.mean()
        outputs = np.repeat([usual], len(self.test.target), axis=0)
        return self._outcome(self.test.target, outputs, DEFAULT_THRESHOLD)

    def importance(self, fitted: Predict, threshold: float) -> dict[str, float]:
        metric, test = self.objective.metric, self.test

        def loss(features: Array, truth: Array) -> float:
            return metric.loss(metric(self._outcome(truth, fitted(features), threshold)))

        with suppress(UndefinedError):
            return permutation_importance(self.training.schema, test.features, test.target, loss)
        return {}
