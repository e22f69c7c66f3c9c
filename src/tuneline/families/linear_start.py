"""A linear model for trees to start from, since they need many splits to follow a slope."""

from dataclasses import replace

import numpy as np

from tuneline.arrays import Array, Arrays, prefixed, spread, under
from tuneline.families.family import Examples
from tuneline.families.linear import Linear
from tuneline.model.encoding import CELLS_AT_ONCE, Encoder, Style

STYLE = Style(most_levels=64, squash=True, ramps=5)
PENALTIES = (0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
# Log loss curves about this much less than squared error does, so it needs less of a penalty.
CURVATURE = 0.2
# These bound its time. The trees still see every row and column.
MOST_ROWS, MOST_COLUMNS = 10_000, 300


def _sample(examples: Examples) -> Array:
    """Some rows, with at least one of each class."""
    sample = spread(len(examples.target), MOST_ROWS)
    if examples.classes:
        return np.union1d(sample, np.unique(examples.target, return_index=True)[1])
    return sample


def fit_start(examples: Examples, balanced: bool) -> Arrays:
    from sklearn.linear_model import RidgeCV

    sample = _sample(examples)
    native, target = examples.inputs[sample], examples.target[sample]
    levels = [0] * native.shape[1]
    for column in examples.categorical:
        levels[column] = int(np.nanmax(native[:, column], initial=1)) + 1
    row_groups = np.zeros(len(target), np.uint64)
    encoder, inputs = Encoder.fit(STYLE, levels, native, target, examples.classes, row_groups)

    responses = np.eye(examples.classes)[target] if examples.classes else target[:, None]
    # Rows that chose the columns would flatter them, so other rows choose the penalty.
    judges = slice(None, None, 2 if inputs.shape[1] > MOST_COLUMNS else 1)
    centred = (responses - responses.mean(axis=0)).astype(np.float32)
    telling = np.square(inputs[1::2].T @ centred[1::2]).sum(axis=1)
    kept = np.sort(np.argsort(-telling, kind="stable")[:MOST_COLUMNS])
    inputs = inputs[:, kept].astype(np.float64)
    # Ridge regression has its leave-one-out error in closed form, so its penalty is cheap to pick.
    alpha = RidgeCV(PENALTIES).fit(inputs[judges], responses[judges]).alpha_
    values = {
        "alpha": max(1, CURVATURE * alpha) if examples.classes else alpha,
        "class_weight": "balanced" if balanced else None,
    }
    line = Linear().fit(replace(examples, inputs=inputs, target=target), values, 0, 1)
    return prefixed("encoder.", encoder.state) | line | {"kept": kept}


def start_scores(state: Arrays, inputs: Array) -> Array:
    """Raw scores in LightGBM's shape: a column for each of many classes, or else one vector."""
    encoder = Encoder(under("encoder.", state))
    chunks = np.array_split(inputs, inputs.size * STYLE.ramps // CELLS_AT_ONCE + 1)
    scores = np.concatenate(
        [encoder(chunk)[:, state["kept"]] @ state["coefficients"] for chunk in chunks]
    )
    scores = (scores + state["intercept"]).reshape(len(inputs), -1)
    return np.asarray(scores if scores.shape[1] > 1 else scores[:, 0])
