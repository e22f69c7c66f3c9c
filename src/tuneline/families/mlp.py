"""Neural networks: multi-layer perceptrons, trained an epoch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from types import MappingProxyType

import numpy as np

from tuneline.arrays import Array
from tuneline.families.family import (
    CLASS_WEIGHT,
    DERIVED,
    LOG_SCALE,
    RAMPS,
    Examples,
    Family,
    Tunable,
)
from tuneline.families.perceptron import Perceptron, Weights
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import Link
from tuneline.model.learners.networks import Networks, Waves
from tuneline.model.transforms.transform import EncodingSpec

NETWORKS = Range(1, 5, integer=True)
# On a large table networks are slow and differ little, so fewer are averaged.
CELLS_IN_ALL_NETWORKS, FEWEST_NETWORKS = 4_000_000, 2
# Smaller steps than these hold Python's lock for most of their time.
FEWEST_ROWS_FOR_THREADS = 5000
# Averaged networks overfit later than one does.
EXTRA_EPOCHS = 1.2
# On a large table the search tries no more epochs than the larger of these two allows.
ENOUGH_EPOCHS, ENOUGH_ROWS_SEEN = 24, 1_500_000


def _perceptrons(examples: Examples, values: Hyperparameters, seed: int) -> list[Perceptron]:
    return [Perceptron(examples, values, [seed, one]) for one in range(values["networks"])]


def _learner(networks: Sequence[Weights], columns: Array, link: Link) -> Networks:
    layers = list(zip(*(one.layers for one in networks), strict=True))
    weights, biases = (
        [np.stack([one[part] for one in layer]) for layer in layers] for part in (0, 1)
    )
    weights[0] *= np.stack([one.scales for one in networks])[:, :, None]
    frequencies = np.stack([one.frequencies for one in networks])
    waves = Waves(columns, frequencies, np.stack([one.phases for one in networks]))
    return Networks(weights, biases, link, waves if len(columns) else None)


class Mlp(Family):
    name = "mlp"
    grown = "epochs"
    averaged = "networks"
    settled = ("epochs", "networks")
    fewest_steps = 7
    turns_per_trial = 2
    tunables = MappingProxyType(
        {
            "learning_rate": Tunable(
                0.001, Range(1e-9, 10), Range(0.002, 0.02, True), "Adam's step size"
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
                64, Range(1, 10_000, integer=True), Range(32, 128, True, True), "width of each"
            ),
            "alpha": Tunable(1.0, Range(0, 1e9), Range(0.01, 20.0, True), "L2 penalty"),
            "dropout": Tunable(0.0, Range(0, 0.9), Range(0.0, 0.3), "share of the units left out"),
            "waves": Tunable(
                0, Range(0, 64, integer=True), Choice((0, 3, 6)), "also cosines of each number"
            ),
            "frequency": Tunable(
                1.0, Range(1e-3, 1000), Range(0.5, 4.0, True), "how fast the waves turn at first"
            ),
            "ramps": RAMPS,
            "networks": Tunable(
                1, Range(1, 100, integer=True), NETWORKS, "how many networks are averaged"
            ),
            "log_scale": LOG_SCALE,
            "derived": DERIVED,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(
            most_levels=32,
            squash=True,
            compress=True,
            ramps=values["ramps"],
            derived=values["derived"],
        )

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Networks:
        def trained(member: Perceptron) -> Weights:
            return next(islice(member.epochs(), values["epochs"] - 1, None))

        members = _perceptrons(examples, values, seed)
        threads = threads if len(examples.target) >= FEWEST_ROWS_FOR_THREADS else 1
        with ThreadPoolExecutor(threads) as pool:
            networks = list(pool.map(trained, members))
        return _learner(networks, members[0].columns, examples.loss.link)

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        members = _perceptrons(examples, values, seed)
        epochs = zip(*(member.epochs() for member in members), strict=True)
        for epoch, networks in enumerate(islice(epochs, steps[-1]), 1):
            if epoch in steps:
                yield _learner(networks, members[0].columns, examples.loss.link)(inputs)

    def ranges_for(self, cells: int, outputs: int) -> dict[str, Dimension]:
        most = max(FEWEST_NETWORKS, CELLS_IN_ALL_NETWORKS // cells)
        return {"networks": replace(NETWORKS, high=min(NETWORKS.high, most))}

    def search_params(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        allowed = bounds(space["epochs"])
        most = min(allowed.high, max(allowed.low, ENOUGH_EPOCHS, ENOUGH_ROWS_SEEN / rows))
        return self.quick_params(values | {"epochs": most}, rows)

    def quick_params(self, values: Hyperparameters, rows: int) -> Hyperparameters:
        return values | {"networks": 1, "epochs": max(1, round(values["epochs"] / EXTRA_EPOCHS))}

    def final_params(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        passes = nearest(space["epochs"], steps * EXTRA_EPOCHS)
        # Averaging more networks never hurts, so there is nothing to search.
        return values | {"epochs": passes, "networks": bounds(space["networks"]).high}
