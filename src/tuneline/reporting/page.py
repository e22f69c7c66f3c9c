"""The report's page. Each panel is a chart of its own, so that a grid can lay them out."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import cycle
from string import Template
from typing import Any

import vl_convert
from markdown_it import MarkdownIt

from tuneline import layout
from tuneline.evaluation.curves import Records
from tuneline.reporting import comment, markdown, trials
from tuneline.reporting.charts import CHARTS, DASHES, Chart, Spec
from tuneline.reporting.check import check
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.formatting import gains, segment_rows
from tuneline.reporting.plots import Plots
from tuneline.reporting.runs import Run
from tuneline.reporting.summary import Summary

# From Okabe and Ito's, which people who are blind to some colours can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
CURVES = ("roc", "precision_recall", "calibration")
TALLEST_PANEL, SMALL_PANEL = 240, 150
# A larger confusion matrix gets a wide panel.
MOST_IN_NARROW_MATRIX = 8
MATRIX_ROW_HEIGHT = 17


def _rendered(*blocks: str) -> str:
    return str(MarkdownIt().enable("table").render("\n\n".join(blocks)))


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def _grid(figures: Iterable[str], kind: str = "") -> str:
    return f'<div class="grid {kind}">{"".join(figures)}</div>'


def _panels(chart: Chart, records: Records) -> dict[str, Records]:
    found: dict[str, Records] = {}
    for one in records:
        name = chart.joint.join(str(one[field]) for field in chart.by if field in one)
        found.setdefault(name, []).append(one)
    return found


class _Page:
    def __init__(self, runs: Sequence[Run], plots: Plots) -> None:
        self._runs, self._plots, self._latest = runs, plots, runs[-1]
        self._comparisons = [Comparison(runs[0], later) for later in runs[1:]]
        self.specs: list[Spec] = []

    def _in_shared_colours(self, spec: Any) -> Any:
        """One legend serves every chart, so a series looks the same in all of them."""
        if isinstance(spec, list):
            return list(map(self._in_shared_colours, spec))
        if not isinstance(spec, dict):
            return spec
        found = {key: self._in_shared_colours(one) for key, one in spec.items()}
        names = [one.name for one in self._plots.series]
        for channel, looks in {"color": COLOURS, "strokeDash": DASHES}.items():
            if isinstance(found.get(channel), dict) and found[channel].get("field") == "series":
                found[channel] |= {"scale": {"domain": names, "range": looks}, "legend": None}
        return found

    def _figure(
        self, name: str, chart: Chart, records: Records, title: str, height: int, caption: str = ""
    ) -> str:
        spec = self._in_shared_colours(chart.panel)
        if isinstance(spec["height"], int | float):
            spec["height"] = height
        data = {"data": {"values": records}}
        transform = [*chart.transform, *spec.get("transform", [])]
        self.specs.append(spec | data | {"width": "container", "transform": transform})
        return (
            f'<figure class="{name}"><figcaption><b>{escape(title)}</b>{escape(caption)}'
            f'</figcaption><div class="chart" data-spec="{len(self.specs) - 1}"></div></figure>'
        )

    def _figures(self, name: str, height: int = TALLEST_PANEL) -> Iterator[str]:
        """Each with the chart's title and caption."""
        chart = CHARTS[name]
        for panel, records in _panels(chart, self._plots.records[name]).items():
            title = f"{chart.title}: {panel}" if panel else chart.title
            yield self._figure(name, chart, records, title, height, chart.caption)

    def _small_multiples(self, name: str, kind: str = "small") -> str:
        """The panels under one caption."""
        chart, panels = CHARTS[name], _panels(CHARTS[name], self._plots.records[name])
        figures = (self._figure(name, chart, one, key, SMALL_PANEL) for key, one in panels.items())
        return f'<p class="note">{escape(chart.caption)}</p>{_grid(figures, kind)}'

    def _legend(self) -> str:
        entries = []
        for series, colour, dash in zip(self._plots.series, cycle(COLOURS), cycle(DASHES)):
            run, model = series.models[0]
            stroke = f'stroke="{colour}" stroke-dasharray="{",".join(map(str, dash))}"'
            line = (
                f'<svg width="30" height="10"><path d="M0 5H30" stroke-width="3" {stroke}/></svg>'
            )
            families = f"<small>{escape(run.families(model))}</small>"
            entries.append(f"<li>{line} {escape(series.name)} {families}</li>")
        return f'<ul class="legend">{"".join(entries)}</ul>'

    def _summary(self) -> str:
        summary = Summary(self._latest, self._plots, next(reversed(self._comparisons), None))
        doubts = [f"- {one}" for one in summary.what_to_check()]
        parts = {
            "What it predicts": " ".join(summary.what_is_predicted()),
            "How well": " ".join(summary.how_well()),
            "What changed": " ".join(summary.what_changed()),
            "What to check": "\n".join(doubts) or "Nothing stands out.",
        }
        shown = (f"<dt>{key}</dt><dd>{_rendered(text)}</dd>" for key, text in parts.items() if text)
        return f'<dl id="summary">{"".join(shown)}</dl>'

    def _decision(self) -> Iterator[str]:
        yield self._legend()
        classes = len({one["actual"] for one in self._plots.records["confusion"]})
        is_wide = classes > MOST_IN_NARROW_MATRIX
        names = ["predicted", "residuals", "cost", "thresholds", *(CURVES if classes < 3 else ())]
        figures = [one for name in names for one in self._figures(name)]
        height = max(TALLEST_PANEL, classes * MATRIX_ROW_HEIGHT)
        matrices = list(self._figures("confusion", height))
        yield _grid(matrices + figures, "wide" if is_wide or not classes else "")
        if classes > 2:
            for name in CURVES:
                yield _folded(f"{CHARTS[name].title}, class by class", self._small_multiples(name))
        for run in reversed(self._runs):
            verdicts = " ".join(gains(run.uncertainty.estimates, run.uncertainty.metric))
            title = f"Every metric of {run.revision.name}, with its 95% interval"
            yield _folded(title, _rendered(verdicts, comment.metrics_table(run)))

    def _change(self) -> Iterator[str]:
        for one in self._comparisons:
            yield _rendered(*comment.comparison_blocks(one, check(one.head, one)))

    def _reasons(self) -> Iterator[str]:
        if not self._plots.records["importance"]:
            return
        yield self._legend()
        parts = list(self._figures("importance"))
        if self._plots.records["dependence"]:
            title = f"<h4>{CHARTS['dependence'].title}</h4>"
            parts.append(f"<div>{title}{self._small_multiples('dependence')}</div>")
        yield f'<div class="beside">{"".join(parts)}</div>'

    def _segments(self) -> Iterator[str]:
        found = self._latest.uncertainty
        if not found.segments:
            return
        yield self._legend() + self._small_multiples("segments", "wide")
        header, *rows = segment_rows(found.segments, found.metric)
        cells = ([markdown.code(name), *rest] for name, *rest in rows)
        yield _folded("Each segment's rows and scores", _rendered(markdown.table(header, cells)))

    def _search(self) -> Iterator[str]:
        records = self._plots.records[layout.SEARCH_PLOT]
        families = f"<div>{_rendered(trials.families_table(self._latest, records))}</div>"
        yield _grid([*self._figures(layout.SEARCH_PLOT), families], "wide")
        yield _folded(
            "What the tuned model is made of", _rendered(trials.members_table(self._latest))
        )
        for family, charts in trials.hyperparameter_charts(records).items():
            figures = (self._figure("hyperparameter", *one, "", SMALL_PANEL) for one in charts)
            yield _folded(f"{family}: score against each hyperparameter", _grid(figures, "small"))

    def content(self) -> str:
        question = self._latest.uncertainty.question
        sections = {
            "The predictions" if question.task == "regression" else "The decision": self._decision,
            "The change": self._change,
            "The reasons": self._reasons,
            "The segments": self._segments,
            "The search": self._search,
        }
        parts = [f"<h1>Predicting {escape(question.target)}</h1>", self._summary()]
        for title, section in sections.items():
            if content := "\n".join(section()):
                parts.append(f"<section><h2>{title}</h2>\n{content}</section>")
        return "\n".join(parts)


def page_html(runs: Sequence[Run], plots: Plots) -> str:
    page = _Page(runs, plots)
    return Template((files(__package__) / "page.html").read_text("utf-8")).substitute(
        title=escape(runs[-1].uncertainty.question.target),
        content=page.content(),
        specs=json.dumps(page.specs).replace("<", "\\u003c"),
        vega=vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;"),
    )
