"""`tuneline score`: every metric for predictions from any tool."""

import json

import numpy as np

from tuneline.commands.predictions import Request, read_predictions
from tuneline.console import print_table, say
from tuneline.errors import counted
from tuneline.metrics.jackknife import estimates, hashed_buckets
from tuneline.metrics.outcomes import Classified
from tuneline.metrics.table import binary_counts, score
from tuneline.reporting.formatting import metric_rows

MOST_PRINTED_CLASSES = 30


def _print_confusion(outcome: Classified, classes: list[str]) -> None:
    if len(classes) > MOST_PRINTED_CLASSES:
        say(f"The confusion matrix is not shown for over {MOST_PRINTED_CLASSES} classes.")
        return
    print()
    counts = [
        [label, *map(str, row)] for label, row in zip(classes, outcome.confusion, strict=True)
    ]
    print_table([["true \\ predicted", *classes], *counts])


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
    if as_json:
        print(json.dumps(scores.values | binary_counts(outcome), indent=2))
        return
    found = estimates(outcome, hashed_buckets(np.arange(rows)))
    lines = metric_rows({"given": found})
    print_table([[counted(rows, "row"), "value (95% interval)"], *lines])
    if isinstance(outcome, Classified):
        _print_confusion(outcome, read.classes)
