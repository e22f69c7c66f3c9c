"""Finding the columns that were changed when rows were pasted again, such as an export date."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.hashing import scramble

SAMPLE_ROWS = 20_000
MOST_COLUMNS = 200
MOST_COLUMNS_PAIRED = 6
FEWEST_COPIES = 5
FEWEST_COPIES_SHARE = 0.01
# Rows that independent columns would repeat more often than this are no evidence.
CHANCE = 0.01
# Copies may disagree on the target this share as often as any two rows do.
MOST_DISAGREEMENT = 0.1
# Agreement says nothing unless chance would have made this many disagree.
FEWEST_DISAGREEMENTS = 3
# A pair of columns must reveal more copies than one does, and far more than any other column.
PAIRS_LEAD, LEAD_OVER_RIVALS = 1.1, 5


class _Rows:
    """A row's hash is the sum of its cells', so leaving a column out is a subtraction."""

    def __init__(self, columns: Mapping[str, Array], target: Array) -> None:
        kept: Array | slice = slice(None)
        if len(target) > SAMPLE_ROWS:
            # A sample by value keeps a row and its copies together.
            _, middle = sorted((int(one.max()), name) for name, one in columns.items())[
                len(columns) // 2
            ]
            keys = scramble(scramble(columns[middle], 0) + pd.factorize(target)[0].astype("u8"), 1)
            kept = keys <= np.partition(keys, SAMPLE_ROWS)[SAMPLE_ROWS]
        self._target = pd.factorize(target[kept])[0]
        self._hashes, self._chances = {}, {}
        for salt, (name, codes) in enumerate(columns.items()):
            self._hashes[name] = scramble(codes[kept], salt)
            self._chances[name] = np.log(np.bincount(codes) / len(codes))[codes[kept]]
        self._hash = np.stack(list(self._hashes.values())).sum(axis=0)
        self._chance = np.sum(list(self._chances.values()), axis=0) + np.log(len(target))
        self._is_first = ~pd.Series(self._hash).duplicated().to_numpy()
        self._disagreement = 1 - np.square(np.bincount(self._target) / len(self._target)).sum()

    def copies_without(self, names: Sequence[str]) -> int:
        """How many more rows are copies, or 0 if their targets show that they are not."""
        hashes, chances = self._hash, self._chance
        for name in names:
            hashes, chances = hashes - self._hashes[name], chances - self._chances[name]
        rows = np.flatnonzero(self._is_first & (chances < np.log(CHANCE)))
        codes, distinct = pd.factorize(hashes[rows])
        copies = len(rows) - len(distinct)
        if copies < max(FEWEST_COPIES, FEWEST_COPIES_SHARE * len(self._target)):
            return 0
        firsts = np.unique(codes, return_index=True)[1][codes]
        disagreeing = np.count_nonzero(self._target[rows] != self._target[rows[firsts]])
        by_chance = copies * self._disagreement
        if by_chance < FEWEST_DISAGREEMENTS or disagreeing > MOST_DISAGREEMENT * by_chance:
            return 0
        return copies


def incidental_columns(
    columns: Mapping[str, Array], target: Array, suspects: Sequence[str]
) -> tuple[str, ...]:
    """One or two of the suspects, in which rows that are otherwise copies differ.

    Each column is given as its `value_codes`. The likeliest suspects come first.
    """
    if len(columns) < 2 or not suspects:
        return ()
    names = list(dict.fromkeys([*suspects[:MOST_COLUMNS_PAIRED], *columns]))[:MOST_COLUMNS]
    rows = _Rows({name: columns[name] for name in names}, target)
    singles = {name: rows.copies_without([name]) for name in names if name in suspects}
    best: tuple[str, ...] = (max(singles, key=singles.__getitem__),)
    most = singles[best[0]]
    for pair in combinations(suspects[:MOST_COLUMNS_PAIRED], 2):
        if (copies := rows.copies_without(pair)) > PAIRS_LEAD * most:
            best, most = pair, copies
    # In a table of all combinations, rows differ in any one column, and none is a copy.
    rivals = [copies for name, copies in singles.items() if name not in best]
    return best if most > LEAD_OVER_RIVALS * max(rivals, default=0) else ()
