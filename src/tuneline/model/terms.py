"""What is counted in a text: its words, their stems and pairs, its ends, and the whole of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.data.tokens import IS_CHARACTER, REST_BITS, text_keys_of, token_codes
from tuneline.hashing import scramble

SLOTS_AT_ONCE = 1 << 20
# A term's lowest bit says whether it is a stem, which mostly repeats what its word says.
IS_STEM, STEM_WEIGHT = 1, 0.6
HALF = np.uint64(32)


@dataclass(frozen=True)
class TermCounts:
    """The distinct terms of each of some rows, ordered by term."""

    terms: Array
    rows: Array
    counts: Array
    # Of each row, in tokens.
    lengths: Array


def _terms(slots: Array) -> Iterator[tuple[Array, Array, bool]]:
    """For each sort of term: rows, keys, and whether they are stems."""
    rows, codes = token_codes(slots)
    is_character = (codes & np.uint64(IS_CHARACTER)).astype(bool)
    yield rows, codes, False
    yield rows[~is_character], codes[~is_character] >> np.uint64(REST_BITS), True
    pairs, is_pair = codes[:-1] << HALF | codes[1:], rows[:-1] == rows[1:]
    yield rows[1:][is_pair], pairs[is_pair], False
    threes = np.flatnonzero(is_pair[:-1] & is_pair[1:] & is_character[1:-1])
    yield rows[threes], scramble(pairs[threes], 0) + codes[threes + 2], False
    for is_end in (np.diff(rows, prepend=-1) != 0, np.diff(rows, append=-1) != 0):
        yield rows[is_end], codes[is_end], False
    yield *text_keys_of(rows, codes), False


def term_counts(slots: Array) -> Iterator[TermCounts]:
    """For one run of rows after another, so that the steps between take little memory."""
    step = SLOTS_AT_ONCE // slots.shape[1] + 1
    for start in range(0, len(slots), step):
        part, cells = slots[start : start + step], []
        for salt, (rows, keys, is_stem) in enumerate(_terms(part)):
            terms = scramble(keys, salt) << np.uint64(1) | np.uint64(is_stem)
            cells.append(terms << HALF | rows.astype(np.uint64))
        found, counts = np.unique(np.concatenate(cells), return_counts=True)
        yield TermCounts(
            (found >> HALF).astype(np.uint32),
            found.astype(np.int32),
            counts.astype(np.uint16),
            np.count_nonzero(~np.isnan(part), axis=1),
        )


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """TF-IDF over the terms that several training rows share."""

    # Sorted hashes.
    terms: Array
    idf: Array
    # Any other term has no column, but counts this much towards its row's norm.
    unknown_idf: float

    def weighted(self, found: TermCounts) -> tuple[Array, Array, Array]:
        """The rows, columns and values of the matrix."""
        places = np.searchsorted(self.terms, found.terms)
        is_known = places < len(self.terms)
        is_known[is_known] = self.terms[places[is_known]] == found.terms[is_known]
        places, idf = places[is_known], np.full(len(is_known), self.unknown_idf)
        idf[is_known] = self.idf[places]
        values = (1 + np.log(found.counts, dtype=np.float64)) * idf
        norms = np.sqrt(np.bincount(found.rows, np.square(values)))
        rows = found.rows[is_known]
        return rows, places, values[is_known] / norms[rows]
