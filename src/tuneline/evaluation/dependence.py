"""Partial dependence: the mean prediction when one column is set to each of its typical values."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from tuneline.arrays import Array, weighted_spread
from tuneline.data.dataset import HeldOutRows
from tuneline.data.schema import Column
from tuneline.data.typical import FEWEST_IN_STRATUM, typical_values
from tuneline.evaluation.curves import Records, plot_label
from tuneline.evaluation.importance import affordable
from tuneline.io.files import rounded
from tuneline.model.model import Model

MOST_COLUMNS, MOST_POINTS = 6, 10
AVERAGED_ROWS = 100
# A rarer label may be one person's name, and the plot goes into git.
FEWEST_WITH_LABEL = 10
# Numbers are rounded to about this share of their span.
PRECISION = 0.01
# The features to try, and how the plot shows each.
Grid = tuple[Array, list[dict[str, Any]]]


def _labels(column: Column, known: Array) -> Grid:
    codes, counts = np.unique(known, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_POINTS]
    codes = codes[commonest[counts[commonest] >= FEWEST_WITH_LABEL]]
    return codes[:, None], [{"label": plot_label(column.categories[int(one)])} for one in codes]


def _strata(column: Column, known: Array) -> Grid:
    count = min(MOST_POINTS, len(known) // FEWEST_IN_STRATUM)
    if count < 2:
        return known[:0], []
    distinct, copies = np.unique(known[:, 0], return_counts=True)
    if column.kind == "number" and len(distinct) <= MOST_POINTS:
        # Between two counts, or the values of a flag, there is nothing to show.
        tried = distinct[copies >= FEWEST_IN_STRATUM, None]
    else:
        tried = np.unique(typical_values(column, known, count), axis=0)
    if len(tried) < 2:
        return known[:0], []
    if column.kind == "date":
        return tried, [{"date": str(np.datetime64(math.floor(one), "D"))} for one in tried[:, 0]]
    numbers = tried[:, 0].astype(np.float64) * column.scale + column.centre
    decimals = -math.floor(math.log10(PRECISION * np.diff(numbers).mean()))
    return tried, [{"value": round(one, decimals)} for one in numbers.tolist()]


def _curve(model: Model, test: HeldOutRows, column: Column) -> Records:
    slots, classes = model.schema.feature_slices()[column.name], model.schema.classes
    known = test.features[~np.isnan(test.features[:, slots.start]), slots]
    tried, shown = (_labels if column.kind == "category" else _strata)(column, known)
    if len(tried) < 2:
        return []
    rows = affordable(AVERAGED_ROWS, model.schema)
    sample = test.features[weighted_spread(len(test.target), rows, test.weights)]
    features = np.tile(sample, (len(tried), 1))
    features[:, slots] = np.repeat(tried, len(sample), axis=0)
    means = model.outputs(features).reshape(len(tried), len(sample), -1).mean(axis=1)
    # Of many classes, the one that this column moves most.
    place = 1 if len(classes) == 2 else int(np.ptp(means, axis=0).argmax())
    about = {"column": plot_label(column.name)}
    if classes:
        about["class"] = plot_label(classes[place])
    return [
        about | {"step": step, **point, "prediction": rounded(mean, 5)}
        for step, (point, mean) in enumerate(zip(shown, means[:, place].tolist(), strict=True))
    ]


def dependence_records(model: Model, test: HeldOutRows, ranked: Iterable[str]) -> Records:
    """For the first of the ranked columns that have values to show. Text has none."""
    columns = {one.name: one for one in model.schema.columns if one.kind != "text"}
    curves: Iterator[Records] = (
        _curve(model, test, columns[one]) for one in ranked if one in columns
    )
    return [
        {"rank": rank, **record}
        for rank, curve in enumerate(islice(filter(None, curves), MOST_COLUMNS), 1)
        for record in curve
    ]
