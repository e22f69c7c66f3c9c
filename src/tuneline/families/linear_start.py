"""A linear model for trees to start from, since they need many splits to follow a slope."""

import numpy as np

from tuneline.arrays import Array, rows_of, spread
from tuneline.families.family import Examples
from tuneline.families.linear import fit_line
from tuneline.metrics.losses import with_class_weight
from tuneline.model.encoder import Encoder
from tuneline.model.learners.linear import LinearStart
from tuneline.model.transforms.transform import EncodingSpec, FitRows

ENCODING = EncodingSpec(most_levels=64, squash=True, ramps=5)
PENALTIES = (0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
# These bound its time. The trees still see every row and column.
MOST_ROWS, MOST_COLUMNS = 10_000, 300


def _sample(examples: Examples) -> Array:
    """Some rows, with at least one of each class."""
    sample = spread(len(examples.target), MOST_ROWS)
    if examples.classes:
        return np.union1d(sample, np.unique(examples.target, return_index=True)[1])
    return sample


def _best_penalty(inputs: Array, responses: Array) -> float:
    """Ridge regression has its leave-one-out error in closed form, so this is cheap."""
    inputs, responses = inputs - inputs.mean(axis=0), responses - responses.mean(axis=0)
    spectrum, directions = np.linalg.eigh(inputs.T @ inputs)
    turned = inputs @ directions
    squares, pulls = np.square(turned), turned.T @ responses

    def error(penalty: float) -> float:
        shrunk = 1 / (spectrum + penalty)
        leverages = squares @ shrunk + 1 / len(inputs)
        residuals = responses - turned @ (shrunk[:, None] * pulls)
        return float(np.square(residuals / (1 - leverages[:, None])).sum())

    return min(PENALTIES, key=error)


def fit_start(examples: Examples, class_weight: str | None) -> LinearStart:
    sample = _sample(examples)
    native, target = examples.inputs[sample], examples.target[sample]
    levels = [0] * native.shape[1]
    for column in examples.categorical:
        levels[column] = int(np.nanmax(native[:, column], initial=1)) + 1
    weights, groups = rows_of(examples.row_weights, sample), np.zeros(len(target), np.uint64)
    rows = FitRows(native, np.array(levels), target, examples.classes, groups, weights)
    encoder, inputs = Encoder.fit(rows, ENCODING)

    responses = np.eye(examples.classes)[target] if examples.classes else target[:, None]
    # Rows that chose the columns would flatter them, so other rows choose the penalty.
    judges = slice(None, None, 2 if inputs.shape[1] > MOST_COLUMNS else 1)
    centred = (responses - responses.mean(axis=0)).astype(np.float32)
    telling = np.square(inputs[1::2].T @ centred[1::2]).sum(axis=1)
    kept = np.sort(np.argsort(-telling, kind="stable")[:MOST_COLUMNS])
    inputs = inputs[:, kept].astype(np.float64)
    alpha = examples.loss.curvature * _best_penalty(inputs[judges], responses[judges])
    # Without some penalty, classes that a line separates would get infinite scores.
    alpha = max(1, alpha) if examples.classes else alpha
    weights = with_class_weight(target, weights, class_weight)
    return LinearStart(encoder, kept, fit_line(inputs, target, weights, examples.loss, alpha))
