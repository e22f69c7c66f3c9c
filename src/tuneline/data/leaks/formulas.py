"""Columns from which the target can be worked out: sums, products and comparisons."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.data.leaks.columns import ColumnValues

SEARCH_ROWS = 600
FEWEST_ROWS = 30
FEW_PARTS = 6
MOST_PARTS = 30
# The typical miss, as a share of the target's typical spread. Any weights may fit exactly, and
# whole ones, as in a plain sum, may leave rounding.
EXACT = 0.001
ROUNDED = 0.015
# A formula may fail on the other rows, such as corrections and typing errors.
HOLDS_FOR = 0.85
COMPARISON_HOLDS_FOR = 0.99
MOST_COMPARED = 100

Reading = Callable[[Array], Array]


@dataclass(frozen=True)
class Formula:
    names: list[str]
    # Its result for every row.
    values: Array
    # Whether some part counts for more or less than itself, as none does in a plain total.
    is_weighted: bool = False


def _logarithm(values: Array) -> Array:
    return np.asarray(np.log(np.where(values > 0, values, np.nan)))


def _standardised(values: Array) -> Array:
    """Columns of length 1 about their means, with gaps at the mean."""
    known = np.isfinite(values)
    means = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - means, 0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300))


def _likeliest_parts(values: Array, target: Array) -> list[int]:
    """Forward selection from the best pair, since neither side of a difference need show alone."""
    columns, wanted = _standardised(values), _standardised(target[:, None])[:, 0]
    between, alone = columns.T @ columns, columns.T @ wanted
    explained = alone[:, None] ** 2 + (alone - between * alone[:, None]) ** 2 / np.maximum(
        1 - between**2, 1e-9
    )
    parts = [int(explained.max(axis=1).argmax())]
    while len(parts) < min(MOST_PARTS, columns.shape[1], len(target) // 10):
        last = columns[:, parts[-1]] / max(float(np.linalg.norm(columns[:, parts[-1]])), 1e-9)
        columns = columns - np.outer(last, last @ columns)
        gains = (columns.T @ wanted) ** 2 / np.maximum(np.square(columns).sum(axis=0), 1e-9)
        gains[parts] = -1
        parts.append(int(gains.argmax()))
    return parts


def _exact_weights(values: Array, target: Array) -> Array | None:
    """Weights that give the target on nearly all complete rows, by trimmed least squares."""
    complete = np.isfinite(values).all(axis=1)
    if complete.sum() < max(FEWEST_ROWS, len(target) / 3):
        return None
    values, target = values[complete], target[complete]
    design = np.column_stack([values - values.mean(axis=0), np.ones(len(target))])
    fitted = np.ones(len(target), bool)
    for _ in range(4):
        weights = np.linalg.lstsq(design[fitted], target[fitted])[0]
        misses = np.abs(design @ weights - target)
        fitted = misses <= np.quantile(misses, HOLDS_FOR)
    spread = np.abs(target[fitted] - np.median(target[fitted])).mean()
    weights, miss = weights[:-1], misses[fitted].mean()
    is_part = np.abs(weights) * values.std(axis=0) > max(3 * miss, EXACT * spread)
    is_whole = np.allclose(weights[is_part], weights[is_part].round(), rtol=0.02, atol=0)
    if is_part.any() and miss < (ROUNDED if is_whole else EXACT) * spread:
        return np.where(is_part, weights, 0)
    return None


def _weighted_sum(values: Array, target: Array) -> tuple[list[int], Array] | None:
    known = np.isfinite(target)
    if known.sum() < FEWEST_ROWS:
        return None
    values, target = values[known], target[known]
    parts = _likeliest_parts(values, target)
    # A needless part with many gaps would leave too few complete rows, so try few parts first.
    for count in [*range(1, min(FEW_PARTS, len(parts))), len(parts)]:
        weights = _exact_weights(values[:, parts[:count]], target)
        if weights is not None:
            return [parts[one] for one in np.flatnonzero(weights)], weights[weights != 0]
    return None


def _table(columns: list[ColumnValues], rows: Array | slice) -> Array:
    return np.column_stack([one.values[rows] for one in columns]).astype(np.float64)


def _arithmetic(columns: list[ColumnValues], target: Array, sample: Array) -> Formula | None:
    values = _table(columns, sample)
    readings: list[tuple[Reading, Reading]] = [(np.asarray, np.asarray), (_logarithm, _logarithm)]
    if np.isnan(values).any():
        # An empty part often means none.
        readings.append((np.nan_to_num, np.asarray))
    for read, read_target in readings:
        if found := _weighted_sum(read(values), read_target(target[sample])):
            parts = [columns[place] for place in found[0]]
            result = read(_table(parts, slice(None))) @ found[1]
            is_weighted = not np.allclose(abs(found[1]), 1, rtol=0.02, atol=0)
            return Formula([one.name for one in parts], result, is_weighted)
    return None


def _comparison(columns: list[ColumnValues], target: Array, sample: Array) -> Formula | None:
    """A class that is one column exceeding another, as late is delivered after promised."""
    values, classes = _table(columns, sample), target[sample]
    places = np.arange(len(columns))
    if len(columns) > MOST_COMPARED:
        places = np.array(_likeliest_parts(values, classes.astype(np.float64)))
    values, is_commonest = values[:, places], classes == np.bincount(classes).argmax()
    if min(is_commonest.sum(), (~is_commonest).sum()) < FEWEST_ROWS:
        return None
    inside, outside = (
        (side[:, :, None] > side[:, None, :]).mean(axis=0)
        for side in (values[is_commonest], values[~is_commonest])
    )
    contrast = np.abs(inside - outside)
    if contrast.max() < COMPARISON_HOLDS_FOR:
        return None
    first, second = (columns[places[one]] for one in divmod(int(contrast.argmax()), len(places)))
    return Formula([first.name, second.name], np.sign(first.values - second.values))


def find_formula(columns: list[ColumnValues], target: Array, sample: Array) -> Formula | None:
    """`sample` holds shuffled rows to search on."""
    numbers = [one for one in columns if one.kind != "category"]
    if len(numbers) < 2 or len(sample) < FEWEST_ROWS:
        return None
    search = _comparison if target.dtype.kind == "i" else _arithmetic
    return search(numbers, target, sample[:SEARCH_ROWS])
