"""Fitting prediction intervals to out-of-fold errors."""

import math

import numpy as np

from tuneline.arrays import Array, effective_weights, spread, weighted_quantile
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import Validated
from tuneline.model.intervals import SHARES, Band, Factor, Intervals, spread_of
from tuneline.workflow.spread import spread_factors

# Each third of the predictions gets its own quantiles, if that leaves it this many rows or groups.
BANDS, FEWEST_IN_BAND = 3, 200
INNER_FOLDS = 4
# Enough to learn the spread from. Every row still counts in the quantiles.
MOST_SPREAD_ROWS = 12_000
MANY_ZEROS = 0.1
# Under a time split, a feature this correlated with the folds tells the time.
CLOCK_CORRELATION = 0.5


def _tells_time(rows: Dataset, feature: int) -> bool:
    sample = spread(len(rows.target), MOST_SPREAD_ROWS)
    values, folds = rows.features[sample, feature], rows.fold_ids[sample]
    values, folds = values[~np.isnan(values)], folds[~np.isnan(values)]
    if not len(values) or not np.ptp(values) or not np.ptp(folds):
        return False
    return bool(abs(np.corrcoef(values, folds)[0, 1]) > CLOCK_CORRELATION)


def _spread_features(rows: Dataset) -> dict[int, bool]:
    """Whether each is a category. That one past month went badly says nothing of the next."""
    slices, kinds = rows.schema.feature_slices(), ["number", "category"]
    if not rows.ordered:
        kinds.append("date")
    return {
        feature: column.kind == "category"
        for column in rows.schema.columns
        if column.kind in kinds
        for feature in range(slices[column.name].start, slices[column.name].stop)
        if not (rows.ordered and _tells_time(rows, feature))
    }


def _band(scores: Array, weights: Array, is_zero: Array) -> Band:
    order = np.argsort(scores, kind="stable")
    # A new error is as likely to fall in any of the n + 1 gaps between the n known ones.
    shares = np.cumsum(weights[order]) - weights[order] / 2 + weights.mean() / 2
    shares /= weights.sum() + weights.mean()
    zeros = np.average(is_zero, weights=weights)
    return Band(np.interp(SHARES, shares, scores[order]), bool(zeros >= MANY_ZEROS))


def _edges(predictions: Array, weights: Array, groups: Array) -> Array:
    shares = np.arange(1, BANDS) / BANDS
    edges = np.unique([weighted_quantile(predictions, share, weights) for share in shares])
    bands = np.searchsorted(edges, predictions)
    for band in range(len(edges) + 1):
        among = bands == band
        if len(np.unique(groups[among])) < FEWEST_IN_BAND:
            return np.empty(0)
        if effective_weights(weights[among]).sum() < FEWEST_IN_BAND:
            return np.empty(0)
    return edges


def intervals_for(rows: Dataset, validated: Validated, predictions: Array) -> Intervals:
    truth, groups = validated.truth, rows.row_groups[validated.positions]
    weights = np.ones(len(truth)) if validated.weights is None else validated.weights
    features, errors = rows.features[validated.positions], truth - predictions
    is_category = _spread_features(rows)

    def factors_from(among: Array) -> list[Factor]:
        chosen = np.flatnonzero(among)[spread(int(among.sum()), MOST_SPREAD_ROWS)]
        counted = effective_weights(weights[chosen])
        return spread_factors(
            features[chosen], is_category, predictions[chosen], errors[chosen], counted
        )

    # A row's own error, or its group's, must not reach the spread that it is divided by.
    scores, inner = errors.copy(), groups % np.uint64(INNER_FOLDS)
    for held in (inner == fold for fold in range(INNER_FOLDS)):
        if not held.all():
            scores[held] /= spread_of(factors_from(~held), features[held], predictions[held])

    floor, edges = rows.floor, _edges(predictions, weights, groups)
    places = np.searchsorted(edges, predictions)
    masks = [places == band for band in range(len(edges) + 1)]
    bands = [_band(scores[one], weights[one], truth[one] == floor) for one in masks]
    fewest = min(int(one.sum()) for one in masks)
    highest = math.floor(1000 * (fewest - 1) / (fewest + 1)) / 1000
    return Intervals(factors_from(np.ones(len(truth), bool)), edges, bands, floor, highest)
