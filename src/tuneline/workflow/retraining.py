"""Refits under other seeds, which show how much of a score is the luck of one fit."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.execution.workers import Workers
from tuneline.families.family import Families
from tuneline.metrics.jackknife import Refits
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import Outcome
from tuneline.metrics.thresholds import Threshold
from tuneline.model.model import Model
from tuneline.workflow.fitting import BlendJobs

# Far apart, so that runs with neighbouring seeds share no refit.
SEED_STEP = 1_000_003
# Rows times classes. Beyond this, four refits would take about as long as the search.
COSTLY_FIT = 200_000
COSTLY_FIT_COUNTS_AS = 4


def _rounds(rows: Dataset, seeded_members: int, refits: int) -> int:
    """Each member's refit is a measurement of its own, so a blend needs fewer rounds."""
    if not seeded_members:
        return 0
    is_costly = len(rows.target) * max(1, len(rows.schema.classes) - 1) > COSTLY_FIT
    return math.ceil(refits / max(seeded_members, COSTLY_FIT_COUNTS_AS if is_costly else 1))


class Retraining:
    """The refits start at once, and run while the caller does other work."""

    def __init__(
        self, workers: Workers, families: Families, model: Model, objective: Objective, refits: int
    ) -> None:
        self._model, spec, self._has_rule = model, model.spec, bool(objective.rule.name)
        self._seeded = [
            place for place, one in enumerate(spec.members) if families[one.family].depends_on_seed
        ]
        self._jobs = []
        for number in range(_rounds(workers.rows, len(self._seeded), refits)):
            reseeded = replace(spec, seed=(spec.seed + SEED_STEP * (number + 1)) % 2**31)
            self._jobs.append(
                BlendJobs(workers, families, reseeded, objective, self._has_rule, alone=False)
            )

    def outcomes(
        self,
        features: Array,
        own: Sequence[Array],
        scored: Callable[[Array, Threshold], Outcome],
        trusted: Iterable[str],
    ) -> Refits:
        """One member at a time is swapped for its refit. `own` are the members' own outputs."""
        model = self._model
        again = [jobs.fitted(model.adjustments).model.trusting(trusted) for jobs in self._jobs]

        def swapped(place: int, refit: Model) -> Outcome:
            outputs = [*own[:place], refit.members[place](features), *own[place + 1 :]]
            return scored(model.blended(outputs), model.threshold)

        sources = [[swapped(place, refit) for refit in again] for place in self._seeded]
        if self._has_rule:
            sources.append([scored(model.blended(own), refit.threshold) for refit in again])
        return sources
