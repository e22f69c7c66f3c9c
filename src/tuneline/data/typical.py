"""A few values that stand for a column's many."""

import numpy as np

from tuneline.arrays import Array
from tuneline.data.schema import Column

# So that no mean is one row's own number.
FEWEST_IN_STRATUM = 5


def typical_values(column: Column, features: Array, count: int) -> Array:
    """The column's features for each of `count` equal strata of its rows, from low to high.

    A stratum of numbers, or of a text's scores, gives their mean, and one of categories or dates
    its middle one. Missing values come last.
    """
    values = np.full((count, features.shape[1]), np.nan, np.float32)
    order = np.argsort(features[:, 0], kind="stable")
    for place, rows in enumerate(np.array_split(order, count)):
        values[place] = features[rows[len(rows) // 2]]
        if column.kind in ("number", "text") and not np.isnan(values[place, 0]):
            values[place] = np.nanmean(features[rows], axis=0, dtype=np.float64)
    return values
