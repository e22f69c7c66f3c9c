"""Estimates and changes in words, the same wherever they are shown."""

from collections.abc import Iterator, Mapping, Sequence

from tuneline.console import number
from tuneline.evaluation.segments import Segment
from tuneline.metrics.jackknife import Change, Estimate, change, interval
from tuneline.metrics.table import METRICS, Metric

TOO_FEW = "too few rows to tell"


def with_interval(estimate: Estimate | None, metric: Metric) -> str:
    if estimate is None:
        return "undefined"
    if ends := interval(estimate, metric):
        return f"{number(estimate.value)} ({number(ends[0])} to {number(ends[1])})"
    return number(estimate.value) + ("" if estimate.replicates else f" ({TOO_FEW})")


def gains(estimates: Mapping[str, Mapping[str, Estimate]], metric: Metric) -> Iterator[str]:
    """Whether the tuned model really beats the trained one and the baseline."""
    for rival in ("trained", "baseline"):
        if metric.name in estimates[rival] and metric.name in estimates["tuned"]:
            gain = change(estimates[rival][metric.name], estimates["tuned"][metric.name], metric)
            yield f"Against {rival}, tuned {metric.name} {verdict_phrase(gain)}."


def metric_rows(
    estimates: Mapping[str, Mapping[str, Estimate]], metrics: Mapping[str, Metric] = METRICS
) -> list[list[str]]:
    """Each metric's name, then its value and interval for each model."""
    return [
        [name, *(with_interval(model.get(name), metric) for model in estimates.values())]
        for name, metric in metrics.items()
        if any(name in model for model in estimates.values())
    ]


def segment_rows(segments: Sequence[Segment], metric: Metric) -> list[list[str]]:
    """A header, then each segment with its count and each model's score."""
    models = list(dict.fromkeys(model for one in segments for model in one.estimates))
    rows = [
        [f"{one.column}: {one.name}", f"{one.rows:,}"]
        + [with_interval(one.estimates[model].get(metric.name), metric) for model in models]
        for one in segments
    ]
    return [["segment", "rows", *(f"{model} {metric.name}" for model in models)], *rows]


def signed(value: float) -> str:
    return f"+{number(value)}" if value > 0 else number(value)


def change_interval(change: Change) -> str:
    if change.low is None or change.high is None:
        return TOO_FEW
    return f"{signed(change.low)} to {signed(change.high)}"


def verdict_phrase(change: Change) -> str:
    """To follow a metric's name, as in "is better by 0.012 (0.004 to 0.020)"."""
    if change.verdict == "same":
        return f"is the same ({TOO_FEW} more)" if change.low is None else "is the same"
    if change.verdict == "unclear" or change.low is None or change.high is None:
        return f"is unclear: {signed(change.change)} ({change_interval(change)})"
    least, most = sorted([abs(change.low), abs(change.high)])
    size = f"{number(abs(change.change))} ({number(least)} to {number(most)})"
    return f"is {change.verdict} by {size}"
