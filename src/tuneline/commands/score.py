"""`tuneline score`: every metric for predictions from any tool."""

import json
from collections.abc import Iterator

import numpy as np

from tuneline.commands.predictions import Predictions, Request, read_predictions
from tuneline.console import print_table, say
from tuneline.data.kinds.kind import Given
from tuneline.data.segments import pooled, segments_of
from tuneline.errors import counted
from tuneline.evaluation.segments import Segment, scored_segments
from tuneline.metrics.jackknife import estimates, hashed_buckets, interval
from tuneline.metrics.outcomes import Classified
from tuneline.metrics.table import METRICS, binary_counts, score
from tuneline.reporting.formatting import metric_rows

MOST_PRINTED_CLASSES = 30


def _print_confusion(outcome: Classified, classes: list[str]) -> None:
    if len(classes) > MOST_PRINTED_CLASSES:
        say(f"The confusion matrix is not shown for over {MOST_PRINTED_CLASSES} classes.")
        return
    print()
    counts = [
        [label, *(f"{count:.10g}" for count in row)]
        for label, row in zip(classes, outcome.confusion, strict=True)
    ]
    print_table([["true \\ predicted", *classes], *counts])


def _segments(read: Predictions, by: list[str]) -> Iterator[Segment]:
    rows, table = np.arange(len(read.outcome.truth)), read.table
    segmentations = [
        pooled(segments_of(table, name, Given()), rows, is_published=False)
        for name in dict.fromkeys(map(table.name, by))
    ]
    return scored_segments(segmentations, {"given": read.outcome}, hashed_buckets(rows), None)


def _segment_json(segment: Segment) -> dict[str, object]:
    found = segment.estimates["given"]
    return {
        "column": segment.column,
        "segment": segment.name,
        "rows": segment.rows,
        **{name: one.value for name, one in found.items()},
        "intervals": {name: interval(one, METRICS[name]) for name, one in found.items()},
    }


def score_file(request: Request, as_json: bool) -> None:
    read = read_predictions(request)
    outcome, rows = read.outcome, len(read.outcome.truth)
    scores = score(outcome)
    if read.rows_without_truth:
        say(f"Left out {counted(read.rows_without_truth, 'row')} of totals, or with no true value.")
    if len(read.classes) == 2:
        say(f"The positive class is {read.classes[1]!r}.")
    for name, reason in scores.undefined.items():
        say(f"{name} is left out, since {reason}.")
    segments = list(_segments(read, request.by))
    if as_json:
        listed = {"segments": list(map(_segment_json, segments))} if segments else {}
        print(json.dumps({**scores.values, **binary_counts(outcome), **listed}, indent=2))
        return
    found = estimates(outcome, hashed_buckets(np.arange(rows)))
    lines = metric_rows({"given": found})
    print_table([[counted(rows, "row"), "value (95% interval)"], *lines])
    if isinstance(outcome, Classified):
        _print_confusion(outcome, read.classes)
    for one in segments:
        print()
        header = [f"{one.column}: {one.name}, {counted(one.rows, 'row')}", "value (95% interval)"]
        print_table([header, *metric_rows(one.estimates)])
