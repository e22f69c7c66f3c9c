"""Extremely randomised trees in NumPy, because importing a library's takes longer than the checks.

All trees grow together, a level at a time. The rows to predict travel down beside the training
rows, so no tree is stored.
"""

import numpy as np

from tuneline.arrays import Array

TREES = 8
DEPTH = 13
SPLITS_TRIED = 6
FEWEST_ROWS_TO_SPLIT = 4
# Hierarchical shrinkage: a split of this many rows counts half, which steadies so few trees.
SHRINKAGE_ROWS = 15


def _best_splits(
    features: Array, outputs: Array, rows: Array, sizes: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """A feature and a threshold for each node. `rows` holds node after node, of these sizes."""
    starts, shape = np.cumsum(sizes) - sizes, (SPLITS_TRIED, len(sizes))
    tried = random.integers(features.shape[1], size=shape)
    ends = features[rows[starts + (random.random((2, *shape)) * sizes).astype(np.intp)], tried]
    thresholds = ends.mean(axis=0)
    # Nothing lies above a feature's top value, so split just below it.
    is_top = thresholds == features.max(axis=0)[tried]
    thresholds[is_top] = np.nextafter(thresholds[is_top], -np.inf)
    values = features.ravel().take(rows * features.shape[1] + np.repeat(tried, sizes, axis=1))
    above = (values > np.repeat(thresholds, sizes, axis=1)).astype(np.float32)
    counts = np.add.reduceat(above, starts, axis=1)
    gains = np.zeros(shape)
    for output in outputs[rows].T:
        centred = output - np.repeat(np.add.reduceat(output, starts) / sizes, sizes)
        gains += np.add.reduceat(above * centred.astype(np.float32), starts, axis=1) ** 2
    balance = counts * (sizes - counts)
    best = np.where(balance > 0, gains / np.maximum(balance, 1), -1).argmax(axis=0)
    nodes = np.arange(len(sizes))
    return tried[best, nodes], thresholds[best, nodes]


def forest_predictions(features: Array, outputs: Array, trains: Array, tests: Array) -> Array:
    """Predicted outputs for the rows `tests`, learnt from the rows `trains`. No gaps allowed."""
    random = np.random.default_rng(0)
    features = np.ascontiguousarray(features, np.float32)
    rows, nodes = np.tile(trains, TREES), np.repeat(np.arange(TREES), len(trains))
    test_rows, test_nodes = np.tile(tests, TREES), np.repeat(np.arange(TREES), len(tests))
    sizes = np.full(TREES, len(trains))
    means = np.tile(outputs[trains].mean(axis=0), (TREES, 1))
    predictions, travelling = means[test_nodes], np.arange(len(test_rows))
    for _ in range(DEPTH):
        feature, threshold = _best_splits(features, outputs, rows, sizes, random)
        children = 2 * nodes + (features[rows, feature[nodes]] > threshold[nodes])
        test_children = 2 * test_nodes + (
            features[test_rows[travelling], feature[test_nodes]] > threshold[test_nodes]
        )
        child_sizes = np.bincount(children, minlength=2 * len(sizes))
        sums = [np.bincount(children, output, len(child_sizes)) for output in outputs[rows].T]
        child_means = np.column_stack(sums) / np.maximum(child_sizes, 1)[:, None]
        trust = np.repeat(sizes / (sizes + SHRINKAGE_ROWS), 2) * (child_sizes > 0)
        steps = (child_means - np.repeat(means, 2, axis=0)) * trust[:, None]
        predictions[travelling] += steps[test_children]

        is_needed = np.bincount(test_children, minlength=len(child_sizes)) > 0
        grows = is_needed & (child_sizes >= FEWEST_ROWS_TO_SPLIT)
        if not grows.any():
            break
        numbers = np.cumsum(grows) - 1
        order = np.argsort(children, kind="stable")
        order = order[grows[children[order]]]
        rows, nodes = rows[order], numbers[children[order]]
        goes_on = grows[test_children]
        travelling, test_nodes = travelling[goes_on], numbers[test_children[goes_on]]
        sizes, means = child_sizes[grows], child_means[grows]
    return np.asarray(predictions.reshape(TREES, len(tests), -1).mean(axis=0))
