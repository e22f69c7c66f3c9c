"""Entropy, cross-entropy and softmax, in nats, along the last axis."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tuneline.arrays import Array

Link = Literal["identity", "log", "softmax"]
# Keeps a wild score on a log scale finite, in float32 too.
LARGEST_LOG = 30.0
EPSILON = float(np.finfo(np.float64).eps)


def cross_entropy(p: ArrayLike, q: ArrayLike) -> Any:
    """H(p, q) = -sum(p log q), with q clipped at machine epsilon: a number for each row."""
    logs = np.log(np.maximum(np.asarray(q, np.float64), EPSILON))
    return 0.0 - (np.asarray(p, np.float64) * logs).sum(axis=-1)


def entropy(p: ArrayLike) -> Any:
    return cross_entropy(p, p)


def softmax(scores: ArrayLike) -> Array:
    raw = np.asarray(scores, np.float64)
    # Subtracting the largest score keeps exp() from overflowing.
    powers: Array = np.exp(raw - raw.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def class_probabilities(scores: Array) -> Array:
    """Softmax of one score per class, or of a single column: the second class's log odds."""
    scores = scores.reshape(len(scores), -1)
    return softmax(np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores)


def linked(link: Link, raw: Array) -> Array:
    """A model's outputs, from its raw scores."""
    if link == "softmax":
        return class_probabilities(raw)
    return np.asarray(np.exp(np.clip(raw, -LARGEST_LOG, LARGEST_LOG))) if link == "log" else raw
