"""NumPy types, and even samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced positions among `count`, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Arrays named so that they can lie among others, until `under` takes them out."""
    return {prefix + name: one for name, one in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {
        name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)
    }
