"""Cross-validating and fitting fixed hyperparameters: what train, tune and evaluate share."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from tuneline.arrays import Arrays
from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.fits import Fit, failure, validation_rows
from tuneline.execution.workers import Workers
from tuneline.families.recipe import Families, Recipe, joined
from tuneline.metrics.objective import Objective, OutOfFold

# Beyond this many validated rows, another fold adds time and next to no precision.
ENOUGH_ROWS = 20_000
# Rows outside the largest class, which are what a rare class's scores rest on.
ENOUGH_RARE_ROWS = 200
# Members of one family must not make the same random draws.
MEMBER_SEED_STEP = 10_007


def folds_to_use(rows: Dataset, enough: int = ENOUGH_ROWS) -> list[int]:
    """Last fold first: under a time split it is the most like the future."""
    sizes = np.bincount(rows.fold_ids[rows.fold_ids >= 0])
    count = int(np.searchsorted(np.cumsum(sizes[::-1]), enough)) + 1
    if rows.schema.classes:
        is_rare = (rows.target != np.bincount(rows.target).argmax()) & (rows.fold_ids >= 0)
        rare = np.bincount(rows.fold_ids[is_rare], minlength=len(sizes))
        count = max(count, int(np.searchsorted(np.cumsum(rare[::-1]), ENOUGH_RARE_ROWS)) + 1)
    return list(range(len(sizes)))[::-1][:count]


def _fits(families: Families, recipe: Recipe) -> Iterator[Fit]:
    for place, member in enumerate(recipe.members):
        family = families[member.family]
        seed = (recipe.seed + place * MEMBER_SEED_STEP) % 2**31
        yield Fit(family, member.values, seed if family.depends_on_seed else 0)


class Training:
    """A recipe being fitted on all the training rows and, if needed, on the folds."""

    def __init__(
        self,
        workers: Workers,
        families: Families,
        recipe: Recipe,
        objective: Objective,
        validate: bool = False,
        alone: bool = True,
    ) -> None:
        self._workers, self.recipe, self._objective = workers, recipe, objective
        self._folds = folds_to_use(workers.rows) if validate or objective.rule.name else []
        cores = usable_cores() if alone and not self._folds else 1
        fits = list(_fits(families, recipe))
        self._whole = [workers.submit(fit, max(1, cores // len(fits))) for fit in fits]
        self._parts = [
            [workers.submit(replace(fit, fold=fold)) for fit in fits] for fold in self._folds
        ]

    def _results(self, futures: Sequence[Future[Arrays]]) -> Iterator[Arrays]:
        for member, future in zip(self.recipe.members, futures, strict=True):
            result = self._workers.result(future)
            if reason := failure(result):
                raise TunelineError(
                    f"Fitting {member.family} failed: {reason}. Check its hyperparameters."
                )
            yield result

    def out_of_fold(self) -> OutOfFold:
        rows = self._workers.rows
        truths = [rows.target[validation_rows(rows, fold)] for fold in self._folds]
        predictions = [
            self.recipe.mean(result["predictions"][-1] for result in self._results(futures))
            for futures in self._parts
        ]
        return self._objective.out_of_fold(truths, predictions)

    def threshold(self) -> float:
        return (
            self.out_of_fold().threshold
            if self._objective.rule.name
            else self._objective.rule.number
        )

    def state(self) -> Arrays:
        return joined(self._results(self._whole))
