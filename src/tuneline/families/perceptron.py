"""One multi-layer perceptron, trained by Adam on any of our losses.

Its inputs are the encoded columns and cosine waves of the numbers among them. Each input has a
scale that learns quickly, so that a useless one fades (Holzmüller and others, 2024).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tuneline.arrays import Array, rows_of, spread
from tuneline.families.family import Examples
from tuneline.families.space import Hyperparameters

BATCHES_PER_EPOCH = 12
SMALLEST_BATCH, LARGEST_BATCH = 64, 256
# On a larger table each epoch draws this many rows afresh, so that its time stops growing.
MOST_ROWS_PER_EPOCH = 60_000
# Share of the weights' running average that each epoch replaces.
AVERAGING = 0.3
MOMENTUM, MEMORY = 0.9, 0.98
# How many times faster than a weight an input's scale learns.
SCALE_HASTE = 6
# Unused weights decay into subnormal numbers, on which CPUs are many times slower.
NEGLIGIBLE = 1e-12
# An input with fewer values than this has no shape for a wave to follow.
FEWEST_WAVED_VALUES, MOST_WAVES = 5, 256
# Waves start quieter than the columns, so that the first thing learnt is a trend.
WAVE_SCALE = 0.5
# Dropout takes its masks from one long draw, since a draw for each batch would double the time.
DROPOUT_DRAWS = 1 << 16


@dataclass(frozen=True)
class Weights:
    """Views of one vector, so that Adam takes one step for all."""

    flat: Array
    frequencies: Array
    phases: Array
    scales: Array
    layers: list[tuple[Array, Array]]

    @classmethod
    def of(cls, waves: int, sizes: list[int], flat: Array | None = None) -> "Weights":
        shapes = [(before + 1, after) for before, after in pairwise(sizes)]
        ends = np.cumsum([waves, waves, sizes[0], *map(math.prod, shapes)])
        flat = np.zeros(ends[-1], np.float32) if flat is None else flat
        frequencies, phases, scales, *blocks = np.split(flat, ends[:-1])
        blocks = [block.reshape(shape) for block, shape in zip(blocks, shapes, strict=True)]
        return cls(flat, frequencies, phases, scales, [(one[:-1], one[-1]) for one in blocks])


def waved_columns(inputs: Array, waves: int) -> Array:
    """The input of each wave."""
    ordered = np.sort(inputs[spread(len(inputs), 300)], axis=0)
    columns = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) >= FEWEST_WAVED_VALUES - 1)
    return np.tile(columns, min(waves, MOST_WAVES // max(1, len(columns))))


class Perceptron:
    def __init__(self, examples: Examples, values: Hyperparameters, seed: list[int]) -> None:
        self._examples, self._values = examples, values
        self._random, self._row_weights = np.random.default_rng(seed), examples.weights(values)
        self.columns = waved_columns(examples.inputs, values["waves"])
        first, hidden = examples.inputs.shape[1] + len(self.columns), [values["units"]]
        self._shape = len(self.columns), [first, *hidden * values["layers"], examples.loss.width]
        self._weights, self._gradient = self._first_weights(), Weights.of(*self._shape)
        draws = self._random.random(DROPOUT_DRAWS + 2 * LARGEST_BATCH * values["units"], np.float32)
        self._masks = (draws >= values["dropout"]) / np.float32(1 - values["dropout"])

    def _first_weights(self) -> Weights:
        first, random = Weights.of(*self._shape), self._random
        first.frequencies[:] = random.normal(0, self._values["frequency"], len(self.columns))
        first.phases[:] = random.uniform(-np.pi, np.pi, len(self.columns))
        first.scales[:] = 1
        first.scales[self._examples.inputs.shape[1] :] = WAVE_SCALE
        for layer in first.layers:
            # Glorot's start.
            reach = np.sqrt(6 / sum(layer[0].shape))
            for part in layer:
                part[:] = random.uniform(-reach, reach, part.shape)
        weights, biases = first.layers[-1]
        weights *= 0.3
        biases[:] = self._examples.loss.starting_scores(self._examples.target, self._row_weights)
        return first

    def _activate(self, hidden: Array) -> Array:
        """Apply ReLU and dropout in place, and return the slope of that."""
        slopes = (hidden > 0).astype(np.float32)
        if self._values["dropout"]:
            start = self._random.integers(DROPOUT_DRAWS)
            slopes *= self._masks[start : start + hidden.size].reshape(hidden.shape)
        hidden *= slopes
        return np.asarray(slopes)

    def _backpropagate(self, batch: Array) -> None:
        """Write the gradient of the batch's mean loss."""
        own, gradient, examples = self._weights, self._gradient, self._examples
        plain = examples.inputs[batch]
        waved = plain[:, self.columns]
        angles = waved * own.frequencies + own.phases
        inputs = np.concatenate([plain, np.cos(angles)], axis=1)
        signals, activation_slopes = [inputs * own.scales], []
        for weights, biases in own.layers[:-1]:
            signals.append(signals[-1] @ weights + biases)
            activation_slopes.append(self._activate(signals[-1]))
        raw = signals[-1] @ own.layers[-1][0] + own.layers[-1][1]

        slopes = examples.loss.slopes(examples.target[batch], raw)[1] / len(batch)
        if (row_weights := rows_of(self._row_weights, batch)) is not None:
            slopes *= row_weights[:, None]
        slopes = slopes.astype(np.float32)
        for depth in reversed(range(len(own.layers))):
            np.matmul(signals[depth].T, slopes, out=gradient.layers[depth][0])
            slopes.sum(axis=0, out=gradient.layers[depth][1])
            slopes = np.dot(slopes, own.layers[depth][0].T)
            if depth:
                slopes *= activation_slopes[depth - 1]
        np.einsum("ij,ij->j", slopes, inputs, out=gradient.scales)
        if len(self.columns):
            slopes = slopes[:, plain.shape[1] :] * -own.scales[plain.shape[1] :] * np.sin(angles)
            slopes.sum(axis=0, out=gradient.phases)
            np.einsum("ij,ij->j", slopes, waved, out=gradient.frequencies)

    def epochs(self) -> Iterator[Weights]:
        """The weights after each epoch, averaged over the last few to calm Adam's noise."""
        flat, gradient = self._weights.flat, self._gradient.flat
        rows = len(self._examples.target)
        size = min(rows, max(SMALLEST_BATCH, min(LARGEST_BATCH, rows // BATCHES_PER_EPOCH)))
        penalty, rate = Weights.of(*self._shape), Weights.of(*self._shape)
        for penalised in (penalty.scales, *(weights for weights, _ in penalty.layers)):
            penalised[:] = self._values["alpha"] / rows
        rate.flat[:] = self._values["learning_rate"]
        rate.scales[:] *= SCALE_HASTE
        mean, square = np.zeros((2, len(flat)), np.float32)
        averaged, steps = None, 0
        while True:
            order = self._random.permutation(rows)[:MOST_ROWS_PER_EPOCH]
            for batch in np.array_split(order, round(len(order) / size)):
                self._backpropagate(batch)
                gradient += penalty.flat * flat
                mean += (1 - MOMENTUM) * (gradient - mean)
                square += (1 - MEMORY) * (gradient * gradient - square) + NEGLIGIBLE**2
                steps += 1
                unbiased = (1 - MEMORY**steps) ** 0.5 / (1 - MOMENTUM**steps)
                flat -= unbiased * rate.flat * mean / (np.sqrt(square) + 1e-8)
            for one in (flat, mean):
                one[np.abs(one) < NEGLIGIBLE] = 0
            averaged = flat.copy() if averaged is None else averaged + AVERAGING * (flat - averaged)
            yield Weights.of(*self._shape, averaged)
