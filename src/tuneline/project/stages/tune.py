"""Search for hyperparameters on the same folds as train, and refit the best blend."""

import json
from typing import Any

from tuneline import layout
from tuneline.arrays import spread
from tuneline.console import number, print_table, progress, say
from tuneline.data.dataset import Dataset, load_rows
from tuneline.errors import counted
from tuneline.families.space import Hyperparameters
from tuneline.io import files
from tuneline.metrics.table import Metric
from tuneline.project.stages.inputs import project_workers, read_settings
from tuneline.project.stages.results import cross_validated_scores, write_model
from tuneline.search.search import Search
from tuneline.workflow.tuning import searched_families, trial_records, tune

MOST_PLOTTED_TRIALS = 300


def run() -> None:
    settings = read_settings()
    rows = load_rows(layout.TRAINING_ROWS, Dataset)
    objective = settings.objective(rows)

    with (
        project_workers(rows, searched_families(settings)) as workers,
        progress(settings.params.tune.trials) as update,
    ):
        tuned = tune(workers, settings, objective, update)

    metric, spec = objective.metric, tuned.fitted.model.spec
    files.write_json(
        layout.TUNE_METRICS,
        {
            "model": spec.main.family,
            "hyperparameters": spec.main.values,
            **write_model(layout.MODELS["tuned"], tuned.fitted),
            "optimistic_cv": cross_validated_scores(tuned.winner.standing.out_of_fold, objective),
            "optimistic_blend_cv": {metric.name: files.rounded(tuned.score)},
            "blend": spec.blend,
        },
    )
    files.write_plot(layout.SEARCH_PLOT, _plotted(tuned.search))
    for note in tuned.notes:
        say(note)
    say(f"{counted(workers.fitted, 'new fit')}, and {workers.reused:,} from the cache.")
    _print_best(tuned.search, metric)
    print(f"The tuned model is {spec}: {metric.name} {number(tuned.score)} (optimistic)")


def _plotted(search: Search) -> list[dict[str, Any]]:
    """Every trial, or of a long search an even sample, with each family's new bests."""
    kept = set(spread(len(search.trials), MOST_PLOTTED_TRIALS).tolist())
    family_best: dict[str, float] = {}
    for place, trial in enumerate(search.trials):
        if trial.loss < family_best.get(trial.family.name, float("inf")):
            family_best[trial.family.name] = trial.loss
            kept.add(place)
    return [record for place, record in enumerate(trial_records(search)) if place in kept]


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
            score = number(metric.loss(best.loss))
            if best.state == "dropped":
                score += " (dropped early)"
            result = [score, _listing(search.final_values(best))]
        table.append([contender.family.name, str(contender.tries), *result])
    print_table(table)
