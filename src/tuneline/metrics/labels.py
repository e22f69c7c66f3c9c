"""Metrics of predicted labels.

Each formula takes a confusion matrix, or a stack of them, so one definition scores a model and
every candidate threshold. NaN means undefined. With two classes a per-class rate is the positive
class's, and with more it is the macro average.
"""

import numpy as np

from tuneline.arrays import Array


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below == 0, np.nan, below))


def _counts(confusion: Array) -> tuple[Array, Array, Array]:
    """Per class: rows rightly predicted, rows in the class, rows predicted to be in it."""
    return confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)


def _macro(above: Array, below: Array, included: Array) -> Array:
    rates = np.nan_to_num(_ratio(above, below))
    return _ratio((rates * included).sum(-1), included.sum(-1))


def _rate(above: Array, below: Array, included: Array) -> Array:
    if above.shape[-1] == 2:
        return _ratio(above[..., 1], below[..., 1])
    return _macro(above, below, included)


def accuracy(confusion: Array) -> Array:
    right, actual, _ = _counts(confusion)
    return _ratio(right.sum(-1), actual.sum(-1))


def balanced_accuracy(confusion: Array) -> Array:
    right, actual, _ = _counts(confusion)
    return _macro(right, actual, actual > 0)


def precision(confusion: Array) -> Array:
    # In a macro average a class that is never predicted counts 0, so ignoring it cannot pay.
    right, actual, predicted = _counts(confusion)
    return _rate(right, predicted, actual + predicted > 0)


def recall(confusion: Array) -> Array:
    right, actual, _ = _counts(confusion)
    return _rate(right, actual, actual > 0)


def specificity(confusion: Array) -> Array:
    right, actual, predicted = _counts(confusion)
    others = actual.sum(-1, keepdims=True) - actual
    return _rate(others - (predicted - right), others, (others > 0) & (actual + predicted > 0))


def f_beta(confusion: Array, beta: float = 1.0) -> Array:
    right, actual, predicted = _counts(confusion)
    return _rate((1 + beta**2) * right, beta**2 * actual + predicted, actual + predicted > 0)


def kappa(confusion: Array) -> Array:
    right, actual, predicted = _counts(confusion.astype(np.float64))
    rows = actual.sum(-1)
    by_chance = (actual * predicted).sum(-1)
    return _ratio(rows * right.sum(-1) - by_chance, rows**2 - by_chance)


def cost(confusion: Array, costs: tuple[float, float]) -> Array:
    """The mean cost of a row, given those of a false positive and of a false negative."""
    if confusion.shape[-1] != 2:
        return np.full(confusion.shape[:-2], np.nan)
    total = costs[0] * confusion[..., 0, 1] + costs[1] * confusion[..., 1, 0]
    return _ratio(total, confusion.sum((-2, -1)))


def youden(confusion: Array) -> Array:
    return np.asarray(recall(confusion) + specificity(confusion) - 1)
