"""Giving every usable row its row group, and its fold, TEST or UNUSED."""

from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.data.cells import Distinct
from tuneline.data.kinds import infer_column
from tuneline.data.kinds.category import FEWEST_ROWS_A_LABEL
from tuneline.data.kinds.kind import Given, LeftOut
from tuneline.data.near_copies import incidental_columns
from tuneline.data.parsing import UndecidedError
from tuneline.data.row_groups import comparable_values, first_copies, row_group_keys, value_codes
from tuneline.data.source import Part
from tuneline.data.splits import TEST, UNUSED, hashed_split, time_split, without_gap
from tuneline.errors import TunelineError
from tuneline.hashing import scramble
from tuneline.io.table import Table
from tuneline.params import SplitParams, bad_param

ROWS_TO_SPOT_IDS = 20_000
GROUP_SALT = 2**41


@dataclass(frozen=True)
class Placement:
    row_groups: Array
    fold_ids: Array
    rows_in_gap: int
    # Columns in which rows differ that are otherwise copies.
    incidental: tuple[str, ...]


def _telling_columns(table: Table, candidates: list[str]) -> tuple[list[list[str]], list[str]]:
    """Sets of columns in which copies agree, and those columns that a paste may have changed.

    A pasted row may have been given a new number or comment, so ids and free text tell no rows
    apart. But rows that the other columns would repeat by chance are copies if their text is too.
    """
    top, kinds, texts = table.rows(slice(ROWS_TO_SPOT_IDS)), {}, []
    for name in candidates:
        try:
            found = infer_column(top, name, Given())
        except UndecidedError:
            kinds[name] = "date"
            continue
        if not isinstance(found, LeftOut) and found.kind == "text":
            labels = Distinct.of(top.frame[name])
            if labels.counts[~labels.gaps].mean() < FEWEST_ROWS_A_LABEL:
                texts.append(name)
            else:
                kinds[name] = "category"
        elif not isinstance(found, LeftOut):
            kinds[name] = "serial" if found.format.get("whole") else found.kind
        elif not found.is_incidental:
            kinds[name] = "category"
    # A measurement that differs makes a new observation, and no copy.
    suspects = [
        name for kind in ("date", "category", "serial") for name in kinds if kinds[name] == kind
    ]
    sets = [list(kinds), [*kinds, *texts] if texts else []]
    return [names for names in sets if names] or [candidates], suspects


def _copies_in(
    parts: list[Part], names: list[str], suspects: list[str], split: SplitParams
) -> tuple[Array, tuple[str, ...]]:
    """For each row of the parts, the first row that it copies."""
    columns = {
        name: value_codes(
            np.concatenate([comparable_values(one.table.frame[name]) for one in parts])
        )
        for name in names
    }
    target = np.concatenate([part.target.values for part in parts])
    time = parts[0].table.name(split.time) if split.time else None
    incidental = incidental_columns(columns, target, [one for one in suspects if one != time])
    telling = (codes for name, codes in columns.items() if name not in incidental)
    grouped = split.group is not None
    return first_copies(telling, target if len(parts) == 1 else None, grouped), incidental


def _copies(
    parts: list[Part], sets: list[list[str]], suspects: list[str], split: SplitParams
) -> tuple[Array, tuple[str, ...]]:
    """Copies in any of the sets of columns."""
    copies, incidental = _copies_in(parts, sets[0], suspects, split)
    for names in sets[1:]:
        copies = row_group_keys(copies, _copies_in(parts, names, suspects, split)[0])
    return copies, incidental


def _folds(parts: list[Part], row_groups: Array, split: SplitParams, test_size: float) -> Array:
    """Of the first part's rows."""
    first = parts[0]
    if first.times is not None:
        return time_split(row_groups, first.times, test_size, split.folds)
    classes = first.target.values if first.target.classes else np.zeros(len(row_groups))
    return hashed_split(row_groups, classes.astype(np.intp), test_size, split.folds, split.seed)


def _test_start(parts: list[Part], times: Array, fold_ids: Array) -> float | None:
    later = parts[-1].times if len(parts) > 1 else times[fold_ids == TEST]
    if later is None or not len(later):
        return None
    if len(parts) > 1 and later.min() < times.max():
        raise bad_param(
            "split.time",
            f"{parts[1].table.source} has rows that are earlier than some in "
            f"{parts[0].table.source}. Join the two into one table, or set this to null.",
        )
    return float(later.min())


def place_rows(
    parts: list[Part], candidates: list[str], key: str | None, split: SplitParams, test_size: float
) -> Placement:
    """A ready-made test file has no say in the training rows' groups."""
    if split.gap and not split.time:
        raise TunelineError("split.gap needs split.time. Name the column of times, or set it to 0.")
    first, in_gap = parts[0], 0
    telling, suspects = _telling_columns(first.table, candidates)
    copies, incidental = _copies([first], telling, suspects, split)
    keys = first.keys(key, 0)
    row_groups = row_group_keys(keys, copies)
    fold_ids = _folds(parts, row_groups, split, test_size)
    if first.times is not None:
        start = _test_start(parts, first.times, fold_ids)
        if split.gap and start is not None:
            in_gap = int(((fold_ids != TEST) & (first.times >= start - split.gap)).sum())
            fold_ids = without_gap(row_groups, first.times, fold_ids, start, split.gap, split.folds)
    if len(parts) == 1:
        return Placement(row_groups, fold_ids, in_gap, incidental)

    # Two files often each number their rows from 1, so only groups are shared between them.
    test_keys = parts[1].keys(key, 2**40)
    if split.group is None:
        test_keys = scramble(test_keys, GROUP_SALT)
    tested = parts[1].table.frame
    shared = [[name for name in names if name in tested] for names in telling]
    copies, _ = _copies(parts, shared, [name for name in suspects if name in tested], split)
    all_groups = row_group_keys(np.append(keys, test_keys), copies)
    test_groups = all_groups[len(row_groups) :]
    overlaps = np.isin(test_groups, all_groups[: len(row_groups)])
    if overlaps.all():
        raise TunelineError(
            f"Every row of {parts[1].table.source} repeats a row or group of "
            f"{first.table.source}, so nothing is left to test on. Use new rows."
        )
    test_ids = np.where(overlaps, UNUSED, TEST).astype(fold_ids.dtype)
    return Placement(
        np.append(row_groups, test_groups), np.append(fold_ids, test_ids), in_gap, incidental
    )
