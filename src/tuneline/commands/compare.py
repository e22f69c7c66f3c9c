"""`tuneline compare`."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tuneline.console import say
from tuneline.errors import TunelineError
from tuneline.io.files import rounded
from tuneline.metrics.jackknife import Change
from tuneline.reporting import comment
from tuneline.reporting.check import Check, check
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.markdown import code
from tuneline.reporting.revisions import Revision, merge_base, resolve
from tuneline.reporting.runs import Run, no_metrics, read_run


def _blocks(base: Revision, head: Run, comparison: Comparison | None, found: Check) -> list[str]:
    if comparison:
        return list(comment.comparison_blocks(comparison, found))
    parts = [f"{code(base.name)} has no metrics, so there is nothing to compare with"]
    headline = "; ".join(parts + [one.reason for one in found.stale])
    return [f"### {headline}", *comment.stale_notes([head]), comment.metrics_table(head)]


def _change_json(change: Change) -> dict[str, object]:
    numbers = {key: getattr(change, key) for key in ("base", "head", "change", "low", "high")}
    return {key: one and rounded(one) for key, one in numbers.items()} | {"verdict": change.verdict}


def _changes_json(changes: Mapping[str, Mapping[str, Change]]) -> dict[str, object]:
    return {
        model: {name: _change_json(one) for name, one in by_metric.items()}
        for model, by_metric in changes.items()
    }


def _json(head: Run, comparison: Comparison | None, found: Check) -> dict[str, Any]:
    if comparison is None:
        return {"metric": head.uncertainty.objective, "models": {}, "comparable": None}
    validated = {"trained": comparison.validated} if comparison.validated else {}
    return {
        "headline": comment.headline(comparison, found),
        "metric": comparison.metric,
        "models": _changes_json(comparison.changes),
        "cross_validated": _changes_json(validated),
        "overall": _changes_json(comparison.overall),
        "worse_segments": [
            {"column": one.segment.column, "segment": one.segment.name, "rows": one.segment.rows}
            | {"model": one.model, **_change_json(one.change)}
            for one in comparison.worse_segments
        ],
        "columns": asdict(comparison.columns),
        "comparable": not comparison.mismatches,
        "periods_differ": comparison.periods_differ,
        "accepted": found.accepted,
    }


def compare_revisions(
    base_name: str,
    head_name: str,
    tolerance: float | None,
    as_json: bool,
    from_merge_base: bool,
    github: bool,
    on: Path | None = None,
) -> list[str]:
    """Print the comparison. With a tolerance, also return the reasons that the check fails."""
    base_revision, head_revision = resolve(base_name), resolve(head_name)
    if from_merge_base:
        tip, base_revision = base_revision, merge_base(base_revision, head_revision)
        if tip.has_project() and not (base_revision.has_project() or head_revision.has_project()):
            say(f"{head_revision.name} branched off before this project began: nothing to compare.")
            if as_json:
                print(json.dumps({"models": {}, "comparable": None, "stale": {}, "failures": []}))
            return []
    base, head = read_run(base_revision), read_run(head_revision)
    if head is None:
        raise TunelineError(no_metrics(head_revision))
    comparison = Comparison(base, head) if base else None
    if on:
        from tuneline.commands.compare_on import compared_on

        if comparison is None:
            raise TunelineError(no_metrics(base_revision))
        comparison = compared_on(comparison, on)
    stale = {side: run.stale for side, run in (("base", base), ("head", head)) if run and run.stale}

    found = check(head, comparison, tolerance or 0.0)
    blocks, failures = _blocks(base_revision, head, comparison, found), []
    if tolerance is not None:
        failures = [one.reason for one in found.failures]
        blocks[1:1] = comment.check_notes(found)
    text = "\n\n".join(blocks)
    if as_json:
        stored = _json(head, comparison, found) | {"stale": stale, "failures": failures}
        print(json.dumps(stored, indent=2))
        if comparison is None or comparison.mismatches:
            say(blocks[0].removeprefix("### "))
    else:
        print(text)
    if github:
        from tuneline.reporting.github import publish

        publish(text)
    return failures
