"""Scores for each segment of the rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tuneline.arrays import Array
from tuneline.data.dataset import Segmentation
from tuneline.evaluation.curves import Records, plot_label
from tuneline.io.files import rounded
from tuneline.metrics.jackknife import Estimate, Luck, estimates, interval
from tuneline.metrics.outcomes import Outcome
from tuneline.metrics.table import Metric

# Fewer than the whole has, since a segment has fewer rows, and git holds each replicate.
SEGMENT_BUCKETS = 16
USUAL_METRICS = ("accuracy", "precision", "recall", "mae", "rmse")


@dataclass(frozen=True)
class Segment:
    column: str
    name: str
    rows: int
    # By model, then by metric.
    estimates: dict[str, dict[str, Estimate]]


def segment_metrics(metrics: Mapping[str, Metric], objective: str) -> dict[str, Metric]:
    return {name: metrics[name] for name in (objective, *USUAL_METRICS) if name in metrics}


def scored_segments(
    segmentations: Sequence[Segmentation],
    outcomes: Mapping[str, Outcome],
    buckets: Array,
    metrics: Mapping[str, Metric] | None,
    luck: Mapping[str, Sequence[Luck]] | None = None,
) -> Iterator[Segment]:
    for segmentation in segmentations:
        for code, name in enumerate(segmentation.names):
            kept, found = segmentation.codes == code, {}
            for model, outcome in outcomes.items():
                again = [one.subset(kept) for one in (luck or {}).get(model, [])]
                coarse = buckets[kept] % SEGMENT_BUCKETS
                found[model] = estimates(outcome.subset(kept), coarse, again, metrics)
            yield Segment(segmentation.column, name, int(kept.sum()), found)


def segment_records(segments: Sequence[Segment], metric: Metric) -> Records:
    """The plot of one metric in each segment."""
    records = []
    for segment in segments:
        for model, found in segment.estimates.items():
            if estimate := found.get(metric.name):
                low, high = interval(estimate, metric) or (estimate.value, estimate.value)
                numbers = {"value": estimate.value, "low": low, "high": high}
                labels = {"column": plot_label(segment.column), "segment": plot_label(segment.name)}
                records.append(
                    {"model": model, **labels, "rows": segment.rows, "metric": metric.name}
                    | {key: rounded(one, 4) for key, one in numbers.items()}
                )
    return records
