"""Neural networks: scikit-learn's multi-layer perceptron, trained an epoch at a time."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays
from tuneline.families.family import CLASS_WEIGHT, RAMPS, Examples, Family, Predict, Tunable
from tuneline.families.space import Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import class_probabilities
from tuneline.model.encoding import Style

BATCHES_PER_EPOCH = 12
SMALLEST_BATCH, LARGEST_BATCH = 64, 512
# On a larger table each epoch draws this many rows afresh, so that its time stops growing.
MOST_ROWS_PER_EPOCH = 200_000
# Share of the weights' running average that each epoch replaces.
AVERAGING = 0.3
# Averaged networks overfit later than one does.
EXTRA_EPOCHS = 1.2
# On a large table the search tries no more epochs than the larger of these two allows.
ENOUGH_EPOCHS, ENOUGH_ROWS_SEEN = 24, 1_500_000
Layers = list[tuple[Array, Array]]


def _epochs(
    examples: Examples, values: Hyperparameters, seed: int, number: int
) -> Iterator[Layers]:
    """One network's weights after each epoch, averaged over the last few to calm Adam's noise."""
    import sklearn
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    rows, random = len(examples.target), np.random.default_rng([seed, number])
    batch = min(rows, max(SMALLEST_BATCH, min(LARGEST_BATCH, rows // BATCHES_PER_EPOCH)))
    network = (MLPClassifier if examples.classes else MLPRegressor)(
        hidden_layer_sizes=[values["units"]] * values["layers"],
        learning_rate_init=values["learning_rate"],
        # scikit-learn divides the penalty by the batch size; this makes it one for the table.
        alpha=values["alpha"] * batch / rows,
        batch_size=batch,
        random_state=np.random.RandomState(random.bit_generator),
    )
    target = examples.target if examples.classes else examples.target.astype(np.float32)
    row_weights = examples.weights(values)
    extra: dict[str, Any] = {"classes": np.arange(examples.classes)} if examples.classes else {}
    averaged: list[Array] = []
    while True:
        seen: slice | Array = slice(None)
        if rows > MOST_ROWS_PER_EPOCH:
            seen = random.choice(rows, MOST_ROWS_PER_EPOCH, replace=False)
        extra["sample_weight"] = None if row_weights is None else row_weights[seen]
        with (
            warnings.catch_warnings(),
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            # scikit-learn swallows Ctrl-C and warns instead.
            warnings.filterwarnings("error", "Training interrupted")
            network.partial_fit(examples.inputs[seen], target[seen], **extra)
        extra.pop("classes", None)
        weights = [*network.coefs_, *network.intercepts_]
        for one in weights:
            # Unused weights decay into subnormal numbers, on which CPUs are many times slower.
            one[np.abs(one) < 1e-12] = 0
        averaged = [
            old + AVERAGING * (new - old)
            for old, new in zip(averaged or weights, weights, strict=True)
        ]
        yield list(
            zip(averaged[: len(network.coefs_)], averaged[len(network.coefs_) :], strict=True)
        )


def _forward(networks: Sequence[Layers], inputs: Array, is_classifier: bool) -> Array:
    # In float32 a row's result would depend on the rows beside it.
    outputs, wide = [], inputs.astype(np.float64)
    for layers in networks:
        signal = wide
        for weights, biases in layers[:-1]:
            signal = np.maximum(signal @ weights + biases, 0)
        raw = signal @ layers[-1][0] + layers[-1][1]
        outputs.append(class_probabilities(raw) if is_classifier else raw)
    return np.asarray(np.mean(outputs, axis=0))


class Mlp(Family):
    name = "mlp"
    grown = "epochs"
    averaged = "networks"
    settled = ("epochs", "networks")
    fewest_steps = 7
    turns_per_trial = 3
    libraries = ("sklearn.neural_network",)
    tunables = MappingProxyType(
        {
            "learning_rate": Tunable(
                0.001, Range(1e-9, 10), Range(0.001, 0.03, True), "Adam's step size"
            ),
            "epochs": Tunable(
                30,
                Range(1, 100_000, integer=True),
                Range(2, 200, True, True),
                "passes over the rows",
            ),
            "layers": Tunable(
                2, Range(1, 20, integer=True), Range(1, 3, integer=True), "hidden layers"
            ),
            "units": Tunable(
                64, Range(1, 10_000, integer=True), Range(16, 128, True, True), "width of each"
            ),
            "alpha": Tunable(1.0, Range(0, 1e9), Range(0.01, 100.0, True), "L2 penalty"),
            "ramps": RAMPS,
            "networks": Tunable(
                1,
                Range(1, 100, integer=True),
                Range(1, 3, integer=True),
                "how many networks are averaged",
            ),
            "class_weight": CLASS_WEIGHT,
        }
    )

    def style(self, values: Hyperparameters) -> Style:
        return Style(most_levels=32, squash=True, ramps=values["ramps"])

    def _networks(
        self, examples: Examples, values: Hyperparameters, seed: int, steps: Sequence[int]
    ) -> Iterator[Sequence[Layers]]:
        members = [_epochs(examples, values, seed, number) for number in range(values["networks"])]
        for epoch in range(1, steps[-1] + 1):
            networks = [next(member) for member in members]
            if epoch in steps:
                yield networks

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        networks = next(self._networks(examples, values, seed, [values["epochs"]]))
        state = {"is_classifier": np.array(examples.classes > 0)}
        for depth, layer in enumerate(zip(*networks, strict=True)):
            state[f"weights_{depth}"], state[f"biases_{depth}"] = map(
                np.stack, zip(*layer, strict=True)
            )
        return state

    def restore(self, state: Arrays, threads: int) -> Predict:
        depths = range(sum(name.startswith("weights_") for name in state))
        networks = [
            [
                (state[f"weights_{depth}"][number], state[f"biases_{depth}"][number])
                for depth in depths
            ]
            for number in range(len(state["weights_0"]))
        ]
        return lambda inputs: _forward(networks, inputs, bool(state["is_classifier"]))

    def grow(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        for networks in self._networks(examples, values, seed, steps):
            yield _forward(networks, inputs, examples.classes > 0)

    def draft(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        allowed = bounds(space["epochs"])
        most = min(allowed.high, max(allowed.low, ENOUGH_EPOCHS, ENOUGH_ROWS_SEEN / rows))
        return values | {"networks": 1, "epochs": math.ceil(most / EXTRA_EPOCHS)}

    def final(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        epochs = nearest(space["epochs"], steps * EXTRA_EPOCHS)
        # Averaging more networks never hurts, so there is nothing to search.
        return values | {"epochs": epochs, "networks": bounds(space["networks"]).high}
