"""NumPy types and the stable hashes that splits, samples and buckets share."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def scramble(keys: Array, salt: int) -> Array:
    """SplitMix64. Each salt gives an independent, well-spread hash of the same keys."""
    mixed: Array = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced positions among `count`, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def digest(*parts: Array | str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Arrays named so that they can lie among others, until `under` takes them out."""
    return {prefix + name: one for name, one in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {
        name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)
    }
