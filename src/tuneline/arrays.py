"""NumPy types, and even samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced positions among `count`, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def weighted_spread(count: int, most: int, weights: Array | None) -> Array:
    """An even sample of the positions, in which each occurs as often as its weight says."""
    if weights is None:
        return spread(count, most)
    ends, size = np.cumsum(weights), min(most, 4 * count)
    return np.asarray(np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1]))


def rows_of(values: Array | None, chosen: Array | slice) -> Array | None:
    return None if values is None else values[chosen]


def weighted_quantile(values: Array, share: float, weights: Array | None) -> float:
    """The least value that has this share of the weight at or below it."""
    return float(np.quantile(values, share, method="inverted_cdf", weights=weights))


def effective_weights(weights: Array) -> Array:
    """Scaled to sum to the number of equal rows that would tell as much (Kish, 1965)."""
    return np.asarray(weights * weights.sum() / np.square(weights).sum())


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)
