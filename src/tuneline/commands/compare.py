"""`tuneline compare`."""

import json
from dataclasses import asdict
from typing import Any

from tuneline.console import say
from tuneline.errors import TunelineError
from tuneline.io.files import rounded
from tuneline.reporting import markdown
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.revisions import Revision, merge_base, resolve
from tuneline.reporting.runs import Run, no_metrics, read_run


def _blocks(base: Revision, head: Run, comparison: Comparison | None) -> list[str]:
    if comparison:
        return list(markdown.comparison_blocks(comparison))
    headline = f"### {markdown.code(base.name)} has no metrics, so there is nothing to compare with"
    return [headline, *markdown.stale_notes([head]), markdown.metrics_table(head)]


def _json(head: Run, comparison: Comparison | None) -> dict[str, Any]:
    if comparison is None:
        return {"metric": head.uncertainty.objective, "models": {}, "comparable": None}
    models = {
        model: {
            name: {k: rounded(v) if isinstance(v, float) else v for k, v in asdict(change).items()}
            for name, change in changes.items()
        }
        for model, changes in comparison.changes.items()
    }
    return {"metric": comparison.metric, "models": models, "comparable": not comparison.mismatches}


def compare_revisions(
    base_name: str,
    head_name: str,
    tolerance: float | None,
    as_json: bool,
    from_merge_base: bool,
    github: bool,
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
    stale = {side: run.stale for side, run in (("base", base), ("head", head)) if run and run.stale}

    blocks = _blocks(base_revision, head, comparison)
    failures: list[str] = []
    if tolerance is not None:
        failures += comparison.regressions(tolerance) if comparison else []
        failures += [f"the {side}'s metrics are stale" for side in stale]
    if failures:
        blocks.insert(1, f"**The check fails:** {'; '.join(failures)}.")
    text = "\n\n".join(blocks)
    if as_json:
        print(
            json.dumps(_json(head, comparison) | {"stale": stale, "failures": failures}, indent=2)
        )
        if comparison is None or comparison.mismatches:
            say(blocks[0].removeprefix("### "))
    else:
        print(text)
    if github:
        from tuneline.reporting.github import publish

        publish(text)
    return failures
