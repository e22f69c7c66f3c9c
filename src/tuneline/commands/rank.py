"""`tuneline rank`: DVC's experiments, best first. The test rows have no say in it."""

import json
import math
from dataclasses import asdict, dataclass

from tuneline.console import number, print_table, say
from tuneline.errors import TunelineError, counted
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.revisions import experiments, resolve
from tuneline.reporting.runs import Run, read_run

MOST_PARAMS = 6
LONGEST_VALUE = 40


@dataclass(frozen=True)
class Ranked:
    name: str
    commit: str | None
    trained: float | None
    tuned: float | None
    # Those that differ from the baseline's.
    params: dict[str, object]
    # What keeps its score from being compared with the baseline's.
    differs_in: list[str]


def _ranked(baseline: Run, run: Run) -> Ranked:
    comparison, split = Comparison(baseline, run), run.section("split").split
    differs_in = [one.what for one in comparison.mismatches] + comparison.split_changes
    trained, tuned = (run.cross_validated(one, comparison.metric) for one in ("trained", "tuned"))
    if split.time:
        # The search scores the latest folds only, which may be easier or harder than the rest.
        tuned = None
        if split.folds != baseline.section("split").split.folds:
            differs_in.append("split.folds")
    params = {one.key: one.head for one in comparison.params}
    return Ranked(run.revision.name, run.revision.commit, trained, tuned, params, differs_in)


def _described(one: Ranked) -> str:
    pairs = [f"{key}={json.dumps(value)[:LONGEST_VALUE]}" for key, value in one.params.items()]
    text = " ".join(pairs[:MOST_PARAMS]).replace('"', "")
    if len(pairs) > MOST_PARAMS:
        text += f" and {len(pairs) - MOST_PARAMS} more"
    return f"{text} (not comparable: {', '.join(one.differs_in)})" if one.differs_in else text


def _print(ranked: list[Ranked], metric: str) -> None:
    columns = {
        f"trained {metric}": [one.trained for one in ranked],
        "tuned (optimistic)": [one.tuned for one in ranked],
    }
    shown = [
        [title, *("" if score is None else number(score) for score in scores)]
        for title, scores in columns.items()
        if any(score is not None for score in scores)
    ]
    names = ["experiment", *(one.name for one in ranked)]
    described = ["params that differ", *map(_described, ranked)]
    print_table(list(zip(names, *shown, described, strict=True)))
    say(
        "The scores are cross-validated, and the best of many is flattered. "
        "`tuneline compare HEAD NAME` says whether its gain is real."
    )


def rank_experiments(as_json: bool, of_all_commits: bool) -> None:
    head, found = resolve("HEAD"), list(experiments())
    wanted = [one for start, one in found if of_all_commits or start == head.commit]
    runs = [run for run in map(read_run, wanted) if run]
    if elsewhere := len(found) - len(wanted):
        say(f"Add --all-commits for the {counted(elsewhere, 'experiment')} of other commits.")
    if len(runs) < len(wanted):
        say(f"Left out {counted(len(wanted) - len(runs), 'experiment')} with no metrics.")
    if not runs:
        say("HEAD has no experiments. Make one with `dvc exp run -S train.model=boosting`.")
    committed = read_run(head)
    baseline = committed or next(iter(runs), None)
    if baseline is None:
        raise TunelineError("There is nothing to rank. Run `dvc repro`, and commit metrics/.")
    metric = baseline.uncertainty.metric

    def order(one: Ranked) -> tuple[bool, float, float]:
        scores = (one.trained, one.tuned)
        trained, tuned = (math.inf if score is None else metric.loss(score) for score in scores)
        return bool(one.differs_in), trained, tuned

    ranked = sorted((_ranked(baseline, run) for run in runs), key=order)
    own = [_ranked(baseline, baseline)] if committed else []
    if as_json:
        listed = {"experiments": list(map(asdict, ranked)), "head": asdict(own[0]) if own else None}
        print(json.dumps({"metric": metric.name, **listed}, indent=2))
    else:
        _print(sorted(own + ranked, key=order), metric.name)
