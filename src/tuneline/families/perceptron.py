"""One multi-layer perceptron, trained by Adam on any of our losses."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.families.family import Examples
from tuneline.families.space import Hyperparameters

BATCHES_PER_EPOCH = 12
SMALLEST_BATCH, LARGEST_BATCH = 64, 512
# On a larger table each epoch draws this many rows afresh, so that its time stops growing.
MOST_ROWS_PER_EPOCH = 200_000
# Share of the weights' running average that each epoch replaces.
AVERAGING = 0.3
MOMENTUM, MEMORY = 0.9, 0.99
# Unused weights decay into subnormal numbers, on which CPUs are many times slower.
NEGLIGIBLE = 1e-12
Layers = list[tuple[Array, Array]]


def _layers(flat: Array, sizes: list[int]) -> Layers:
    """Each layer's weights and biases, as views of one vector, so that Adam takes one step."""
    layers, start = [], 0
    for before, after in pairwise(sizes):
        block = flat[start : start + (before + 1) * after].reshape(before + 1, after)
        layers.append((block[:-1], block[-1]))
        start += block.size
    return layers


def _backpropagate(
    examples: Examples, batch: Array, row_weights: Array | None, layers: Layers, gradients: Layers
) -> None:
    """Write the gradient of the batch's mean loss into `gradients`."""
    signals = [examples.inputs[batch]]
    for weights, biases in layers[:-1]:
        hidden = signals[-1] @ weights
        hidden += biases
        signals.append(np.maximum(hidden, 0, out=hidden))
    raw = signals[-1] @ layers[-1][0] + layers[-1][1]
    slopes = examples.loss.slopes(examples.target[batch], raw)[1] / len(batch)
    slopes = (slopes if row_weights is None else slopes * row_weights[:, None]).astype(np.float32)
    for depth in reversed(range(len(layers))):
        np.matmul(signals[depth].T, slopes, out=gradients[depth][0])
        slopes.sum(axis=0, out=gradients[depth][1])
        if depth:
            slopes = slopes @ layers[depth][0].T
            slopes *= signals[depth] > 0


def epochs(examples: Examples, values: Hyperparameters, seed: list[int]) -> Iterator[Layers]:
    """The weights after each epoch, averaged over the last few to calm Adam's noise."""
    rows, random = len(examples.target), np.random.default_rng(seed)
    size = min(rows, max(SMALLEST_BATCH, min(LARGEST_BATCH, rows // BATCHES_PER_EPOCH)))
    sizes = [examples.inputs.shape[1], *[values["units"]] * values["layers"], examples.loss.width]
    count = sum((before + 1) * after for before, after in pairwise(sizes))
    flat, gradient, penalty, mean, square = np.zeros((5, count), np.float32)
    layers, gradients = _layers(flat, sizes), _layers(gradient, sizes)
    row_weights = examples.weights(values)
    for (weights, biases), (penalised, _) in zip(layers, _layers(penalty, sizes), strict=True):
        # Glorot's start.
        reach = np.sqrt(6 / sum(weights.shape))
        weights[:], biases[:] = (
            random.uniform(-reach, reach, one.shape) for one in (weights, biases)
        )
        penalised[:] = values["alpha"] / rows
    layers[-1][0][:] *= 0.3
    layers[-1][1][:] = examples.loss.starting_scores(examples.target, row_weights)

    averaged, steps = None, 0
    while True:
        order = random.permutation(rows)[:MOST_ROWS_PER_EPOCH]
        for batch in np.array_split(order, round(len(order) / size)):
            _backpropagate(examples, batch, rows_of(row_weights, batch), layers, gradients)
            gradient += penalty * flat
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - MEMORY) * (gradient * gradient - square) + NEGLIGIBLE**2
            steps += 1
            unbiased = (1 - MEMORY**steps) ** 0.5 / (1 - MOMENTUM**steps)
            flat -= values["learning_rate"] * unbiased * mean / (np.sqrt(square) + 1e-8)
        for one in (flat, mean):
            one[np.abs(one) < NEGLIGIBLE] = 0
        averaged = flat.copy() if averaged is None else averaged + AVERAGING * (flat - averaged)
        yield _layers(averaged, sizes)
