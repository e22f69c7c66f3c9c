"""Metric formulas in NumPy. `METRICS` holds each one with its direction and range."""

from tuneline.metrics.information import cross_entropy, entropy, softmax
from tuneline.metrics.outcomes import Classified, Outcome, Regressed, UndefinedError
from tuneline.metrics.regression import absolute_loss
from tuneline.metrics.table import METRICS, Metric, metrics_for, score

__all__ = [
    "METRICS",
    "Classified",
    "Metric",
    "Outcome",
    "Regressed",
    "UndefinedError",
    "absolute_loss",
    "cross_entropy",
    "entropy",
    "metrics_for",
    "score",
    "softmax",
]
