"""How much of the target one column explains alone."""

import numpy as np

from tuneline.arrays import Array, spread

SAMPLE_ROWS = 5000
BINS = 10


def strength(values: Array, is_category: bool, target: Array, is_classes: bool) -> float:
    """The correlation ratio of the binned column, less what chance would give. From 0 to 1.

    For classes it is that of their indicators, which is Goodman and Kruskal's tau.
    """
    rows = spread(len(values), SAMPLE_ROWS)
    values, target = np.nan_to_num(values[rows], nan=np.inf), target[rows]
    if not is_category:
        edges = np.sort(values)[spread(len(values), BINS + 1)]
        values = np.searchsorted(edges, values)
    _, bins, sizes = np.unique(values, return_inverse=True, return_counts=True)
    count, groups = len(values), len(sizes)
    if is_classes:
        classes = int(target.max()) + 1
        cells, counts = np.unique(bins * classes + target, return_counts=True)
        base = np.square(np.bincount(target)).sum() / count
        between, total = (counts**2 / sizes[cells // classes]).sum() - base, count - base
    else:
        centred = target - target.mean()
        between, total = (np.bincount(bins, centred) ** 2 / sizes).sum(), (centred**2).sum()
    if total <= 0 or groups == count:
        return 0.0
    # Two standard deviations above what an unrelated column explains.
    chance = (groups - 1 + 2 * np.sqrt(2 * (groups - 1))) / (count - 1)
    return (
        round(float(max(0.0, (between / total - chance) / (1 - chance))), 4) if chance < 1 else 0.0
    )
