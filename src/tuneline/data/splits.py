"""Test rows and folds. Each function gives every row a fold, or TEST, or UNUSED."""

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.errors import TunelineError
from tuneline.hashing import scramble

# The earliest rows of a time split are trained on in every fold and never validated.
ALWAYS_TRAINS, TEST, UNUSED = -1, -2, -3


def _too_few(what: str) -> TunelineError:
    return TunelineError(
        f"There are too few {what} for test rows and two folds. Add data, or check `split`."
    )


def _deal(strata: Array, hashes: Array, test_size: float, folds: int) -> Array:
    """Within each stratum, in hash order: first the test rows, then fold after fold.

    Contiguous runs mean that new rows move only the old ones beside a boundary.
    """
    order = np.lexsort((hashes, strata))
    sizes = np.bincount(strata)
    size = sizes[strata[order]]
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    tested = np.minimum(np.round(size * test_size), size - 1)
    dealt = np.empty(len(order), np.int16)
    dealt[order] = np.where(
        rank < tested, TEST, (rank - tested + 0.5) / (size - tested) * folds // 1
    )
    return dealt


def hashed_split(
    row_groups: Array, classes: Array, test_size: float, folds: int, seed: int
) -> Array:
    """Stratified by class. A unit with several classes counts as its rarest one."""
    group_of_row, distinct = pd.factorize(row_groups)
    rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
    strata = np.zeros(len(distinct), np.intp)
    np.maximum.at(strata, group_of_row, rarity[classes])
    hashes = scramble(distinct, seed)
    # Strata of a few units each can leave a fold, or the test rows, empty.
    for layout in (strata, np.zeros_like(strata)):
        dealt = _deal(layout, hashes, test_size, folds)
        if len(np.unique(dealt)) == folds + (test_size > 0):
            break
    if test_size and TEST not in dealt:
        dealt[hashes.argmin()] = TEST
    used, dealt[dealt >= 0] = np.unique(dealt[dealt >= 0], return_inverse=True)
    if len(used) < 2:
        raise _too_few("independent rows or groups")
    return np.asarray(dealt[group_of_row])


def time_split(row_groups: Array, times: Array, test_size: float, folds: int) -> Array:
    """The latest rows are tested, and each fold follows all that it trains on."""
    distinct, moment = np.unique(times, return_inverse=True)
    counts = np.bincount(moment)
    middles = (np.cumsum(counts) - counts / 2) / len(times)
    block = np.minimum(middles / (1 - test_size) * (folds + 1) // 1, folds + 1).astype(np.int16)
    tested = block > folds
    tested[-1] = test_size > 0
    used, block[~tested] = np.unique(block[~tested], return_inverse=True)
    if len(used) < 3:
        raise _too_few(f"different times ({len(distinct)})")
    block[tested] = folds + 1
    blocks = block[moment]
    dealt = np.where(tested[moment], TEST, blocks + ALWAYS_TRAINS)
    # A unit that spans periods would be scored on rows like those that it was trained on.
    dealt[blocks > pd.Series(blocks).groupby(row_groups).transform("min").to_numpy()] = UNUSED
    if len(np.unique(dealt[dealt != UNUSED])) < len(np.unique(block)):
        raise TunelineError(
            "Some periods hold only groups that appear earlier too, so split.group and "
            "split.time cannot both hold. To predict later rows of known groups, set "
            "split.group to null. To predict new groups, set split.time to null."
        )
    return dealt.astype(np.int16)


def without_gap(
    row_groups: Array, times: Array, fold_ids: Array, test_start: float, gap: float, folds: int
) -> Array:
    """Leave out the rows in the gap before the test period, and cut the rest into folds anew."""
    before = (fold_ids != TEST) & (times < test_start - gap)
    if len(np.unique(times[before])) < 3:
        raise _gap_too_long(gap)
    fold_ids = np.where(fold_ids == TEST, TEST, UNUSED).astype(np.int16)
    fold_ids[before] = time_split(row_groups[before], times[before], 0.0, folds)
    return fold_ids


def _gap_too_long(gap: float) -> TunelineError:
    return TunelineError(
        f"split.gap: a gap of {gap:g} leaves the first period nothing to train on. "
        "Shorten it, use fewer folds, or add earlier rows."
    )


def first_folds(times: Array, fold_ids: Array, gap: float) -> Array:
    """For each training row, the first fold that begins more than `gap` after it."""
    starts = np.array([times[fold_ids == fold].min() for fold in range(fold_ids.max() + 1)])
    firsts = np.searchsorted(starts - gap, times, side="right").astype(np.int16)
    if firsts.min() > 0:
        raise _gap_too_long(gap)
    return firsts
