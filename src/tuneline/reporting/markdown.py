"""Runs and comparisons as Markdown."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from tuneline.console import number
from tuneline.metrics.jackknife import Change
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.formatting import (
    change_interval,
    metric_rows,
    signed,
    verdict_phrase,
)
from tuneline.reporting.runs import Run

MOST_LISTED = 8
MOST_PARAMS = 40
LONGEST_TEXT = 200
CHANGE_COLUMNS = ["base", "head", "change", "95% interval", "verdict"]


def code(value: object) -> str:
    """The user's text, which can then neither format, link, mention nor end a table cell."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split())[:LONGEST_TEXT]
    if text and not re.search(r"[`|<>&\\]", text):
        return f"`{text}`"
    escaped = re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text)
    return f"<code>{escaped}</code>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def stale_notes(runs: Iterable[Run]) -> Iterator[str]:
    for run in runs:
        if run.stale:
            causes = ", ".join(map(code, run.stale[:MOST_LISTED]))
            more = f" and {len(run.stale) - MOST_LISTED} more" * (len(run.stale) > MOST_LISTED)
            yield (
                f"**The metrics of {code(run.revision.name)} are stale** against {causes}{more}. "
                "Run `dvc repro` there, and commit dvc.lock and metrics/."
            )


def metrics_table(run: Run) -> str:
    found = run.uncertainty.estimates
    families = {model: f" ({code(one.family)})" for model, one in run.validated.items()}
    return table(
        ["metric (95% interval)", *(model + families.get(model, "") for model in found)],
        (
            [f"**{name}**" if name == run.uncertainty.objective else name, *cells]
            for name, *cells in metric_rows(found, run.uncertainty.metrics)
        ),
    )


def _headline(comparison: Comparison) -> str:
    """A loss comes first, then a gain, then whichever model moved, and the tuned one in a tie."""
    found = {
        model: changes[comparison.metric]
        for model, changes in reversed(comparison.changes.items())
        if comparison.metric in changes
    }
    if not found:
        return f"{code(comparison.metric)} is not defined in both runs"
    order = ["worse", "better", "unclear", "same"]
    model = min(found, key=lambda model: order.index(found[model].verdict))
    return f"{model} {comparison.metric} {verdict_phrase(found[model])}"


def _cells(change: Change) -> list[str]:
    verdict = f"**{change.verdict}**" if change.verdict in ("better", "worse") else change.verdict
    span = "" if change.verdict == "same" else change_interval(change)
    return [number(change.base), number(change.head), signed(change.change), span, verdict]


def _before_and_after(base: str, head: str) -> str:
    return base if base == head else f"{base} → {head}"


def _objective_table(comparison: Comparison) -> str:
    rows, metric = [], comparison.metric
    for model, changes in comparison.changes.items():
        sides = [run.validated.get(model) for run in (comparison.base, comparison.head)]
        families = [code(side.family) if side else "?" for side in sides]
        scores = [
            number(one.scores[metric]) if one and metric in one.scores else "?" for one in sides
        ]
        validated = _before_and_after(*scores) + " (optimistic)" * (model == "tuned")
        tested = _cells(changes[metric]) if metric in changes else ["", "", "", "", "undefined"]
        rows.append([f"{model} ({_before_and_after(*families)})", *tested, validated])
    return table([f"test {code(metric)}", *CHANGE_COLUMNS, "cross-validated"], rows)


def _other_metrics(comparison: Comparison) -> str:
    others = [
        (model, name, change)
        for model, changes in comparison.changes.items()
        for name, change in changes.items()
        if name != comparison.metric
    ]
    verdicts = [change.verdict for _, _, change in others]
    tally = ", ".join(f"{verdicts.count(one)} {one}" for one in sorted(set(verdicts)))
    rows = ([model, name, *_cells(change)] for model, name, change in others)
    return _folded(f"Other metrics: {tally}", table(["model", "metric", *CHANGE_COLUMNS], rows))


def _params(comparison: Comparison) -> str:
    params = comparison.params
    if not params:
        return "No params changed."
    rows = [
        [
            code(one.key) + " (family not in use)" * comparison.is_idle(one),
            code(one.base),
            code(one.head),
        ]
        for one in params[:MOST_PARAMS]
    ]
    shown = table(["param", "base", "head"], rows)
    return shown if len(params) <= MOST_LISTED else _folded(f"{len(params)} params changed", shown)


def comparison_blocks(comparison: Comparison) -> Iterator[str]:
    base, head = comparison.base, comparison.head
    if comparison.mismatches:
        yield "### The runs are not comparable"
    else:
        yield f"### {_headline(comparison)}"
    yield from stale_notes([base, head])
    for one in comparison.mismatches:
        yield f"The {one.what} changed from {code(one.base)} to {code(one.head)}."
    if not comparison.mismatches:
        yield _objective_table(comparison)
    sides = f"Base is {code(base.revision.name)}, and head is {code(head.revision.name)}."
    if head.uncertainty.objective != comparison.metric and not comparison.mismatches:
        sides += (
            f" The head's objective is {code(head.uncertainty.objective)}, but the base's decides."
        )
    yield f"{sides} {comparison.data_note}"
    yield _params(comparison)
    if not comparison.mismatches:
        yield _other_metrics(comparison)
