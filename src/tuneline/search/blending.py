"""Averaging the winner with trials whose errors differ from its own.

On a small table the best of many trials is partly the luckiest, and a mean of a few good ones
beats it. This is greedy ensemble selection (Caruana and others, 2004) on out-of-fold predictions.
"""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.execution.jobs import watched_loss
from tuneline.families.space import nearest
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import UndefinedError
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.search.racing import Standing, Trial
from tuneline.search.search import Search

USUAL_MEMBERS = 4
# On a larger table a blend gains little, and multiplies the time to fit and to predict.
MOST_ROWS, MOST_CELLS = 50_000, 1_000_000
VOTES_PER_MEMBER = 2
# A further member must lower the loss by this share.
PRICE_OF_A_MEMBER = 0.001
# The share at which a trial is tried beside the winner, on the folds that it has.
TRIAL_SHARE = 0.4


@dataclass(frozen=True)
class Blend:
    spec: BlendSpec
    # The objective's cross-validated value, which is optimistic.
    score: float


def _usual_members(rows: Dataset) -> int:
    is_large = len(rows.target) > MOST_ROWS or rows.cells > MOST_CELLS
    return 1 if is_large else USUAL_MEMBERS


def _mean(standings: Sequence[Standing], shares: Sequence[float]) -> Array:
    return np.average([one.predictions for one in standings], axis=0, weights=shares)


def _loss(
    objective: Objective, winner: Trial, standings: Sequence[Standing], shares: Sequence[float]
) -> float:
    pooled, mean = standings[0].out_of_fold.pooled, _mean(standings, shares)
    if objective.terms.code:
        # No training loss is known to follow the user's own metric, so ask the metric.
        with suppress(UndefinedError):
            outcome = objective.outcome(pooled.truth, mean, pooled.weights)
            return objective.metric.loss(objective.metric(outcome))
        return math.inf
    return watched_loss(objective.loss, pooled.truth, pooled.weights, winner.values)(mean)


def _shortlist(
    objective: Objective, winner: Trial, trials: Sequence[Trial], size: int
) -> list[Trial]:
    """The trials that help the winner most on the first rung where both have a score."""
    rung, own = next((place, one) for place, one in enumerate(winner.standings) if one)
    losses = {
        trial: _loss(objective, winner, [own, other], [1 - TRIAL_SHARE, TRIAL_SHARE])
        for trial in trials
        if (other := next(iter(trial.standings[rung:]), None))
    }
    return sorted(losses, key=losses.__getitem__)[:size]


def _votes(
    objective: Objective, winner: Trial, trials: Sequence[Trial], most: int
) -> Counter[Trial]:
    """Each vote goes to the trial that then gives the best mean. The best count is kept."""

    def cost(votes: Counter[Trial]) -> float:
        loss = _loss(objective, winner, [one.standing for one in votes], list(votes.values()))
        return loss + abs(loss) * PRICE_OF_A_MEMBER * len(votes)

    counts = [Counter([winner])]
    for _ in range(VOTES_PER_MEMBER * most - 1):
        options = [counts[-1] + Counter([trial]) for trial in [winner, *trials]]
        counts.append(min((votes for votes in options if len(votes) <= most), key=cost))
    return min(counts, key=cost)


def _score(votes: Counter[Trial], objective: Objective) -> float:
    out_of_fold = next(iter(votes)).standing.out_of_fold
    pooled, mean = out_of_fold.pooled, _mean([one.standing for one in votes], list(votes.values()))
    blended = objective.out_of_fold(pooled.truth, mean, pooled.weights, out_of_fold.fold_of_row)
    return blended.value(objective.metric)


def _member(search: Search, trial: Trial, share: float) -> MemberSpec:
    values = search.final_values(trial)
    # The other members calm the noise too, so a forest or network needs only its share of copies.
    if name := trial.family.averaged:
        allowed = search.contenders[trial.family.name].dimensions[name]
        values[name] = nearest(allowed, math.ceil(values[name] * share))
    return MemberSpec(trial.family.name, values, round(share, 3))


def blend(search: Search, winner: Trial, most: int | None) -> Blend:
    """The winner with up to `most` - 1 other trials, or alone if they do not help the objective."""
    most = most or _usual_members(search.rows)
    others = [
        trial
        for trial in search.remembered
        if trial is not winner and (trial.family.joins_others or trial.family is winner.family)
    ]
    shortlist = search.finished(
        _shortlist(search.objective, winner, others, most) if most > 1 else []
    )
    whole = [trial for trial in others if trial.state == "complete"]
    votes = _votes(search.objective, winner, list(dict.fromkeys(shortlist + whole)), most)
    loss = search.objective.metric.loss
    try:
        score = _score(votes, search.objective)
    except UndefinedError:
        score = loss(math.inf)
    if loss(score) >= winner.loss:
        votes, score = Counter([winner]), loss(winner.loss)
    main, *rest = (_member(search, trial, count / votes.total()) for trial, count in votes.items())
    return Blend(BlendSpec.of(main.family, main.values, rest, search.seed), score)
