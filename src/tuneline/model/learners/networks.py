"""The mean of a few multi-layer perceptrons of one shape."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import Link, linked
from tuneline.model.learners.learner import Learner


@dataclass(frozen=True, eq=False)
class Networks(Learner):
    # By layer, and then by network.
    weights: list[Array]
    biases: list[Array]
    link: Link

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        # In float32 a row's result would depend on the rows beside it.
        outputs, wide = [], inputs.astype(np.float64)
        for network in range(len(self.weights[0])):
            signal = wide @ self.weights[0][network] + self.biases[0][network]
            for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
                signal = np.maximum(signal, 0, out=signal) @ weights[network] + biases[network]
            outputs.append(linked(self.link, signal))
        return np.asarray(sum(outputs) / len(outputs))
