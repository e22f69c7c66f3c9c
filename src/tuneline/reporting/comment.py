"""A comparison in Markdown: what `compare` prints, and the comment on a pull request."""

from collections.abc import Iterable, Iterator

from tuneline import layout
from tuneline.console import number
from tuneline.metrics.jackknife import Change
from tuneline.reporting.check import Check, Failure, other_changes
from tuneline.reporting.comparability import REDRAWN
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.formatting import change_interval, metric_rows, signed, verdict_phrase
from tuneline.reporting.markdown import MOST_LISTED, code, codes, folded, table
from tuneline.reporting.runs import Run

MOST_PARAMS = 40
MOST_COLUMNS = 30
LONGEST_REASON = 2000
CHANGE_COLUMNS = ["base", "head", "change", "95% interval", "verdict"]
RATES = ("recall", "specificity")


def stale_notes(runs: Iterable[Run]) -> Iterator[str]:
    for run in runs:
        if run.stale:
            yield (
                f"**The metrics of {code(run.revision.name)} are stale** against "
                f"{codes(run.stale)}. Run `dvc repro` there, and commit dvc.lock and metrics/."
            )


def metrics_table(run: Run) -> str:
    found = run.uncertainty.estimates
    return table(
        ["metric (95% interval)", *found],
        (
            [f"**{name}**" if name == run.uncertainty.objective else name, *cells]
            for name, *cells in metric_rows(found, run.uncertainty.metrics)
        ),
    )


def _objective_verdict(comparison: Comparison) -> str:
    """A loss comes first, then a gain, then whichever model moved, and the tuned one in a tie."""
    if comparison.periods_differ:
        return "The test periods differ, so the scores do not say which model is better"
    found = {
        model: changes[comparison.metric]
        for model, changes in reversed(comparison.overall.items())
        if comparison.metric in changes
    }
    if not found:
        return f"{code(comparison.metric)} is not defined in both runs"
    order = ["worse", "better", "unclear", "same"]
    model = min(found, key=lambda model: order.index(found[model].verdict))
    return f"{model} {comparison.metric} {verdict_phrase(found[model])}"


def _failure_phrase(comparison: Comparison, failure: Failure) -> str:
    if (loss := failure.loss) is None:
        return failure.reason
    phrase = f"{loss.model} {loss.metric} {verdict_phrase(loss.change)}"
    rates = {name: one for name, one in comparison.changes[loss.model].items() if name in RATES}
    if loss.metric in ("balanced_accuracy", "f_beta", "kappa", "cost") and rates:
        name = min(rates, key=lambda name: rates[name].change)
        phrase += f", as {name} went from {number(rates[name].base)} to {number(rates[name].head)}"
    return phrase


def headline(comparison: Comparison, check: Check) -> str:
    """Whatever fails, each metric once. Else the verdict on the objective."""
    failures = {one.loss.metric if one.loss else one.reason: one for one in check.findings}
    parts = [_failure_phrase(comparison, one) for one in failures.values()]
    if not parts or (comparison.periods_differ and all(one.loss for one in check.findings)):
        parts.insert(0, _objective_verdict(comparison))
    if not check.findings and comparison.worse_segments:
        segment = comparison.worse_segments[0].segment
        parts.append(f"it is worse where {code(segment.column)} is {code(segment.name)}")
    text = "; ".join(parts + [one.reason for one in check.stale])
    if check.accepted and not check.stale:
        return f"Accepted: {text}"
    return f"T{text[1:]}" if text.startswith("the ") else text


def _cells(change: Change) -> list[str]:
    verdict = f"**{change.verdict}**" if change.verdict in ("better", "worse") else change.verdict
    span = "" if change.verdict == "same" else change_interval(change)
    return [number(change.base), number(change.head), signed(change.change), span, verdict]


def _objective_table(comparison: Comparison) -> str:
    rows, metric = [], comparison.metric
    for model, changes in comparison.changes.items():
        tested = _cells(changes[metric]) if metric in changes else ["", "", "", "", "undefined"]
        rows.append([model, "new" if comparison.on else "test", *tested])
        if model == "trained" and metric in changes and metric in comparison.validated:
            rows.append(["", "cross-validated", *_cells(comparison.validated[metric])])
            overall = comparison.overall[model][metric]
            if overall is not changes[metric]:
                rows.append(["", "both", *_cells(overall)])
    return table([code(metric), "rows", *CHANGE_COLUMNS], rows)


def _other_metrics(comparison: Comparison) -> str:
    others = [
        (model, name, change)
        for model, changes in comparison.overall.items()
        for name, change in changes.items()
        if name != comparison.metric
    ]
    verdicts = [change.verdict for _, _, change in others]
    tally = ", ".join(f"{verdicts.count(one)} {one}" for one in sorted(set(verdicts)))
    tested = "new" if comparison.on else "test"
    rows = (
        [model, name, tested if one is comparison.changes[model][name] else "both", *_cells(one)]
        for model, name, one in others
    )
    header = ["model", "metric", "rows", *CHANGE_COLUMNS]
    return folded(f"Other metrics: {tally}", table(header, rows))


def _segments(comparison: Comparison) -> Iterator[str]:
    if worse := comparison.worse_segments:
        yield "**These segments are really worse,** allowing for how many were looked at:"
        rows = []
        for one in worse:
            name = code(f"{one.segment.column}: {one.segment.name}")
            rows.append([name, f"{one.segment.rows:,}", one.model, *_cells(one.change)])
        yield table(["segment", "rows", "model", *CHANGE_COLUMNS], rows)


def column_sentences(comparison: Comparison) -> Iterator[str]:
    columns = comparison.columns
    for verb, kinds in {"added": columns.added, "removed": columns.removed}.items():
        if kinds:
            yield f"Columns {verb}: {codes(list(kinds), MOST_COLUMNS)}."
    if columns.changed_kind:
        changed = [f"{name}: {old} → {new}" for name, (old, new) in columns.changed_kind.items()]
        yield f"Columns that changed kind: {codes(changed, MOST_COLUMNS)}."


def _families(comparison: Comparison) -> Iterator[str]:
    for model in layout.MODELS:
        old, new = (run.families(model) for run in (comparison.base, comparison.head))
        was = "" if old == new else f", and was {code(old)}"
        yield f"The {model} model is {code(new)}{was}."


def _params(comparison: Comparison) -> str:
    params = comparison.params
    if not params:
        return "No params changed."
    rows = [
        [
            code(one.key) + (" (family not in use)" if comparison.is_idle(one) else ""),
            code(one.base),
            code(one.head),
        ]
        for one in params[:MOST_PARAMS]
    ]
    shown = table(["param", "base", "head"], rows)
    return shown if len(params) <= MOST_LISTED else folded(f"{len(params)} params changed", shown)


def _data_note(comparison: Comparison) -> str:
    base, head = comparison.base.uncertainty, comparison.head.uncertainty
    if comparison.on:
        return f"Both are scored on the same {head.test_rows:,} rows of {code(comparison.on)}."
    old, new = base.origin, head.origin
    data = "The data is the same" if old.table == new.table else "The data changed"
    if old.table != new.table and old.rows != new.rows:
        data += f" ({old.rows:,} to {new.rows:,} rows)"
    if comparison.periods_differ:
        return (
            f"{data}. The test periods differ, and one may be harder, so the runs are compared "
            "unpaired. To score both models on the same rows, which neither was trained on, run "
            "`tuneline compare BASE HEAD --on FILE`."
        )
    if REDRAWN in comparison.split_changes and not comparison.mismatches:
        return (
            f"{data}. Rows were deleted, sorted or relabelled, which redraws the split: "
            "set data.id to keep each row on its side."
        )
    if old.test_rows == new.test_rows:
        return f"{data}. The {head.test_rows:,} test rows are the same."
    return f"{data}. The test rows changed ({base.test_rows:,} to {head.test_rows:,} rows)."


def _sides(comparison: Comparison) -> Iterator[str]:
    base, head = comparison.base, comparison.head
    yield f"Base is {code(base.revision.name)}, and head is {code(head.revision.name)}."
    if head.uncertainty.objective != comparison.metric and not comparison.mismatches:
        yield f"The head's objective is {code(head.uncertainty.objective)}, but the base's decides."
    yield _data_note(comparison)
    if not (comparison.mismatches or comparison.on) and comparison.why_no_folds:
        yield f"The cross-validated rows give no verdict, since {comparison.why_no_folds}."


def check_notes(check: Check) -> Iterator[str]:
    if check.failures:
        yield f"**The check fails:** {'; '.join(one.reason for one in check.failures)}."
    if check.findings and not check.accepted:
        yield "If this is meant, as when a leak is removed, write the reason in `review.accept`."


def comparison_blocks(comparison: Comparison, check: Check) -> Iterator[str]:
    yield f"### {headline(comparison, check)}"
    if check.accepted:
        yield f"**The reason in `review.accept`:** {code(check.accepted, LONGEST_REASON)}"
    yield from stale_notes([comparison.base, comparison.head])
    for one in comparison.mismatches:
        sides = f" from {code(one.sides[0])} to {code(one.sides[1])}" if one.sides else ""
        yield f"The {one.what} changed{sides}."
    if not comparison.mismatches:
        if comparison.split_changes and (others := other_changes(comparison)):
            yield (
                f"A change of {codes(comparison.split_changes)} gives other test rows, whose luck "
                f"could hide a loss from the change of {codes(others)}. Make them two changes."
            )
        yield _objective_table(comparison)
    yield from _segments(comparison)
    yield " ".join(_sides(comparison))
    yield " ".join(_families(comparison))
    if columns := " ".join(column_sentences(comparison)):
        yield columns
    yield _params(comparison)
    if not comparison.mismatches:
        yield _other_metrics(comparison)
