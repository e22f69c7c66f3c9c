"""Learning where a model's errors are large: a product of factors, each from one column."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.model.intervals import Factor, place_among

# Where a number is cut. The outer bins are narrow, since errors change fastest there.
CUTS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
MOST_CATEGORIES = 30
MOST_FACTORS = 12
# After a first look at every column, only this many stay in the running.
SHORTLIST = 20
# Each bin starts from this many rows of the usual error.
PRIOR_ROWS = 10
# One wild error, as a multiple of its spread, counts for no more than this.
WILDEST = 8.0


@dataclass(frozen=True)
class _Binned:
    source: int | None
    is_category: bool
    knots: Array
    # Each row's knot, or the place after the last.
    bins: Array


def _binned(source: int | None, values: Array, is_category: bool) -> _Binned | None:
    known = values[~np.isnan(values)].astype(np.float64)
    if not len(known):
        return None
    if is_category:
        codes, counts = np.unique(known, return_counts=True)
        knots = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
        return _Binned(source, True, knots, place_among(knots, values))
    cuts = np.unique(np.quantile(known, CUTS, method="lower"))
    cuts = cuts[cuts < known.max()]
    places = np.searchsorted(cuts, known)
    means = np.bincount(places, known) / np.bincount(places)
    bins = np.where(np.isnan(values), len(means), np.searchsorted(cuts, values))
    return _Binned(source, False, means, bins)


def _tried(column: _Binned, ratios: Array, weights: Array) -> tuple[float, Factor]:
    """The evidence, in standard deviations, that the bins' errors differ, and their factor."""
    size = len(column.knots) + 1
    rows = np.bincount(column.bins, weights, size)
    excess = np.bincount(column.bins, weights * (ratios - 1), size)
    variance = max(float(np.average(np.square(ratios - 1), weights=weights)), 1e-12)
    chi_square = (np.square(excess) / (rows + PRIOR_ROWS)).sum() / variance
    freedom = max(1, int(np.count_nonzero(rows)) - 1)
    logs = np.log1p(excess / (rows + PRIOR_ROWS))
    factor = Factor(column.source, column.is_category, column.knots, logs)
    return float((chi_square - freedom) / np.sqrt(2 * freedom)), factor


def spread_factors(
    features: Array, is_category: dict[int, bool], predictions: Array, errors: Array, weights: Array
) -> list[Factor]:
    """Adds the most telling factor until none tells. `is_category` lists the features to try."""
    if not errors.any():
        return []
    tried = [_binned(None, predictions, False)]
    tried += [_binned(one, features[:, one], kind) for one, kind in is_category.items()]
    columns = [one for one in tried if one]
    # The more columns are tried, the further the luckiest stands out.
    bar = np.log1p(len(columns))
    ratios = np.abs(errors)
    factors: list[Factor] = []
    while len(factors) < MOST_FACTORS:
        ratios = ratios / np.average(ratios, weights=weights)
        tamed = np.minimum(ratios, WILDEST)
        tamed /= np.average(tamed, weights=weights)
        found = [(*_tried(column, tamed, weights), column) for column in columns]
        found.sort(key=lambda one: -one[0])
        evidence, factor, _ = found[0]
        if evidence < bar:
            break
        factors.append(factor)
        ratios = ratios / np.exp(factor(features, predictions))
        columns = [column for *_, column in found[:SHORTLIST]]
    return factors
