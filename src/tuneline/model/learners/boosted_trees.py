"""LightGBM's trees, in its own text format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import Link, linked
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.lightgbm_import import load_lightgbm
from tuneline.model.learners.linear import LinearStart


@dataclass(frozen=True, eq=False)
class BoostedTrees(Learner):
    text: Array
    link: Link
    start: LinearStart | None = None

    @cached_property
    def _booster(self) -> Any:
        return load_lightgbm().Booster(model_str=self.text.tobytes().decode())

    def __getstate__(self) -> dict[str, Any]:
        return {name: one for name, one in vars(self).items() if name != "_booster"}

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        raw = self._booster.predict(inputs, raw_score=True, num_threads=threads)
        raw = np.reshape(raw, (len(inputs), -1))
        return linked(self.link, raw + self.start.raw(inputs) if self.start else raw)
