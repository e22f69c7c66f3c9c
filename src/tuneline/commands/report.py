"""`tuneline report`: one page that opens offline, and its charts as PNG files."""

from collections.abc import Iterator
from pathlib import Path

import vl_convert

from tuneline import layout
from tuneline.console import say
from tuneline.errors import TunelineError, counted
from tuneline.io import files
from tuneline.reporting.charts import CHARTS, Spec
from tuneline.reporting.page import page_html
from tuneline.reporting.plots import Plots, read_plots
from tuneline.reporting.revisions import resolve
from tuneline.reporting.runs import no_metrics, read_run
from tuneline.reporting.trials import hyperparameter_charts


def _images(plots: Plots) -> Iterator[tuple[str, Spec]]:
    for name, records in plots.records.items():
        if records:
            yield name, CHARTS[name].spec(records)
    by_family = hyperparameter_charts(plots.records[layout.SEARCH_PLOT])
    for place, (family, charts) in enumerate(by_family.items(), 1):
        panels = [chart.panel | {"data": {"values": records}} for chart, records in charts]
        title = {"text": f"{family}: score against each hyperparameter", "anchor": "start"}
        yield f"hyperparameters_{place}", {"title": title, "columns": 4, "concat": panels}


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
    plots = read_plots(runs)
    if output:
        files.write_text(output, page_html(runs, plots))
        say(f"Wrote {output}.")
    if images:
        specs = dict(_images(plots))
        for name, spec in specs.items():
            with files.replacing(images / f"{name}.png") as file:
                file.write(vl_convert.vegalite_to_png(spec, scale=2))
        say(f"Wrote {counted(len(specs), 'image')} to {images}.")
