"""LightGBM's trees, in its own text format."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import Link, linked
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.lightgbm_import import load_lightgbm
from tuneline.model.learners.linear import LinearStart

# Every row passes these many trees before the next ones, which keeps them in the processor's cache.
TREES_AT_ONCE = 250
END = "end of trees\n"


def _numbers(text: str, key: str) -> Array:
    """Those of every line with this key."""
    return np.fromstring(" ".join(re.findall(f"\n{key}=(.*)", text)).strip(), np.int64, sep=" ")


def _check_trees(text: str) -> None:
    """LightGBM follows a file's indices unchecked, so a wrong one would crash or hang it."""
    splits = _numbers(text, "num_leaves") - 1
    features, [last_feature] = _numbers(text, "split_feature"), _numbers(text, "max_feature_idx")
    if len(features) != splits.sum() or ((features < 0) | (features > last_feature)).any():
        raise ValueError("a split has no feature")
    size = np.repeat(splits, splits)
    own = np.arange(len(size)) - np.repeat(np.cumsum(splits) - splits, splits)
    for side in ("left_child", "right_child"):
        # Leaf n is written as -1 - n.
        child = _numbers(text, side)
        if not np.where(child < 0, ~child <= size, (own < child) & (child < size)).all():
            raise ValueError("a tree points outside itself")


@dataclass(frozen=True, eq=False)
class BoostedTrees(Learner):
    text: Array
    link: Link
    start: LinearStart | None = None

    @cached_property
    def _boosters(self) -> list[Any]:
        """One for each block of rounds, since threads cannot ask one for different rounds."""
        # Given the trees' sizes, LightGBM reads them in threads, where an error ends the process.
        text = re.sub(r"\ntree_sizes=.*", "", self.text.tobytes().decode(), count=1)
        _check_trees(text)
        head, *trees = re.split(r"(?<=\n)(?=Tree=)", text.partition(END)[0])
        [in_a_round] = _numbers(head, "num_tree_per_iteration")
        step = in_a_round * max(1, TREES_AT_ONCE // in_a_round)
        blocks = ("".join(trees[first : first + step]) for first in range(0, len(trees), step))
        return [load_lightgbm().Booster(model_str=head + block + END) for block in blocks]

    def __getstate__(self) -> dict[str, Any]:
        return {name: one for name, one in vars(self).items() if name != "_boosters"}

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        raw = sum(
            one.predict(inputs, raw_score=True, num_threads=threads) for one in self._boosters
        )
        raw = np.reshape(raw, (len(inputs), -1))
        return linked(self.link, raw + self.start.raw(inputs) if self.start else raw)
