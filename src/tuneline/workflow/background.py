"""Making up the typical rows that effects are measured from, since a model may hold no real one.

They are a Latin hypercube: each column has one value from each of its strata. The values are dealt
to the rows so that columns move together as they do in the table (Iman and Conover, 1982).
"""

import numpy as np

from tuneline.arrays import Array, spread, weighted_spread
from tuneline.data.dataset import Dataset
from tuneline.data.typical import FEWEST_IN_STRATUM, typical_values
from tuneline.model.model import Background

# Explaining a row costs about this many predictions: two for each column and background row.
STEPS_A_ROW = 400
FEWEST_ROWS, MOST_ROWS = 4, 64
SAMPLED_ROWS, CORRELATED_ROWS = 10_000, 1000


def _rank_scores(values: Array) -> Array:
    """Centred, and of length 1. Ties share a rank, and missing values come last."""
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    centred = ranks - ranks.mean()
    return np.asarray(centred / max(float(np.linalg.norm(centred)), 1.0))


def _strata(columns: Array, count: int, random: np.random.Generator) -> Array:
    """Each made-up row's stratum in each column."""
    scores = np.apply_along_axis(_rank_scores, 0, columns)
    _, lengths, axes = np.linalg.svd(scores, full_matrices=False)
    draws = random.standard_normal((count, columns.shape[1]))
    if count > columns.shape[1]:
        # So few draws would be correlated by chance.
        draws = np.linalg.qr(draws - draws.mean(axis=0))[0]
    correlated = (draws @ axes.T * lengths) @ axes
    return np.argsort(np.argsort(correlated.round(9), axis=0, kind="stable"), axis=0)


def background_for(rows: Dataset) -> Background:
    columns, slices = rows.schema.columns, list(rows.schema.feature_slices().values())
    count = min(max(STEPS_A_ROW // (2 * len(columns)), FEWEST_ROWS), MOST_ROWS)
    count = max(1, min(count, len(rows.target) // FEWEST_IN_STRATUM))
    sample = weighted_spread(len(rows.target), SAMPLED_ROWS, rows.weights)
    few, random = sample[spread(len(sample), CORRELATED_ROWS)], np.random.default_rng(0)
    strata = _strata(rows.features[np.ix_(few, [one.start for one in slices])], count, random)
    values = [
        typical_values(column, rows.features[sample, slots], count)[dealt]
        for column, slots, dealt in zip(columns, slices, strata.T, strict=True)
    ]
    orders = random.permuted(np.tile(np.arange(len(columns)), (count, 1)), axis=1)
    return Background(np.hstack(values), orders)
