"""Averaging the winner with trials whose errors differ from its own.

On a small table the best of many trials is partly the luckiest, and a mean of a few good ones
beats it. This is greedy ensemble selection (Caruana and others, 2004) on out-of-fold predictions.
"""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.execution.jobs import watched_loss
from tuneline.families.space import nearest
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import UndefinedError
from tuneline.model.blend_spec import BlendSpec, MemberSpec
from tuneline.search.racing import Trial
from tuneline.search.repeats import REMEMBERING, recalled, remembering_share
from tuneline.search.search import Search

# Of a search of `USUAL_TRIALS`. A longer one has more to choose from, and may take more.
USUAL_MEMBERS, USUAL_TRIALS = 5, 16
# Past this much work in a fit, a blend gains less and its time counts for more, so it shrinks.
CHEAP_FIT = 150_000
VOTES_PER_MEMBER = 2
# A further member must lower the loss by this share.
PRICE_OF_A_MEMBER = 0.001
Shares = dict[Trial, float]


@dataclass(frozen=True)
class Blend:
    spec: BlendSpec
    # The objective's cross-validated value, which is optimistic.
    score: float


def usual_members(rows: Dataset, trials: int) -> int:
    """Whether it is 1 depends on the table alone, so a longer search begins with the shorter."""
    count = len(rows.target)
    work = count * math.sqrt(rows.cells / count) * max(1, len(rows.schema.classes) - 1)
    members = int(USUAL_MEMBERS * math.sqrt(min(1, CHEAP_FIT / work)))
    return round(members * max(1, trials / USUAL_TRIALS) ** (1 / 3)) if members > 1 else 1


def _loss(objective: Objective, winner: Trial, mean: Array) -> float:
    pooled = winner.standing.out_of_fold.pooled
    if objective.terms.code:
        # No training loss is known to follow the user's own metric, so ask the metric.
        with suppress(UndefinedError):
            outcome = objective.outcome(pooled.truth, mean, pooled.weights)
            return objective.metric.loss(objective.metric(outcome))
        return math.inf
    return watched_loss(objective.loss, pooled.truth, pooled.weights, winner.values)(mean)


def voted(objective: Objective, winner: Trial, trials: Sequence[Trial], most: int) -> Shares:
    """Each vote goes to the trial that then gives the best mean. The best count is kept."""

    def cost(votes: Counter[Trial], mean: Array) -> float:
        loss = _loss(objective, winner, mean)
        return loss + abs(loss) * PRICE_OF_A_MEMBER * len(votes)

    votes, total = Counter([winner]), winner.standing.predictions
    best = cost(votes, total), votes
    for count in range(2, VOTES_PER_MEMBER * most + 1):
        options = list(votes) if len(votes) == most else [winner, *trials]
        costs = [
            cost(votes + Counter([one]), (total + one.standing.predictions) / count)
            for one in options
        ]
        chosen = options[int(np.argmin(costs))]
        votes, total = votes + Counter([chosen]), total + chosen.standing.predictions
        if min(costs) < best[0]:
            best = min(costs), votes
    return {trial: count / best[1].total() for trial, count in best[1].items()}


def _mean(shares: Shares) -> Array:
    return np.asarray(sum(share * one.standing.predictions for one, share in shares.items()))


def _score(shares: Shares, objective: Objective) -> float:
    out_of_fold = next(iter(shares)).standing.out_of_fold
    pooled, folds = out_of_fold.pooled, out_of_fold.fold_of_row
    try:
        blended = objective.out_of_fold(pooled.truth, _mean(shares), pooled.weights, folds)
        return blended.value(objective.metric)
    except UndefinedError:
        return objective.metric.loss(math.inf)


def _with_memory(search: Search, winner: Trial, shares: Shares, of_copies: Array) -> Shares:
    forest = search.aside("forest", REMEMBERING)
    if forest.state != "complete":
        return shares
    share = remembering_share(
        partial(_loss, search.objective, winner),
        _mean(shares),
        forest.standing.predictions,
        of_copies[search.validated.positions],
    )
    if not share:
        return shares
    return {one: own * (1 - share) for one, own in shares.items()} | {forest: share}


def _member(search: Search, trial: Trial, share: float) -> MemberSpec:
    values = search.final_values(trial)
    # The other members calm the noise too, so a forest or network needs only its share of copies.
    if name := trial.family.averaged:
        allowed = search.contenders[trial.family.name].dimensions[name]
        values[name] = nearest(allowed, math.ceil(values[name] * share))
    return MemberSpec(trial.family.name, values, round(share, 3))


def blend(search: Search, winner: Trial, most: int) -> Blend:
    """The winner with up to `most` - 1 other trials, or alone if they do not help the objective."""
    others = [
        trial
        for trial in search.remembered
        if trial is not winner and (trial.family.joins_others or trial.family is winner.family)
    ]
    objective, loss = search.objective, search.objective.metric.loss
    of_copies = recalled(search.rows) if most > 1 and "forest" in search.contenders else None
    # One place is kept for the forest that remembers copies.
    shares = voted(objective, winner, others, most if of_copies is None else most - 1)
    if loss(_score(shares, objective)) >= winner.loss:
        shares = {winner: 1.0}
    if of_copies is not None:
        shares = _with_memory(search, winner, shares, of_copies)
    for trial in shares:
        search.pass_on(trial)
    main, *rest = (_member(search, trial, share) for trial, share in shares.items())
    return Blend(
        BlendSpec.of(main.family, main.values, rest, search.seed), _score(shares, objective)
    )
