"""Metrics of predicted numbers."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tuneline.arrays import Array
from tuneline.metrics.outcomes import Regressed, UndefinedError


def absolute_loss(truth: ArrayLike, predicted: ArrayLike) -> Array:
    """|truth - prediction| for each row."""
    return np.asarray(np.abs(np.subtract(truth, predicted, dtype=np.float64)))


def mae(outcome: Regressed) -> float:
    return float(absolute_loss(outcome.truth, outcome.predicted).mean())


def mse(outcome: Regressed) -> float:
    return outcome.mean_square_error


def rmse(outcome: Regressed) -> float:
    return math.sqrt(mse(outcome))


def r2(outcome: Regressed) -> float:
    if outcome.truth.min() == outcome.truth.max():
        raise UndefinedError("all rows have the same true value")
    return 1 - mse(outcome) / float(outcome.truth.var())
