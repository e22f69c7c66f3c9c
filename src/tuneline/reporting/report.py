"""`tuneline report`: one page that opens offline, and its charts as PNG files."""

import json
from collections.abc import Iterable, Iterator
from importlib.resources import files as package_files
from pathlib import Path
from string import Template
from typing import Any

import vl_convert
from markdown_it import MarkdownIt

from tuneline import layout
from tuneline.console import number, say
from tuneline.errors import TunelineError, counted
from tuneline.evaluation.curves import UNSEEN_SPACE, Records
from tuneline.io import files
from tuneline.reporting import comment, markdown
from tuneline.reporting.charts import CHARTS, Spec, hyperparameter_chart
from tuneline.reporting.check import check
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.formatting import gains
from tuneline.reporting.revisions import resolve
from tuneline.reporting.runs import Run, no_metrics, read_json, read_run

RATIO_FOR_LOG_SCALE = 8


def _records(runs: list[Run]) -> dict[str, Records]:
    records: dict[str, Records] = {name: [] for name in CHARTS}
    for run in runs:
        for path, stored in read_json(run.revision, list(map(layout.plot_path, CHARTS))).items():
            records[path.stem] += [
                {
                    k: v.replace(UNSEEN_SPACE, "") if isinstance(v, str) else v
                    for k, v in one.items()
                    if v is not None
                }
                | {"rev": run.revision.name}
                for one in stored
            ]
    return records


def _scale(values: list[Any]) -> str:
    if not all(type(value) in (int, float) for value in values):
        return "nominal"
    return "log" if 0 < RATIO_FOR_LOG_SCALE * min(values) < max(values) else "linear"


def _hyperparameter_specs(trials: Records) -> Iterator[Spec]:
    for family in dict.fromkeys(trial["family"] for trial in trials):
        own = [trial for trial in trials if trial["family"] == family and "score" in trial]
        names = dict.fromkeys(name for trial in own for name in trial["hyperparameters"])
        columns = {name: [trial["hyperparameters"].get(name) for trial in own] for name in names}
        columns = {name: one for name, one in columns.items() if len(set(map(repr, one))) > 1}
        scales = [(name, _scale(values)) for name, values in columns.items()]
        for place, ((_, scale), values) in enumerate(zip(scales, columns.values(), strict=True)):
            for trial, value in zip(own, values, strict=True):
                trial[f"h{place}"] = json.dumps(value).strip('"') if scale == "nominal" else value
        if scales:
            yield hyperparameter_chart(family, scales).spec(own)


def _best_per_family(trials: Records, runs: list[Run]) -> str:
    metrics = {run.revision.name: run.uncertainty.metrics for run in runs}
    scored = [trial for trial in trials if "score" in trial]
    scored.sort(
        key=lambda trial: (
            metrics[trial["rev"]]
            .get(trial["metric"], runs[0].uncertainty.metric)
            .loss(trial["score"])
        )
    )
    best: dict[tuple[str, str], dict[str, Any]] = {}
    for trial in scored:
        best.setdefault((trial["rev"], trial["family"]), trial)
    rows = (
        [
            *map(markdown.code, place),
            f"{trial['metric']} {number(trial['score'])}"
            + " (dropped early)" * (trial["state"] == "dropped"),
            " ".join(
                f"{markdown.code(name)}={markdown.code(value)}"
                for name, value in trial["hyperparameters"].items()
                if value is not None
            ),
        ]
        for place, trial in sorted(best.items(), key=lambda pair: pair[0][0])
    )
    return markdown.table(
        ["revision", "family", "best score (optimistic)", "searched values"], rows
    )


def _verdicts(runs: list[Run]) -> Iterator[str]:
    for later in runs[1:]:
        yield from comment.comparison_blocks(one := Comparison(runs[0], later), check(later, one))
    if len(runs) == 1:
        uncertainty = runs[0].uncertainty
        yield from (f"### {one}" for one in gains(uncertainty.estimates, uncertainty.metric))
        yield from comment.stale_notes(runs)


def _placeholders(names: Iterable[str]) -> str:
    charts = "".join(f'<div class="chart" id="{name}"></div>' for name in names)
    return f'<div class="charts">{charts}</div>'


def _page(runs: list[Run], specs: dict[str, Spec], trials: Records) -> str:
    blocks = [
        f"# Predicting {markdown.code(runs[-1].uncertainty.question.target)}",
        *_verdicts(runs),
    ]
    for run in runs:
        rows = counted(run.uncertainty.test_rows, "test row")
        blocks += [f"## {markdown.code(run.revision.name)}: {rows}", comment.metrics_table(run)]
    blocks += ["## Plots", _placeholders(name for name in specs if name in layout.TEST_PLOTS)]
    blocks += ["## The search", _best_per_family(trials, runs)]
    blocks += [_placeholders(name for name in specs if name not in layout.TEST_PLOTS)]
    return Template((package_files(__package__) / "page.html").read_text("utf-8")).substitute(
        content=MarkdownIt().enable("table").render("\n\n".join(blocks)),
        specs=json.dumps(specs).replace("<", "\\u003c"),
        vega=vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;"),
    )


def write_report(names: list[str], output: Path | None, images: Path | None) -> None:
    if output is None and images is None:
        raise TunelineError(
            "Give --output FILE.html for the page, or --images FOLDER for PNG files."
        )
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise TunelineError(f"--output is a web page, so end {output} in .html.")
    runs = []
    for revision in map(resolve, dict.fromkeys(names)):
        if (run := read_run(revision)) is None:
            raise TunelineError(no_metrics(revision))
        runs.append(run)
    records = _records(runs)
    specs = {name: CHARTS[name].spec(values) for name, values in records.items() if values}
    for place, spec in enumerate(_hyperparameter_specs(records[layout.SEARCH_PLOT]), 1):
        specs[f"hyperparameters_{place}"] = spec
    if output:
        files.write_text(output, _page(runs, specs, records[layout.SEARCH_PLOT]))
        say(f"Wrote {output}.")
    if images:
        for name, spec in specs.items():
            with files.replacing(images / f"{name}.png") as file:
                file.write(vl_convert.vegalite_to_png(spec, scale=2))
        say(f"Wrote {counted(len(specs), 'image')} to {images}.")
