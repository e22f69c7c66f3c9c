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
    return outcome.mean(absolute_loss(outcome.truth, outcome.predicted))


def mse(outcome: Regressed) -> float:
    return outcome.mean_square_error


def rmse(outcome: Regressed) -> float:
    return math.sqrt(mse(outcome))


def r2(outcome: Regressed) -> float:
    if outcome.truth.min() == outcome.truth.max():
        raise UndefinedError("all rows have the same true value")
    return 1 - mse(outcome) / outcome.mean(np.square(outcome.truth - outcome.mean(outcome.truth)))


def rmsle(outcome: Regressed) -> float:
    if min(outcome.truth.min(), outcome.predicted.min()) < 0:
        raise UndefinedError("a value or a prediction is negative")
    return math.sqrt(outcome.mean(np.square(np.log1p(outcome.truth) - np.log1p(outcome.predicted))))


def poisson_deviances(truth: Array, predicted: Array) -> Array:
    ratios = np.divide(truth, predicted, out=np.ones(len(truth)), where=truth > 0)
    return np.asarray(2 * (truth * np.log(ratios) - truth + predicted))


def poisson(outcome: Regressed) -> float:
    if outcome.truth.min() < 0 or outcome.predicted.min() <= 0:
        raise UndefinedError("a value is negative, or a prediction is not above 0")
    return outcome.mean(poisson_deviances(outcome.truth, outcome.predicted))


def pinball_losses(truth: Array, predicted: Array, quantile: float) -> Array:
    errors = truth - predicted
    return np.asarray(np.maximum(quantile * errors, (quantile - 1) * errors))


def pinball(outcome: Regressed) -> float:
    return outcome.mean(pinball_losses(outcome.truth, outcome.predicted, outcome.quantile))
