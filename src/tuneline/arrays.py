"""NumPy types, and even samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced positions among `count`, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def rows_of(values: Array | None, chosen: Array | slice) -> Array | None:
    return None if values is None else values[chosen]


def weighted_quantile(values: Array, share: float, weights: Array | None) -> float:
    """The least value that has this share of the weight at or below it."""
    return float(np.quantile(values, share, method="inverted_cdf", weights=weights))


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)
