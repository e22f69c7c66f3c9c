"""Each column's effect on a row's prediction: Shapley values, sampled along fixed walks.

A walk starts at a made-up typical row, and takes on the real row's columns one at a time. What the
output gains at each step is that column's. Every order is walked backwards too, which shares the
joint effect of two columns equally. Only outputs are asked for, so any model can be explained.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.model.model import CHUNK_CELLS, Background, Member, Model, threads_for


@dataclass(frozen=True)
class Explanation:
    """In the target's units, or in probability. A row's base and effects sum to its prediction."""

    base: Array
    # A column for each of the schema's.
    effects: Array


def _shared_out(model: Model, background: Background) -> Iterator[tuple[Member, Background]]:
    """Each member walks its share of the walks, so a blend costs what one model does."""
    count = len(background.rows)
    ends = np.round(np.cumsum([one.share for one in model.spec.members]) * count).astype(int)
    for member, start, end in zip(model.members, [0, *ends], ends, strict=False):
        if end > start:
            rows, orders = background.rows[start:end], background.orders[start:end]
            yield member, Background(np.vstack([rows, rows]), np.vstack([orders, orders[:, ::-1]]))


def _walked(
    model: Model, member: Member, walks: Background, features: Array, explained: Array
) -> Explanation:
    """Sums over the walks. `explained` is the place of each row's output that is followed."""

    def outputs(points: Array) -> Array:
        return model.adjusted(member(points, threads_for(points))).reshape(len(points), -1)

    slices = list(model.schema.feature_slices().values())
    points = np.repeat(walks.rows[:, None], len(features), axis=1)
    reached = outputs(walks.rows)[:, explained]
    base, effects = reached.sum(axis=0), np.zeros((len(features), len(slices)))
    for columns in walks.orders.T:
        has_moved = np.empty(reached.shape, bool)
        for walk, column in enumerate(columns):
            old, new = walks.rows[walk, slices[column]], features[:, slices[column]]
            has_moved[walk] = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=1)
            points[walk, :, slices[column]] = new
        movers, rows = np.nonzero(has_moved)
        if len(rows):
            now = outputs(points[movers, rows])[np.arange(len(rows)), explained[rows]]
            np.add.at(effects, (rows, columns[movers]), now - reached[movers, rows])
            reached[movers, rows] = now
    return Explanation(base, effects)


def explanation(
    model: Model, background: Background, features: Array, outputs: Array, explained: Array
) -> Explanation:
    """`explained` is the class whose probability is explained in each row, or 0 for a number."""
    features, model = model.member_features(features), model.after_texts()
    base, effects = np.zeros(len(features)), np.zeros((len(features), len(model.schema.columns)))
    count = 2 * len(background.rows)
    for member, walks in _shared_out(model, background):
        step = CHUNK_CELLS // walks.rows.size + 1
        for rows in (slice(start, start + step) for start in range(0, len(features), step)):
            sums = _walked(model, member, walks, features[rows], explained[rows])
            base[rows] += sums.base / count
            effects[rows] += sums.effects / count
    predictions = outputs if outputs.ndim == 1 else outputs[np.arange(len(outputs)), explained]
    # Shares are rounded to whole walks, and a calibrated mean is not quite the mean of calibrated
    # members. The little that this leaves goes to the columns by the size of their effects.
    left = predictions - base - effects.sum(axis=1)
    sizes = np.abs(effects)
    sizes[~sizes.any(axis=1)] = 1
    return Explanation(base, effects + left[:, None] * sizes / sizes.sum(axis=1, keepdims=True))
