"""A linear model, alone or as the start that trees correct."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import Link, linked
from tuneline.model.encoder import CELLS_AT_ONCE, Encoder
from tuneline.model.learners.learner import Learner


@dataclass(frozen=True, eq=False)
class LinearModel(Learner):
    coefficients: Array
    intercept: Array
    link: Link

    def raw(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self.coefficients + self.intercept).reshape(len(inputs), -1)

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        return linked(self.link, self.raw(inputs))


@dataclass(frozen=True, eq=False)
class LinearStart:
    """It encodes the trees' inputs again for itself, and uses the `kept` ones."""

    encoder: Encoder
    kept: Array
    line: LinearModel

    def raw(self, inputs: Array) -> Array:
        step = CELLS_AT_ONCE // self.encoder.width + 1
        chunks = (inputs[start : start + step] for start in range(0, len(inputs), step))
        return np.concatenate([self.line.raw(self.encoder(one)[:, self.kept]) for one in chunks])
