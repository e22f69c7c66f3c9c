"""What the report says of the search: the blend, each family's best, and each hyperparameter."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from tuneline.console import number
from tuneline.evaluation.curves import Records
from tuneline.reporting.charts import Chart, hyperparameter_chart
from tuneline.reporting.markdown import code, table
from tuneline.reporting.runs import Run

RATIO_FOR_LOG_SCALE = 8


def _scale(values: Sequence[Any]) -> str:
    if not all(type(value) in (int, float) for value in values):
        return "nominal"
    return "log" if 0 < RATIO_FOR_LOG_SCALE * min(values) < max(values) else "linear"


def _varied(trials: Records) -> Iterator[tuple[Chart, Records]]:
    for name in dict.fromkeys(name for trial in trials for name in trial["hyperparameters"]):
        values = [trial["hyperparameters"].get(name) for trial in trials]
        if len(set(map(repr, values))) < 2:
            continue
        if (scale := _scale(values)) == "nominal":
            values = [json.dumps(one).strip('"') for one in values]
        pairs = zip(trials, values, strict=True)
        records = [trial | {"value": one, "hyperparameters": None} for trial, one in pairs]
        yield hyperparameter_chart(name, scale), records


def hyperparameter_charts(trials: Records) -> dict[str, list[tuple[Chart, Records]]]:
    """By family, a chart for each hyperparameter that varied."""
    scored = [trial for trial in trials if "score" in trial]
    found = {
        family: list(_varied([trial for trial in scored if trial["family"] == family]))
        for family in dict.fromkeys(trial["family"] for trial in scored)
    }
    return {family: charts for family, charts in found.items() if charts}


def _listing(values: dict[str, Any]) -> str:
    pairs = (f"{name}={json.dumps(one)}" for name, one in values.items() if one is not None)
    return " ".join(code(one.replace('"', "")) for one in pairs)


def families_table(run: Run, trials: Records) -> str:
    """Each family that was searched, best first, with its share of the tuned model."""
    metric, shares = run.uncertainty.metric, run.shares("tuned")
    scored = [one for one in trials if one["rev"] == run.revision.name and "score" in one]
    best: dict[str, dict[str, Any]] = {}
    for trial in sorted(scored, key=lambda trial: metric.loss(trial["score"])):
        best.setdefault(trial["family"], trial)
    rows = (
        [
            code(family),
            f"{shares[family]:.0%}" if family in shares else "",
            number(trial["score"]) + (" (dropped early)" if trial["state"] == "dropped" else ""),
        ]
        for family, trial in best.items()
    )
    return table(["family", "share of tuned", f"best {code(metric.name)} (optimistic)"], rows)


def members_table(run: Run) -> str:
    rows = (
        [code(one["model"]), f"{one['share']:.0%}", _listing(one["hyperparameters"] or {})]
        for one in run.members("tuned")
    )
    return table(["member", "share", "hyperparameters"], rows)
