"""The mean of a few multi-layer perceptrons of one shape."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import Link, linked
from tuneline.model.learners.learner import Learner

# Keeps a chunk's signals in the processor's cache.
ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Waves:
    """Periodic embeddings of some inputs (Gorishniy and others, 2022)."""

    # The input of each wave.
    columns: Array
    # By network, and then by wave.
    frequencies: Array
    phases: Array

    def appended(self, inputs: Array, network: int) -> Array:
        angles = inputs[:, self.columns] * self.frequencies[network] + self.phases[network]
        return np.concatenate([inputs, np.cos(angles)], axis=1)


@dataclass(frozen=True, eq=False)
class Networks(Learner):
    # By layer, and then by network.
    weights: list[Array]
    biases: list[Array]
    link: Link
    waves: Waves | None = None

    def _raw(self, inputs: Array, network: int) -> Array:
        signal = self.waves.appended(inputs, network) if self.waves else inputs
        # In float32 a row's result would depend on the rows beside it.
        signal = signal.astype(np.float64) @ self.weights[0][network] + self.biases[0][network]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            signal = np.maximum(signal, 0, out=signal) @ weights[network] + biases[network]
        return np.asarray(signal)

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        chunks = [inputs[at : at + ROWS_AT_ONCE] for at in range(0, len(inputs), ROWS_AT_ONCE)]
        outputs = [
            linked(self.link, np.concatenate([self._raw(chunk, network) for chunk in chunks]))
            for network in range(len(self.weights[0]))
        ]
        return np.asarray(sum(outputs) / len(outputs))
