"""Fits under other seeds, which show how much of a score is the luck of one fit.

A draft with a tenth of the trees has ten times their variance. So a member's outputs are moved
only part of the way to each draft's, and then vary as those of whole refits would.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import Validated, folds_to_use
from tuneline.execution.workers import Workers
from tuneline.families.family import Families, Family
from tuneline.metrics.jackknife import Luck
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import Outcome
from tuneline.metrics.thresholds import Threshold
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.model.model import Member, Model
from tuneline.workflow.fitting import BlendJobs

# Far apart, so that runs with neighbouring seeds share no refit.
SEED_STEP = 1_000_003
# Rows times classes. Beyond this, four refits would take a good part of the search's time.
COSTLY_FIT = 200_000
COSTLY_FIT_COUNTS_AS = 4
# A forest's own trees are independent draws, so its parts stand in for refits at no cost.
PARTS = 8
# A member's own fit is a draw like any other, so drafts must be small to save time.
LARGEST_DRAFT = 0.5


def _draft(family: Family, member: MemberSpec, rows: Dataset) -> tuple[MemberSpec, float]:
    """What to refit, and the share that it has of the member's trees, rounds or networks."""
    values = family.defaults | member.values
    quick, size = family.quick_params(values, len(rows.target)), family.averaged or family.grown
    if size and quick[size] / values[size] <= LARGEST_DRAFT:
        return MemberSpec(member.family, quick), quick[size] / values[size]
    return MemberSpec(member.family, values), 1.0


@dataclass(frozen=True)
class _Draws:
    """Other draws of one member's luck."""

    place: int
    parts: list[Member]
    jobs: list[BlendJobs]
    draft_size: float


def _moved(own: Array, drawn: Iterable[Array], size: float) -> list[Array]:
    if size == 1:
        return [own, *drawn]
    return [own + math.sqrt(size) * (one - own) for one in drawn]


class Retraining:
    """The refits start at once, and run while the caller does other work."""

    def __init__(
        self, workers: Workers, families: Families, model: Model, objective: Objective, refits: int
    ) -> None:
        self._workers, self._families = workers, families
        self._model, self._objective, self._has_rule = model, objective, bool(objective.rule.name)
        rows, members = workers.rows, model.spec.members
        if len(rows.target) * max(1, len(rows.schema.classes) - 1) > COSTLY_FIT:
            refits = math.ceil(refits / COSTLY_FIT_COUNTS_AS)
        shares = {
            place: one.share
            for place, one in enumerate(members)
            if families[one.family].depends_on_seed
        }
        # Each member is a measurement of its own, and the largest stand for the rest.
        largest = sorted(shares, key=lambda place: -shares[place])[:refits]
        self._draws = [self._started(place, math.ceil(refits / len(largest))) for place in largest]
        measured = sum(shares[place] ** 2 for place in largest)
        self._weight = sum(one**2 for one in shares.values()) / measured if measured else 1.0
        self._folds = self._jobs(model.spec, whole=False) if self._draws else None

    def _jobs(self, spec: BlendSpec, whole: bool) -> BlendJobs:
        """Only a threshold rule needs the folds."""
        workers, objective, validate = self._workers, self._objective, self._has_rule
        return BlendJobs(workers, self._families, spec, objective, validate, False, whole)

    def _started(self, place: int, rounds: int) -> _Draws:
        member, spec = self._model.members[place], self._model.spec.members[place]
        parts = [replace(member, learner=one) for one in member.learner.parts(PARTS)]
        draft, size = _draft(self._families[spec.family], spec, self._workers.rows)
        first = self._model.spec.seed + place
        if size < 1:
            # The member's own fit is not one of the drafts, so a spread takes one more.
            rounds += 1
        seeds = [(first + SEED_STEP * (one + 1)) % 2**31 for one in range(rounds)]
        jobs = [self._jobs(BlendSpec([draft], seed), whole=not parts) for seed in seeds]
        return _Draws(place, parts, jobs, size)

    def _blends(self, own: Sequence[Array], place: int, drawn: Iterable[Array]) -> list[Array]:
        return [self._model.blended([*own[:place], one, *own[place + 1 :]]) for one in drawn]

    def _tested(
        self, draws: _Draws, features: Array, own: Array, trusted: list[str]
    ) -> list[Array]:
        if draws.parts:
            return _moved(own, (one(features) for one in draws.parts), 1 / PARTS)
        refits = (replace(self._model, members=one.members()) for one in draws.jobs)
        drawn = (one.trusting(trusted).members[0](features) for one in refits)
        return _moved(own, drawn, draws.draft_size)

    def _thresholds(self, draws: _Draws, own: Sequence[Array]) -> list[Threshold]:
        """What the rule would have chosen, given the members' own out-of-fold outputs."""
        validated = Validated.of(self._workers.rows, folds_to_use(self._workers.rows))
        drawn = (one.out_of_fold_by_member()[0] for one in draws.jobs)
        blends = self._blends(own, draws.place, _moved(own[draws.place], drawn, draws.draft_size))
        return [validated.scored(self._objective, one).threshold for one in blends]

    def luck(
        self,
        features: Array,
        own: Sequence[Array],
        scored: Callable[[Array, Threshold], Outcome],
        trusted: Iterable[str],
    ) -> list[Luck]:
        """One member at a time is drawn again. `own` are the members' own outputs."""
        model, trusted, sources = self._model, list(trusted), []
        for draws in self._draws:
            drawn = self._tested(draws, features, own[draws.place], trusted)
            blends = self._blends(own, draws.place, drawn)
            sources.append(Luck([scored(one, model.threshold) for one in blends], self._weight))
        if self._folds and self._has_rule:
            outputs, out_of_fold = model.blended(own), self._folds.out_of_fold_by_member()
            for draws in self._draws:
                chosen = self._thresholds(draws, out_of_fold)
                sources.append(Luck([scored(outputs, one) for one in chosen], self._weight))
        return sources
