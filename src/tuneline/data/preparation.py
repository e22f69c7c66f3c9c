"""From the user's table to training rows and test rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.columns import LeftOut, infer_column
from tuneline.data.dataset import Dataset
from tuneline.data.features import FeatureReader
from tuneline.data.header import is_unnamed, match_columns, name_key
from tuneline.data.leaks import UnusedColumn, check_rows
from tuneline.data.reader import Table
from tuneline.data.row_groups import comparable_values, first_copies, row_group_keys
from tuneline.data.schema import Column, Schema
from tuneline.data.source import Part, read_parts, row_names
from tuneline.data.splits import ALWAYS_TRAINS, TEST, UNUSED, hashed_split, time_split
from tuneline.data.target import Target, for_training
from tuneline.errors import TunelineError, counted, listed
from tuneline.hashing import digest, scramble
from tuneline.params import DataParams, SplitParams, bad_param

FEWEST_ROWS = 10
ROWS_TO_SPOT_IDS = 20_000
GROUP_SALT = 2**41


@dataclass(frozen=True)
class Prepared:
    training: Dataset
    test_features: Array
    # These hold every usable row, in file order. A place is a fold, TEST or UNUSED.
    fold_ids: Array
    target: Target
    row_groups: Array
    names: pd.Series
    times: Array | None
    table_digest: str
    rows_left_out: Counter[str]
    columns_left_out: dict[str, str]
    notes: list[str]


def _candidates(
    table: Table, data: DataParams, split: SplitParams
) -> tuple[list[str], dict[str, LeftOut]]:
    """The columns that may be features, in an order that the file's does not change."""
    names = list(table.frame.columns)
    left_out = {}
    roles: dict[str, Sequence[str | None]] = {
        "data.id": [data.id],
        "split.group": [split.group],
        "data.drop": data.drop,
    }
    for key, wanted in roles.items():
        source = f"params.yaml: {key}: {table.source}"
        for name in match_columns([name for name in wanted if name], names, source):
            if name == table.name(data.target):
                raise bad_param(key, f"it names the target, {name!r}. Remove that.")
            left_out[name] = LeftOut(key)
    names = [name for name in names if name not in left_out and name != table.name(data.target)]
    return sorted(names, key=name_key), left_out


def _table_digest(parts: list[Part]) -> str:
    """Equal for tables with the same values, however they were saved."""
    return digest(
        *(
            digest(name_key(name), comparable_values(part.table, name))
            for part in parts
            for name in sorted(part.table.frame.columns, key=name_key)
            if not is_unnamed(name)
        )
    )


def _split(
    parts: list[Part], candidates: list[str], key: str | None, split: SplitParams
) -> tuple[Array, Array]:
    """Each row's unit and place. A ready-made test file has no say in the training rows'."""
    first, grouped = parts[0], split.group is not None
    # A pasted row may have been given a new number, so ids do not tell rows apart.
    top = first.table.rows(np.arange(len(first.positions)) < ROWS_TO_SPOT_IDS)
    kinds = {name: infer_column(top, name) for name in candidates}
    telling = [
        name
        for name, kind in kinds.items()
        if not (isinstance(kind, LeftOut) and kind.identifies_rows)
    ] or candidates
    columns = (comparable_values(first.table, name) for name in telling)
    keys = first.keys(key, 0)
    row_groups = row_group_keys(keys, first_copies(columns, first.target.values, grouped))

    test_size = split.test_size if len(parts) == 1 else 0.0
    if first.times is not None:
        fold_ids = time_split(row_groups, first.times, test_size, split.folds)
    else:
        classes = (
            first.target.values.astype(np.intp)
            if first.target.classes
            else np.zeros(len(row_groups), np.intp)
        )
        fold_ids = hashed_split(row_groups, classes, test_size, split.folds, split.seed)
    if len(parts) == 1:
        return row_groups, fold_ids

    if (
        first.times is not None
        and parts[1].times is not None
        and parts[1].times.min() < first.times.max()
    ):
        raise bad_param(
            "split.time",
            f"{parts[1].table.source} has rows that are earlier than some in "
            f"{first.table.source}. Join the two into one table, or set this to null.",
        )
    shared = [name for name in telling if name in parts[1].table.frame]
    columns = (
        np.concatenate([comparable_values(part.table, name) for part in parts]) for name in shared
    )
    # Two files often each number their rows from 1, so only groups are shared between them.
    test_keys = parts[1].keys(key, 2**40)
    test_keys = test_keys if grouped else scramble(test_keys, GROUP_SALT)
    all_groups = row_group_keys(np.append(keys, test_keys), first_copies(columns, None, grouped))
    test_groups = all_groups[len(row_groups) :]
    overlaps = np.isin(test_groups, all_groups[: len(row_groups)])
    if overlaps.all():
        raise TunelineError(
            f"Every row of {parts[1].table.source} repeats a row or group of "
            f"{first.table.source}, so nothing is left to test on. Use new rows."
        )
    return np.append(row_groups, test_groups), np.append(fold_ids, np.where(overlaps, UNUSED, TEST))


def _columns(
    table: Table, candidates: list[str], keep: list[str], left_out: dict[str, LeftOut]
) -> list[Column]:
    columns = []
    for name in candidates:
        column = infer_column(table, name, keep=name in keep)
        if isinstance(column, Column):
            columns.append(column)
        elif not (column.reason == "empty" and is_unnamed(name)):
            left_out[name] = column
    if not columns:
        raise _nothing_to_learn_from(table, left_out)
    return columns


def _nothing_to_learn_from(table: Table, left_out: dict[str, LeftOut]) -> TunelineError:
    reasons = listed(f"{name}: {one.reason}" for name, one in left_out.items()) or "none"
    return TunelineError(
        f"{table.source} has no column to learn from. Left out: {reasons}. "
        "Check the separator, or list a column in data.keep to use it anyway."
    )


def prepare_table(data: DataParams, split: SplitParams) -> Prepared:
    rows_left_out: Counter[str] = Counter()
    parts = read_parts(data, split, rows_left_out)
    table, rows = parts[0].table, len(parts[0].positions)
    if rows < FEWEST_ROWS:
        raise TunelineError(
            f"{table.source} has {counted(rows, 'usable row')}, and needs {FEWEST_ROWS} or more."
        )
    candidates, columns_left_out = _candidates(table, data, split)
    keep = match_columns(
        data.keep, list(table.frame.columns), f"params.yaml: data.keep: {table.source}"
    )
    if not candidates:
        raise _nothing_to_learn_from(table, columns_left_out)
    key = split.group or data.id
    row_groups, fold_ids = _split(parts, candidates, key, split)
    rows_left_out["a copy or group of rows that are trained on"] += int((fold_ids == UNUSED).sum())

    # From here on, every choice is made from the training rows alone.
    trains, tests = fold_ids >= ALWAYS_TRAINS, fold_ids == TEST
    whole = Target(np.concatenate([part.target.values for part in parts]), parts[-1].target.classes)
    target, classes = for_training(whole, trains, data.positive, data.target)
    training_table = table.rows(trains[:rows])
    features_anyway = keep + ([table.name(split.time)] if split.time else [])
    columns = _columns(training_table, candidates, features_anyway, columns_left_out)
    reader = FeatureReader(columns)
    training = Dataset(
        Schema(
            columns,
            table.name(data.target),
            target.classes[:classes],
            data.id and table.name(data.id),
            table.decimal_comma,
        ),
        reader(training_table),
        target.values[trains].astype(np.intp if classes else np.float64),
        scramble(row_groups[trains], GROUP_SALT + split.seed),
        fold_ids[trains],
        ordered=split.time is not None,
    )
    unused = {
        name: UnusedColumn(comparable_values(training_table, name), is_id=one.identifies_rows)
        for name, one in columns_left_out.items()
    }
    findings = check_rows(training, unused, keep, split, has_test_file=len(parts) > 1)
    if findings.questions:
        raise TunelineError(findings.questions)
    notes = findings.notes
    test_features = reader(parts[-1].table.rows(tests[-len(parts[-1].positions) :]))
    if copies := 0 if key else len(row_groups) - len(np.unique(row_groups)):
        notes.append(
            f"Repeats: {counted(copies, 'row')}, each kept beside the row that it repeats."
        )
    return Prepared(
        training,
        test_features,
        fold_ids,
        target,
        row_groups,
        pd.concat([row_names(part, data.id or split.group) for part in parts]),
        np.concatenate([part.times for part in parts if part.times is not None])
        if split.time
        else None,
        _table_digest(parts),
        +rows_left_out,
        {name: one.reason for name, one in columns_left_out.items()},
        notes + list(reader.notes.values()),
    )
