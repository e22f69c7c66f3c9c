"""Permutation importance: how much the loss rises when one column is shuffled."""

from collections.abc import Callable, Sequence

import numpy as np

from tuneline.arrays import Array, spread
from tuneline.data.schema import Schema

MOST_SHOWN = 20
MOST_SHUFFLES = 60
ROWS_IN_ALL_SHUFFLES = 12_000
FEWEST_ROWS, MOST_ROWS = 500, 5000
# Predicting takes longer with every class, and each row then says more.
MOST_THRIFT = 3


def affordable(rows: int, schema: Schema) -> int:
    """How many rows to predict, given how many it would be for a number or two classes."""
    return round(rows / min(max(1, len(schema.classes) - 1) ** 0.5, MOST_THRIFT))


def permutation_importance(
    schema: Schema, features: Array, loss: Callable[[Array, Array], float]
) -> dict[str, float]:
    """The most important columns first. `loss` takes features, and the rows that they are of."""
    slices = schema.feature_slices()
    rows = ROWS_IN_ALL_SHUFFLES // min(len(slices), MOST_SHUFFLES)
    rows = affordable(min(max(rows, FEWEST_ROWS), MOST_ROWS), schema)
    # Few rows are repeated, so that each meets several shuffles.
    sample = np.tile(spread(len(features), rows), max(1, rows // len(features)))
    features = features[sample]
    order, intact = np.random.default_rng(0).permutation(len(sample)), loss(features, sample)

    def rise(names: Sequence[str]) -> float:
        shuffled = features.copy()
        for name in names:
            shuffled[:, slices[name]] = features[order, slices[name]]
        return loss(shuffled, sample) - intact

    # A wide table is shuffled in blocks first, and only the telling blocks are looked into.
    names = list(slices)
    while len(names) > MOST_SHUFFLES:
        blocks = [names[start::MOST_SHUFFLES] for start in range(MOST_SHUFFLES)]
        telling = sorted(blocks, key=rise, reverse=True)[:MOST_SHOWN]
        names = [name for block in telling for name in block]
    rises = sorted(((name, rise([name])) for name in names), key=lambda pair: -pair[1])
    return dict(rises[:MOST_SHOWN])
