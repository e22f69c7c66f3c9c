"""Optuna's tree-structured Parzen estimator."""

from collections.abc import Sequence

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from tuneline.arrays import Array
from tuneline.search.optimisers.optimiser import Optimiser

RANDOM_FIRST_TRIALS = 5


class Tpe(Optimiser):
    def __init__(self, options: Sequence[int], random: np.random.Generator) -> None:
        super().__init__(options, random)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_FIRST_TRIALS, seed=int(random.integers(2**31))
        )
        self._study = optuna.create_study(sampler=sampler)
        self._axes: dict[str, BaseDistribution] = {
            str(axis): CategoricalDistribution(range(count)) if count else FloatDistribution(0, 1)
            for axis, count in enumerate(options)
        }

    def ask(self) -> Array:
        trial = self._study.ask(self._axes)
        # `tell` adds the point that was really tried, so this record is set aside.
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        values = np.array([trial.params[axis] for axis in self._axes], np.float64)
        return np.where(self.options, (values + 0.5) / np.maximum(self.options, 1), values)

    def tell(self, point: Array, loss: float) -> None:
        values = {
            axis: min(int(position * count), int(count) - 1) if count else float(position)
            for axis, position, count in zip(self._axes, point, self.options, strict=True)
        }
        self._study.add_trial(
            optuna.trial.create_trial(params=values, distributions=self._axes, value=loss)
        )
