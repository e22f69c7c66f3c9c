"""Plot data of bounded size. Rows are only ever counted or averaged, never copied."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.io.files import rounded, rounded_values
from tuneline.metrics import labels
from tuneline.metrics.outcomes import (
    Classified,
    Outcome,
    Regressed,
    Sweep,
    UndefinedError,
    confusion_matrix,
)
from tuneline.metrics.table import binary_counts

Records = list[dict[str, Any]]
CURVE_POINTS = 120
CLASS_CURVE_POINTS = 30
MOST_CURVES = 12
MOST_CONFUSION_CLASSES = 30
OTHER_CLASSES = "(other)"
FEWEST_IN_BIN = 5
LONGEST_LABEL = 60
UNSEEN_SPACE = "\u200b"


def plot_label(text: str) -> str:
    """`dvc plots` pastes data into a script, so an unseen space keeps `</` from ending it."""
    shortened = text if len(text) <= LONGEST_LABEL else f"{text[:40]}…{text[-19:]}"
    return re.sub("<(?=[/!])", f"<{UNSEEN_SPACE}", shortened)


def _records(constants: dict[str, Any], **columns: Array) -> Records:
    values = [[rounded(value, 4) for value in column.tolist()] for column in columns.values()]
    return [
        {**constants, **dict(zip(columns, row, strict=True))} for row in zip(*values, strict=True)
    ]


def _largest_classes(outcome: Classified, most: int) -> list[int]:
    sizes = outcome.confusion.sum(axis=1)
    return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())


def _thinned(sweep: Sweep, points: int, threshold: float | None) -> Sweep:
    """Points at even steps along the curve, with the one at the threshold among them."""
    travelled = sweep.true_positives / sweep.positives + sweep.false_positives / sweep.negatives
    kept = np.searchsorted(travelled, np.linspace(0, 2, points))
    if threshold is not None:
        kept = np.append(kept, max(0, int((sweep.thresholds >= threshold).sum()) - 1))
    kept = np.unique(kept)
    return Sweep(sweep.thresholds[kept], sweep.true_positives[kept], sweep.false_positives[kept])


def _roc(sweep: Sweep, label: str) -> Records:
    tp, fp = np.append(0, sweep.true_positives), np.append(0, sweep.false_positives)
    return _records(
        {"class": label},
        step=np.arange(len(tp)),
        threshold=np.append(1.0, sweep.thresholds),
        fpr=fp / sweep.negatives,
        tpr=tp / sweep.positives,
        tp=tp,
        fp=fp,
        tn=sweep.negatives - fp,
        fn=sweep.positives - tp,
    )


def _chosen_point(outcome: Classified, label: str, threshold: float) -> dict[str, Any]:
    return {
        "class": label,
        "chosen": True,
        "threshold": rounded(threshold, 4),
        "fpr": rounded(1 - float(labels.specificity(outcome.confusion)), 4),
        "tpr": rounded(float(labels.recall(outcome.confusion)), 4),
        **rounded_values(binary_counts(outcome)),
    }


def _bins(values: Array, most: int) -> list[Array]:
    """Row numbers in equal-sized runs from low to high values, large enough to hide any one."""
    count = min(most, len(values) // FEWEST_IN_BIN)
    return np.array_split(np.argsort(values, kind="stable"), count) if count else []


def _means(values: Array, bins: list[Array], weights: Array | None) -> Array:
    return np.array([np.average(values[rows], weights=rows_of(weights, rows)) for rows in bins])


def _confusion(outcome: Classified, names: Sequence[str]) -> Records:
    shown = _largest_classes(outcome, MOST_CONFUSION_CLASSES)
    place = np.full(outcome.classes, len(shown))
    place[shown] = range(len(shown))
    titles = [names[label] for label in shown]
    if len(shown) < outcome.classes:
        titles.append(OTHER_CLASSES)
    counts = confusion_matrix(
        place[outcome.truth], place[outcome.predicted], len(titles), outcome.weights
    )
    return [
        {"actual": titles[actual], "predicted": titles[predicted], "count": rounded(count.item())}
        for (actual, predicted), count in np.ndenumerate(counts)
    ]


def _classification(
    outcome: Classified, classes: Sequence[str], threshold: float
) -> dict[str, Records]:
    names = list(map(plot_label, classes))
    plots: dict[str, Records] = {"roc": [], "precision_recall": [], "thresholds": []}
    plots |= {"calibration": [], "confusion": _confusion(outcome, names)}
    try:
        sweeps = outcome.sweeps
    except UndefinedError:
        return plots
    binary = outcome.classes == 2
    for label in sorted(set(_largest_classes(outcome, MOST_CURVES)) & set(sweeps)):
        whole, constants = sweeps[label], {"class": names[label]}
        points = CURVE_POINTS if binary else CLASS_CURVE_POINTS
        sweep = _thinned(whole, points, threshold if binary else None)
        confusions = sweep.confusions()
        plots["roc"] += _roc(sweep, names[label])
        plots["precision_recall"] += _records(
            constants,
            step=np.arange(len(confusions) + 1),
            recall=np.append(0, labels.recall(confusions)),
            precision=labels.precision(np.concatenate([confusions[:1], confusions])),
        )
        scores = outcome.scored[:, label]
        bins = _bins(scores, 10)
        plots["calibration"] += _records(
            constants,
            predicted=_means(scores, bins, outcome.weights),
            observed=_means(outcome.truth == label, bins, outcome.weights),
        )
        if binary:
            plots["roc"].append(_chosen_point(outcome, names[label], threshold))
            plots["thresholds"] = _records(
                {},
                threshold=sweep.thresholds,
                sensitivity=labels.recall(confusions),
                specificity=labels.specificity(confusions),
            )
    return plots


def _costs(outcome: Classified, threshold: float) -> Records:
    thresholds = np.union1d(np.linspace(0, 1, CURVE_POINTS // 2 + 1).round(4), [min(threshold, 1)])
    flagged = (outcome.scored[:, 1] >= one for one in thresholds)
    confusions = [confusion_matrix(outcome.truth, one, 2, outcome.weights) for one in flagged]
    costs = labels.cost(np.array(confusions), outcome.costs)
    chosen = labels.cost(outcome.confusion[None], outcome.costs)
    return _records({"chosen": False}, threshold=thresholds, cost=costs) + _records(
        {"chosen": True}, threshold=np.array([min(threshold, 1)]), cost=chosen
    )


def _regression(outcome: Regressed) -> dict[str, Records]:
    bins = _bins(outcome.predicted, 25)
    weights, centred = outcome.weights, outcome.truth - outcome.truth.mean()
    predicted, actual = (_means(one, bins, weights) for one in (outcome.predicted, outcome.truth))
    variances = _means(np.square(centred), bins, weights) - np.square(
        _means(centred, bins, weights)
    )
    spreads = np.sqrt(np.maximum(variances, 0))
    residuals = outcome.truth - outcome.predicted
    # The far tails join the end bins, or one outlier would flatten the plot.
    counts, edges = np.histogram(
        np.clip(residuals, *np.quantile(residuals, [0.005, 0.995])),
        bins=min(30, len(residuals) // FEWEST_IN_BIN + 1),
        weights=weights,
    )
    return {
        "predicted": [
            {"predicted": rounded(x), "actual": rounded(y), "spread": rounded(spread, 4)}
            for x, y, spread in zip(predicted, actual, spreads, strict=True)
        ],
        "residuals": _records(
            {},
            residual=(edges[1:] + edges[:-1]) / 2,
            density=counts / counts.sum() / np.diff(edges),
        ),
    }


def plot_data(
    outcome: Outcome, classes: Sequence[str], threshold: float, with_costs: bool
) -> dict[str, Records]:
    """The records of each plot that suits the outcome's task."""
    if isinstance(outcome, Regressed):
        return _regression(outcome)
    plots = _classification(outcome, classes, threshold)
    return plots | {"cost": _costs(outcome, threshold)} if with_costs else plots
