"""Search for hyperparameters on the same folds as train, and refit the best blend."""

import json
from typing import Any

from tuneline import layout
from tuneline.arrays import spread
from tuneline.console import number, print_table, progress, say
from tuneline.data.dataset import Dataset, load_rows
from tuneline.errors import counted
from tuneline.execution.validation import Training
from tuneline.execution.workers import Workers
from tuneline.families.space import Hyperparameters
from tuneline.io import files
from tuneline.metrics.table import Metric
from tuneline.project.stages.results import cross_validated_scores, described, save_model
from tuneline.project.stages.settings import Settings, read_settings
from tuneline.search.blending import blend
from tuneline.search.proposals import Contender
from tuneline.search.racing import Trial
from tuneline.search.search import Search

MOST_PLOTTED_TRIALS = 300


def run() -> None:
    settings = read_settings()
    params = settings.params
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    objective = settings.objective(len(rows.schema.classes))
    metric, families = objective.metric, map(settings.families.__getitem__, params.tune.models)

    with Workers(rows, families) as workers:
        search = search_for(settings, workers)
        with progress(params.tune.trials) as update:
            winner = search.run(
                params.tune.trials,
                params.tune.in_flight,
                lambda trial: update(trial.number, _status(search.leader, metric)),
            )
        blended = blend(search, winner, params.tune.blend)
        recipe = blended.recipe
        training = Training(workers, settings.families, recipe, objective)
        threshold = save_model(layout.MODELS["tuned"], training, rows, objective)

    files.write_json(
        layout.TUNE_METRICS,
        {
            "model": recipe.main.family,
            "hyperparameters": recipe.main.values,
            **threshold,
            "optimistic_cv": cross_validated_scores(winner.standing.out_of_fold),
            "optimistic_blend_cv": {metric.name: files.rounded(blended.score)},
            "blend": recipe.blend,
        },
    )
    files.write_plot(layout.SEARCH_PLOT, _trial_records(search.trials, metric))
    if failed := [trial for trial in search.trials if trial.state == "failed"]:
        first = f"The first, of {failed[0].family.name}: {failed[0].reason}"
        say(f"{counted(len(failed), 'trial')} failed. {first}")
    say(f"{counted(workers.fitted, 'new fit')}, and {workers.reused:,} from the cache.")
    _print_best(search, metric)
    score = f"{metric.name} {number(blended.score)} (optimistic)"
    print(f"The tuned model is {described(recipe)}: {score}")


def search_for(settings: Settings, workers: Workers) -> Search:
    params, rows = settings.params, workers.rows
    contenders = [
        Contender(
            family,
            settings.spaces[family.name],
            family.starts(len(rows.target), bool(rows.schema.classes)),
            params.tune.method,
            params.seed,
        )
        for family in map(settings.families.__getitem__, dict.fromkeys(params.tune.models))
    ]
    return Search(workers, contenders, settings.objective(len(rows.schema.classes)), params.seed)


def _status(leader: Trial | None, metric: Metric) -> str:
    if leader is None:
        return "no score yet"
    return f"best {metric.name} {number(metric.loss(leader.loss))} ({leader.family.name})"


def _trial_records(trials: list[Trial], metric: Metric) -> list[dict[str, Any]]:
    """Every trial, or of a long search an even sample, with each family's new bests."""
    records, best = [], float("inf")
    family_best: dict[str, float] = {}
    sampled = set(spread(len(trials), MOST_PLOTTED_TRIALS).tolist())
    for place, trial in enumerate(trials):
        name = trial.family.name
        if improves := trial.loss < family_best.get(name, float("inf")):
            family_best[name], best = trial.loss, min(best, trial.loss)
        if improves or place in sampled:
            losses = {"score": trial.loss, "best": best}
            records.append(
                {"trial": trial.number, "family": name, "state": trial.state, "metric": metric.name}
                | {
                    key: files.rounded(metric.loss(loss))
                    for key, loss in losses.items()
                    if loss < float("inf")
                }
                | ({"reason": trial.reason} if trial.reason else {})
                | {"hyperparameters": trial.values}
            )
    return records


def _listing(values: Hyperparameters) -> str:
    return " ".join(
        f"{name}={json.dumps(value).strip(chr(34))}"
        for name, value in values.items()
        if value is not None
    )


def _print_best(search: Search, metric: Metric) -> None:
    table = [["model", "trials", f"best {metric.name} (optimistic)", "hyperparameters, unblended"]]
    ranked = sorted(
        search.contenders.values(), key=lambda one: one.best.loss if one.best else float("inf")
    )
    for contender in ranked:
        result = ["failed" if contender.tries else "not tried", ""]
        if best := contender.best:
            score = number(metric.loss(best.loss)) + " (dropped early)" * (best.state == "dropped")
            result = [score, _listing(search.final_values(best))]
        table.append([contender.family.name, str(contender.tries), *result])
    print_table(table)
