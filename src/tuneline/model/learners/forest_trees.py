"""A forest as plain arrays, walked by NumPy for many rows and trees at once."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import softmax
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.linear import LinearStart

# Keeps a class that no tree voted for possible.
VOTE_FLOOR = 0.002
# These keep a step's arrays in the processor's cache.
ROWS_AT_ONCE, WALKS_AT_ONCE = 4096, 1 << 15
# Looking for the walks that have ended costs as much as a step does.
STEPS_BETWEEN_LOOKS = 4


@dataclass(frozen=True, eq=False)
class Votes:
    """Leaves hold class shares."""

    sharpness: float

    def __call__(self, mean: Array) -> Array:
        return softmax(self.sharpness * np.log(mean + VOTE_FLOOR / mean.shape[1]))


@dataclass(frozen=True, eq=False)
class Shares:
    """Leaves hold the share of their rows at or below each knot (Meinshausen, 2006)."""

    knots: Array
    quantile: float

    def __call__(self, mean: Array) -> Array:
        rows, last = np.arange(len(mean)), len(self.knots) - 1
        upper = np.minimum((mean < self.quantile).sum(axis=1), last)
        lower = np.maximum(upper - 1, 0)
        rise = np.maximum(mean[rows, upper] - mean[rows, lower], 1e-12)
        along = np.clip((self.quantile - mean[rows, lower]) / rise, 0, 1)
        return np.asarray(self.knots[lower] + along * (self.knots[upper] - self.knots[lower]))


def rounded_down(thresholds: Array) -> Array:
    """As float32. Inputs are float32 too, so this changes no comparison."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def widened(start: LinearStart | None, inputs: Array) -> Array:
    """With a linear model's scores as further columns, one split can cut across many."""
    if start is None:
        return inputs
    return np.concatenate([inputs, start.raw(inputs).astype(np.float32)], axis=1)


@dataclass(frozen=True)
class _Nodes:
    """Node n is at 2n, and `onward` has its children at 2n and 2n + 1. A leaf leads to itself."""

    roots: Array
    onward: Array
    feature: Array
    threshold: Array
    leaf: Array


@dataclass(frozen=True, eq=False)
class ForestTrees(Learner):
    # Each tree's number of nodes. A node's children are counted from its tree's root, or are -1.
    size: Array
    children: Array
    feature: Array
    threshold: Array
    leaf_values: Array
    # With none, leaves hold the prediction itself.
    reading: Votes | Shares | None
    start: LinearStart | None = None

    @cached_property
    def _nodes(self) -> _Nodes:
        roots, own = np.cumsum(self.size) - self.size, np.arange(len(self.children))[:, None]
        is_leaf = self.children[:, :1] == -1
        onward = np.where(is_leaf, own, self.children + np.repeat(roots, self.size)[:, None])
        if ((onward <= own) & ~is_leaf).any() or onward.max() >= len(onward):
            raise ValueError("a tree points outside itself")
        leaf = np.where(is_leaf[:, 0], np.cumsum(is_leaf) - 1, -1).astype(np.int32)
        by_node = (np.maximum(self.feature, 0), rounded_down(self.threshold), leaf)
        return _Nodes(2 * roots, 2 * onward.ravel(), *(np.repeat(one, 2) for one in by_node))

    def __getstate__(self) -> dict[str, object]:
        return {name: one for name, one in vars(self).items() if name != "_nodes"}

    def parts(self, count: int) -> list[Learner]:
        if len(self.size) < count:
            return []
        trees = np.linspace(0, len(self.size), count + 1).astype(int)
        nodes = np.append(0, np.cumsum(self.size))[trees]
        leaves = np.append(0, np.cumsum(self.children[:, 0] == -1))[nodes]
        return [
            replace(
                self,
                size=self.size[trees[one] : trees[one + 1]],
                children=self.children[nodes[one] : nodes[one + 1]],
                feature=self.feature[nodes[one] : nodes[one + 1]],
                threshold=self.threshold[nodes[one] : nodes[one + 1]],
                leaf_values=self.leaf_values[leaves[one] : leaves[one + 1]],
            )
            for one in range(count)
        ]

    def _leaves(self, inputs: Array, roots: Array) -> Array:
        nodes, cells = self._nodes, inputs.ravel()
        at = np.repeat(roots, len(inputs))
        offsets = np.tile(np.arange(len(inputs)) * inputs.shape[1], len(roots))
        leaves, walking = np.empty(len(at), np.intp), np.arange(len(at))
        while len(at):
            for _ in range(STEPS_BETWEEN_LOOKS):
                goes_right = cells.take(offsets + nodes.feature.take(at)) > nodes.threshold.take(at)
                at = nodes.onward.take(at + goes_right)
            leaves[walking] = reached = nodes.leaf.take(at)
            going = np.flatnonzero(reached < 0)
            at, offsets, walking = at.take(going), offsets.take(going), walking.take(going)
        return leaves.reshape(len(roots), len(inputs))

    def _mean(self, inputs: Array) -> Array:
        roots, step = self._nodes.roots, WALKS_AT_ONCE // len(inputs)
        total = np.zeros((len(inputs), self.leaf_values.shape[1]))
        for first in range(0, len(roots), step):
            leaves = self._leaves(inputs, roots[first : first + step])
            total += self.leaf_values.take(leaves, axis=0).sum(axis=0, dtype=np.float64)
        return total / len(roots)

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        inputs = widened(self.start, inputs)
        chunks = [inputs[at : at + ROWS_AT_ONCE] for at in range(0, len(inputs), ROWS_AT_ONCE)]
        if len(chunks) == 1:
            mean = self._mean(inputs)
        else:
            with ThreadPoolExecutor(threads) as pool:
                mean = np.concatenate(list(pool.map(self._mean, chunks)))
        return self.reading(mean) if self.reading else mean
