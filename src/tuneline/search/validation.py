"""Cross-validating and fitting fixed hyperparameters: what train, tune and evaluate share."""

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from tuneline.arrays import Arrays
from tuneline.data.dataset import TrainingRows
from tuneline.errors import TunelineError
from tuneline.machine import usable_cores
from tuneline.metrics.objective import Objective, OutOfFold
from tuneline.models.family import Family
from tuneline.models.space import Hyperparameters
from tuneline.search.fits import Fit, failure, validation_rows
from tuneline.search.workers import Workers

# Beyond this many validated rows, another fold adds time and next to no precision.
ENOUGH_ROWS = 20_000
# Rows outside the largest class, which are what a rare class's scores rest on.
ENOUGH_RARE_ROWS = 200


def folds_to_use(rows: TrainingRows, enough: int = ENOUGH_ROWS) -> list[int]:
    """Last fold first: under a time split it is the most like the future."""
    sizes = np.bincount(rows.folds[rows.folds >= 0])
    count = int(np.searchsorted(np.cumsum(sizes[::-1]), enough)) + 1
    if rows.schema.classes:
        is_rare = (rows.target != np.bincount(rows.target).argmax()) & (rows.folds >= 0)
        rare = np.bincount(rows.folds[is_rare], minlength=len(sizes))
        count = max(count, int(np.searchsorted(np.cumsum(rare[::-1]), ENOUGH_RARE_ROWS)) + 1)
    return list(range(len(sizes)))[::-1][:count]


class Training:
    """A model being fitted on all the training rows and, if needed, on the folds."""

    def __init__(
        self,
        workers: Workers,
        family: Family,
        values: Hyperparameters,
        seed: int,
        objective: Objective,
        validate: bool = False,
        alone: bool = True,
    ) -> None:
        self._workers, self._family, self._objective = workers, family, objective
        self._folds = folds_to_use(workers.rows) if validate or objective.rule.name else []
        threads = usable_cores() if alone and not self._folds else 1
        self._whole = workers.submit(Fit(family, values, seed), threads)
        self._parts = [workers.submit(Fit(family, values, seed, fold)) for fold in self._folds]

    def _results(self, futures: Sequence[Future[Arrays]]) -> list[Arrays]:
        results = list(map(self._workers.result, futures))
        for reason in filter(None, map(failure, results)):
            raise TunelineError(
                f"Fitting {self._family.name} failed: {reason}. Check its hyperparameters."
            )
        return results

    def out_of_fold(self) -> OutOfFold:
        rows = self._workers.rows
        truths = [rows.target[validation_rows(rows, fold)] for fold in self._folds]
        predictions = [result["predictions"][-1] for result in self._results(self._parts)]
        return self._objective.out_of_fold(truths, predictions)

    def threshold(self) -> float:
        return (
            self.out_of_fold().threshold
            if self._objective.rule.name
            else self._objective.rule.number
        )

    def state(self) -> Arrays:
        return self._results([self._whole])[0]
