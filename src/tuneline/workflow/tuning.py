"""Searching for hyperparameters, blending the best trials, and fitting the blend."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuneline.console import number
from tuneline.data.dataset import Dataset
from tuneline.errors import counted
from tuneline.execution.workers import Workers
from tuneline.families.family import Family
from tuneline.families.space import Choice, Dimension
from tuneline.io.files import rounded
from tuneline.metrics.objective import Objective
from tuneline.search.blending import blend, usual_members
from tuneline.search.proposals import Contender
from tuneline.search.racing import Trial
from tuneline.search.search import Search
from tuneline.workflow.fitting import FittedModel, fit
from tuneline.workflow.settings import Settings

# A normal target has 0, and an exponential one 2.
LEAST_SKEWNESS = 1.0


@dataclass(frozen=True)
class Tuned:
    fitted: FittedModel
    search: Search
    winner: Trial
    # The blend's cross-validated value of the objective, which is optimistic.
    score: float
    notes: list[str]


def _suits_log_scale(rows: Dataset, objective: Objective) -> bool:
    if objective.loss.on_log_scale() is None or rows.target.min() < 0:
        return False
    scaled = (rows.target - rows.target.mean()) / rows.target.std()
    return bool(np.mean(scaled**3) > LEAST_SKEWNESS)


def _space(
    family: Family, space: dict[str, Dimension], rows: Dataset, objective: Objective
) -> dict[str, Dimension]:
    """The default ranges are fitted to these rows. Those that the user changed stay."""
    suited = family.ranges_for(rows.cells, objective.loss.width)
    if any(space[name] != family.searched[name] for name in suited):
        suited = {}
    if space.get("log_scale") == Choice((False, True)) and not _suits_log_scale(rows, objective):
        suited["log_scale"] = Choice((False,))
    return space | suited


def searched_families(settings: Settings) -> list[Family]:
    return [settings.families[name] for name in dict.fromkeys(settings.params.tune.models)]


def _most_members(settings: Settings, rows: Dataset) -> int:
    return settings.params.tune.blend or usual_members(rows, settings.params.tune.trials)


def search_for(workers: Workers, settings: Settings, objective: Objective) -> Search:
    params, rows = settings.params, workers.rows
    contenders = [
        Contender(
            family,
            _space(family, settings.spaces[family.name], rows, objective),
            family.starts(bool(rows.schema.classes)),
            params.tune.method,
            params.seed,
        )
        for family in searched_families(settings)
        if family.can_fit(objective.loss)
    ]
    # No training loss is known to follow the user's own metric.
    for_blend = _most_members(settings, rows) > 1 and not objective.terms.code
    return Search(workers, contenders, objective, params.seed, for_blend)


def trial_records(search: Search) -> list[dict[str, Any]]:
    """Each trial with its score, and the best score so far."""
    metric, records, best = search.objective.metric, [], math.inf
    for trial in search.trials:
        best = min(best, trial.loss)
        record: dict[str, Any] = {"trial": trial.number, "family": trial.family.name}
        record |= {"state": trial.state, "metric": metric.name}
        for key, loss in {"score": trial.loss, "best": best}.items():
            if loss < math.inf:
                record[key] = rounded(metric.loss(loss))
        if trial.reason:
            record["reason"] = trial.reason
        records.append(record | {"hyperparameters": trial.values})
    return records


def _status(search: Search) -> str:
    leader, metric = search.leader, search.objective.metric
    if leader is None:
        return "no score yet"
    return f"best {metric.name} {number(metric.loss(leader.loss))} ({leader.family.name})"


def tune(
    workers: Workers,
    settings: Settings,
    objective: Objective,
    update: Callable[[int, str], None] = lambda done, status: None,
) -> Tuned:
    """`update` hears the number of finished trials, and a few words on the best."""
    params, search = settings.params.tune, search_for(workers, settings, objective)
    winner = search.run(
        params.trials, params.in_flight, lambda trial: update(trial.number, _status(search))
    )
    blended = blend(search, winner, _most_members(settings, workers.rows))
    notes = [
        f"{family.name} is left out of the search: it cannot be fitted for {objective.metric.name}."
        for family in searched_families(settings)
        if family.name not in search.contenders
    ]
    if failed := [trial for trial in search.trials if trial.state == "failed"]:
        first = f"The first, of {failed[0].family.name}: {failed[0].reason}"
        notes.append(f"{counted(len(failed), 'trial')} failed. {first}")
    fitted = fit(workers, settings.families, blended.spec, objective)
    return Tuned(fitted, search, winner, blended.score, notes)
