"""Row groups: rows that must stay on one side of every split, because they are not independent."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.cells import Distinct
from tuneline.data.number_format import lenient_numbers
from tuneline.hashing import scramble

# A row is expected this often, if the columns are independent, before its repeats are natural.
NATURAL_COPIES = 3.0
# Chance repeats would chain groups together, so only unmistakable copies link them.
NATURAL_COPIES_ACROSS_GROUPS = 1e-4
FEWEST_DISTINCT_ROWS = 30


def text_keys(labels: Distinct) -> Array:
    """A hash of each row's label that is the same in every version, file and row order."""
    digests = (
        hashlib.blake2b(label.lower().encode(), digest_size=8).digest() for label in labels.text
    )
    return np.frombuffer(b"".join(digests), "<u8")[labels.codes]


def comparable_values(cells: pd.Series) -> Array:
    """Numbers that are equal where the column's cells mean the same."""
    if lenient_numbers(cells.iloc[spread(len(cells), 20)]).strays.all():
        values, strays = np.zeros(len(cells)), np.ones(len(cells), bool)
    else:
        numbers = lenient_numbers(cells)
        values, strays = np.nan_to_num(numbers.values, nan=np.inf) + 0.0, numbers.strays
    if strays.any():
        words = Distinct.of(cells if strays.all() else cells[strays]).merged()
        gaps = words.gaps[words.codes]
        values[strays] = np.where(gaps, np.inf, text_keys(words) >> np.uint64(11))
    return np.asarray(values)


def value_codes(values: Array) -> Array:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.asarray(codes.astype(np.min_scalar_type(len(distinct))))


def _firsts(values: Array) -> Array:
    """For each row, the first row with the same value."""
    codes, _ = pd.factorize(values)
    return np.asarray(np.unique(codes, return_index=True)[1][codes])


def _pasted_copies(identity: Array) -> Array:
    """If every row occurs a multiple of k times, the table was pasted k times: pair the copies."""
    codes, _ = pd.factorize(identity)
    counts = np.bincount(codes)
    times = int(np.gcd.reduce(counts)) if len(counts) >= 10 else 1
    if times == 1:
        return np.arange(len(codes))
    occurrence = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    return _firsts(
        scramble(identity, 0) + (occurrence % (counts[codes] // times)).astype(np.uint64)
    )


def first_copies(columns: Iterable[Array], target: Array | None, grouped: bool) -> Array:
    """For each row, the first row that it copies. Natural repeats are not copies.

    Each column is given as its `value_codes`.
    """
    identity, log_chance = np.zeros(1, np.uint64), np.zeros(1)
    for codes in columns:
        identity = scramble(identity + codes.astype(np.uint64), 0)
        log_chance = log_chance + np.log(np.bincount(codes) / len(codes))[codes]
    rows, firsts = np.arange(len(identity)), _firsts(identity)
    limit = NATURAL_COPIES_ACROSS_GROUPS if grouped else NATURAL_COPIES
    natural = log_chance + np.log(len(rows)) > np.log(limit)
    natural |= np.count_nonzero(firsts == rows) < FEWEST_DISTINCT_ROWS
    if target is not None and not grouped and natural.any():
        rows = _pasted_copies(scramble(identity + pd.factorize(target)[0].astype(np.uint64), 0))
    return np.where(natural, rows, firsts)


def row_group_keys(keys: Array, copies: Array) -> Array:
    """Rows that share a key, or copy each other, all take the key of the first among them."""
    sharing, rows = _firsts(keys), np.arange(len(keys))
    if (copies == rows).all():
        return keys
    if (sharing == rows).all() and (copies[copies] == copies).all():
        return np.asarray(keys[copies])
    from scipy.sparse import coo_array, csgraph

    ends = np.tile(rows, 2), np.append(sharing, copies)
    links = coo_array((np.ones(2 * len(rows), bool), ends), shape=(len(rows), len(rows)))
    _, components = csgraph.connected_components(links, directed=False)
    return np.asarray(keys[_firsts(components)])
