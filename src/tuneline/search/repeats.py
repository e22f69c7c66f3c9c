"""A member that remembers, for a table whose rows repeat.

Copies share a fold, so that they flatter no score. Then no fold shows what remembering a row is
worth, though new rows may repeat old ones as often as those repeat each other. So a forest of
fully grown trees gets the share that would suit such rows, as far as truly new rows hardly suffer.
"""

from collections.abc import Callable

import numpy as np

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset

# Each tree has a leaf for each distinct row.
REMEMBERING = {
    "splitter": "random",
    "min_samples_leaf": 1,
    "max_samples": 1.0,
    "max_features": 0.5,
    "linear_start": False,
    "derived": False,
}
LEAST_REPEATS = 0.05
SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
# The copies may be an accident, so the loss on new rows may rise by no more than this share.
MOST_HARM = 0.02


def _copy_sets(rows: Dataset) -> Array | None:
    """Each row's set of copies, or None if few rows have one, or groups or time rule the folds."""
    _, firsts, sets = np.unique(rows.row_groups, return_index=True, return_inverse=True)
    if rows.ordered or len(firsts) > (1 - LEAST_REPEATS) * len(sets):
        return None
    return sets if np.array_equal(rows.features, rows.features[firsts[sets]], True) else None


def recalled(rows: Dataset) -> Array | None:
    """For each row, the mean outputs that its copies would teach, or NaN if it has none."""
    if (sets := _copy_sets(rows)) is None:
        return None
    classes = len(rows.schema.classes)
    outputs = np.eye(classes)[rows.target] if classes else rows.target[:, None]
    sums = np.column_stack([np.bincount(sets, one) for one in outputs.T])
    others = np.bincount(sets)[sets, None] - 1.0
    means = (sums[sets] - outputs) / np.where(others > 0, others, np.nan)
    return np.asarray(means if classes else means[:, 0])


def remembering_share(
    loss: Callable[[Array], float], blend: Array, forest: Array, of_copies: Array
) -> float:
    """All three are predictions of the validated rows."""
    on_repeats = np.where(np.isnan(of_copies), forest, of_copies)

    def mixed(other: Array, share: float) -> float:
        return loss((1 - share) * blend + share * other)

    most = loss(blend) + MOST_HARM * abs(loss(blend))
    harmless = [share for share in SHARES if mixed(forest, share) <= most]
    return min(harmless, key=lambda share: mixed(on_repeats, share))
