"""Racing: a candidate climbs rung by rung, and is dropped once its rival is clearly ahead."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import (
    ENOUGH_TO_RANK,
    LARGEST_SAMPLE,
    Validated,
    folds_to_use,
    largest_sample,
)
from tuneline.execution.jobs import FitResult, watched_loss
from tuneline.execution.stopping import at_best_step
from tuneline.families.family import Family
from tuneline.families.space import Dimension, Hyperparameters
from tuneline.metrics.jackknife import jackknife_variance
from tuneline.metrics.objective import Objective
from tuneline.metrics.out_of_fold import OutOfFold
from tuneline.metrics.outcomes import UndefinedError

# Tables with more training rows than this race on samples first.
SAMPLE_ABOVE = 24_000
SAMPLE_GROWTH = 3
NOISE_SLICES = 8
# Dropped when behind by this many standard errors. A near tie is not worth more folds.
MARGIN = 0.5
# Another family must be far ahead, since a family's later trials may still catch up.
MARGIN_ACROSS_FAMILIES = 2.0


@dataclass(frozen=True)
class Rung:
    fold: int
    rows: int | None = None


def rungs_for(rows: Dataset) -> list[Rung]:
    """Fold after fold, or for a large table, growing samples for one fold."""
    folds = folds_to_use(rows, ENOUGH_TO_RANK)
    if len(rows.target) <= SAMPLE_ABOVE:
        return [Rung(fold) for fold in folds]
    first = Rung(folds[0], min(LARGEST_SAMPLE, len(rows.target)) // SAMPLE_GROWTH)
    return [first, *(Rung(fold, largest_sample(rows)) for fold in folds)]


@dataclass(frozen=True)
class Standing:
    """A candidate's result on the rungs up to one."""

    loss: float
    # The loss without each slice of the rows, which shows the noise of a comparison.
    replicates: Array
    steps: int
    settled: Hyperparameters
    out_of_fold: OutOfFold

    @property
    def predictions(self) -> Array:
        return self.out_of_fold.pooled.outputs


@dataclass(eq=False)
class Trial:
    number: int
    family: Family
    point: Array
    values: Hyperparameters
    rivals: "list[Trial]"
    beaten_by: "Trial | None" = None
    results: dict[int, FitResult] = field(default_factory=dict)
    # None stands for a rung at which the objective is still undefined.
    standings: list[Standing | None] = field(default_factory=list)
    submitted: int = 0
    state: str = "running"
    # For a dropped trial, its rival's full loss plus the gap at the time.
    loss: float = math.inf
    reason: str | None = None
    heard: bool = False

    @property
    def standing(self) -> Standing:
        standing = self.standings[-1]
        assert standing is not None
        return standing

    def gap_to(self, other: "Trial") -> tuple[float, float]:
        """How far behind this trial is at its last rung, and the standard error of that."""
        rung = len(self.standings) - 1
        own = self.standings[rung]
        theirs = other.standings[rung] if rung < len(other.standings) else None
        if own is None or theirs is None:
            return 0.0, math.inf
        variance = jackknife_variance(own.replicates - theirs.replicates)
        return own.loss - theirs.loss, math.inf if math.isnan(variance) else math.sqrt(variance)


class Judge:
    def __init__(self, rows: Dataset, objective: Objective) -> None:
        self.rungs = rungs_for(rows)
        self._objective = objective
        folds = [rung.fold for rung in self.rungs]
        self.validated = [
            Validated.of(rows, list(dict.fromkeys(folds[: rung + 1]))) for rung in range(len(folds))
        ]

    def standing(self, trial: Trial, rung: int, space: Mapping[str, Dimension]) -> Standing:
        """Raises UndefinedError. A larger sample of a fold replaces a smaller one."""
        latest = {self.rungs[one].fold: trial.results[one].curve for one in range(rung + 1)}
        steps, by_fold = at_best_step([curve for curve in latest.values() if curve])
        validated = self.validated[rung]
        loss = watched_loss(self._objective.loss, validated.truth, validated.weights, {})
        predictions, settled = trial.family.tune_after_fit(np.concatenate(by_fold), loss, space)
        out_of_fold = validated.scored(self._objective, predictions)
        metric, pooled = self._objective.metric, out_of_fold.pooled
        slices = np.arange(len(pooled.truth)) % NOISE_SLICES
        replicates = np.full(NOISE_SLICES, np.nan)
        if len(slices) >= NOISE_SLICES:
            with suppress(UndefinedError):
                replicates = np.array(
                    [metric(pooled.subset(slices != one)) for one in range(NOISE_SLICES)]
                )
        return Standing(
            metric.loss(out_of_fold.value(metric)), replicates, steps, settled, out_of_fold
        )

    @staticmethod
    def is_beaten(trial: Trial, rival: Trial) -> bool:
        gap, noise = trial.gap_to(rival)
        return gap > noise * (MARGIN if trial.family is rival.family else MARGIN_ACROSS_FAMILIES)
