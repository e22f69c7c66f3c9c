"""From the user's table to training rows and test rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.columns import LeftOut, infer_column, with_new_categories
from tuneline.data.dataset import Dataset
from tuneline.data.dates import parse_dates
from tuneline.data.features import FeatureReader
from tuneline.data.header import column_names, is_unnamed, match_columns, name_key
from tuneline.data.leaks import Findings, UnusedColumn, check_rows
from tuneline.data.numbers import uses_decimal_comma
from tuneline.data.reader import Table
from tuneline.data.row_groups import comparable_values, first_copies, row_group_keys
from tuneline.data.schema import Column, Schema
from tuneline.data.source import Part, read_parts, row_names, usable_rows
from tuneline.data.splits import ALWAYS_TRAINS, TEST, UNUSED, hashed_split, time_split
from tuneline.data.target import Target, for_training, label_type
from tuneline.errors import TunelineError, counted, listed
from tuneline.hashing import digest, scramble
from tuneline.params import DataParams, SplitParams, bad_param

FEWEST_ROWS = 10
ROWS_TO_SPOT_IDS = 20_000
GROUP_SALT = 2**41


@dataclass(frozen=True)
class Prepared:
    training: Dataset
    # Every other usable row. Its schema appends the categories and classes that are new.
    remaining: Dataset
    test_features: Array
    # These hold every usable row, in file order. A place is a fold, TEST or UNUSED.
    fold_ids: Array
    target: Target
    row_groups: Array
    names: pd.Series
    times: Array | None
    weights: Array | None
    table_digest: str
    rows_left_out: Counter[str]
    columns_left_out: dict[str, str]
    notes: list[str]
    # Of the table, if it is a text file.
    encoding: str | None
    # A ready-made test file that has no target, as in a competition.
    unlabelled_file: Path | None


@dataclass(frozen=True)
class PreparedFrame:
    training: Dataset
    findings: Findings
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
        "data.weight": [data.weight],
        "data.drop": data.drop,
    }
    for key, wanted in roles.items():
        source = f"{key}: {table.source}"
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
    parts: list[Part], candidates: list[str], key: str | None, split: SplitParams, test_size: float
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
    test_ids = np.where(overlaps, UNUSED, TEST).astype(fold_ids.dtype)
    return np.append(row_groups, test_groups), np.append(fold_ids, test_ids)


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


def _unused_column(table: Table, name: str, left_out: LeftOut) -> UnusedColumn:
    """A dropped date still tells the checks which rows came first."""
    if left_out.reason == "data.drop":
        days = parse_dates(table.frame[name]).values
        if np.isfinite(days).mean() > 0.5:
            return UnusedColumn(days, is_date=True)
    return UnusedColumn(comparable_values(table, name), is_id=left_out.identifies_rows)


def _nothing_to_learn_from(table: Table, left_out: dict[str, LeftOut]) -> TunelineError:
    reasons = listed(f"{name}: {one.reason}" for name, one in left_out.items()) or "none"
    return TunelineError(
        f"{table.source} has no column to learn from. Left out: {reasons}. "
        "Check the separator, or list a column in data.keep to use it anyway."
    )


@dataclass(frozen=True)
class _Training:
    """The split, and all that was decided from the training rows."""

    rows: Dataset
    # These hold every usable row.
    fold_ids: Array
    row_groups: Array
    target: Target
    weights: Array | None
    left_out: dict[str, LeftOut]
    findings: Findings
    notes: list[str]


def _training(
    parts: list[Part], data: DataParams, split: SplitParams, test_size: float
) -> _Training:
    table, rows = parts[0].table, len(parts[0].positions)
    if rows < FEWEST_ROWS:
        raise TunelineError(
            f"{table.source} has {counted(rows, 'usable row')}, and needs {FEWEST_ROWS} or more."
        )
    candidates, left_out = _candidates(table, data, split)
    keep = match_columns(data.keep, list(table.frame.columns), f"data.keep: {table.source}")
    if not candidates:
        raise _nothing_to_learn_from(table, left_out)
    key = split.group or data.id
    row_groups, fold_ids = _split(parts, candidates, key, split, test_size)

    # From here on, every choice is made from the training rows alone.
    trains = fold_ids >= ALWAYS_TRAINS
    whole = Target(np.concatenate([part.target.values for part in parts]), parts[-1].target.classes)
    target, classes = for_training(whole, trains, data.positive, data.target)
    weights = None
    if data.weight:
        weights = np.concatenate([part.weights for part in parts if part.weights is not None])
    training_table = table.rows(trains[:rows])
    features_anyway = keep + ([table.name(split.time)] if split.time else [])
    columns = _columns(training_table, candidates, features_anyway, left_out)
    reading = FeatureReader(columns).read(training_table)
    name = table.name(data.target)
    training = Dataset(
        Schema(
            columns,
            name,
            target.classes[:classes],
            data.id and table.name(data.id),
            table.decimal_comma,
            label_type(table.frame[name], table.encoding is None) if classes else None,
        ),
        reading.features,
        target.values[trains].astype(np.intp if classes else np.float64),
        scramble(row_groups[trains], GROUP_SALT + split.seed),
        fold_ids[trains],
        ordered=split.time is not None,
        weights=None if weights is None else weights[trains],
    )
    unused = {name: _unused_column(training_table, name, one) for name, one in left_out.items()}
    findings = check_rows(training, unused, keep, split, has_test_file=len(parts) > 1)
    notes = reading.notes
    copies = len(row_groups) - len(np.unique(row_groups))
    if copies and not key:
        notes.append(
            f"Repeats: {counted(copies, 'row')}, each kept beside the row that it repeats."
        )
    return _Training(training, fold_ids, row_groups, target, weights, left_out, findings, notes)


def _remaining(parts: list[Part], training: _Training, seed: int) -> tuple[Dataset, list[str]]:
    """The rows that are not trained on, with their new categories and classes appended."""
    others = training.fold_ids < ALWAYS_TRAINS
    masks = np.split(others, [len(parts[0].positions)])
    tables = [part.table.rows(mask) for part, mask in zip(parts, masks, strict=False) if mask.any()]
    columns = training.rows.schema.columns
    for table in tables:
        columns = [with_new_categories(column, table) for column in columns]
    readings = [FeatureReader(columns).read(table) for table in tables]
    rows = Dataset(
        replace(training.rows.schema, columns=columns, classes=training.target.classes),
        np.concatenate([reading.features for reading in readings]),
        training.target.values[others].astype(training.rows.target.dtype),
        scramble(training.row_groups[others], GROUP_SALT + seed),
        training.fold_ids[others],
        training.rows.ordered,
        None if training.weights is None else training.weights[others],
    )
    return rows, [note for reading in readings for note in reading.notes]


def _test_features(remaining: Dataset, schema: Schema) -> Array:
    """As a model of the training rows reads them: a category that it has not seen is missing."""
    features: Array = remaining.features[remaining.fold_ids == TEST]
    for place, levels in enumerate(schema.levels):
        if levels:
            features[features[:, place] >= levels, place] = np.nan
    return features


def prepare_table(data: DataParams, split: SplitParams) -> Prepared:
    rows_left_out: Counter[str] = Counter()
    parts = read_parts(data, split, rows_left_out)
    training = _training(parts, data, split, split.test_size if len(parts) == 1 else 0.0)
    if training.findings.questions:
        raise TunelineError(training.findings.questions)
    unused = int((training.fold_ids == UNUSED).sum())
    rows_left_out["a copy or group of rows that are trained on"] += unused
    remaining, notes = _remaining(parts, training, split.seed)
    times = None
    if split.time:
        times = np.concatenate([part.times for part in parts if part.times is not None])
    return Prepared(
        training.rows,
        remaining,
        _test_features(remaining, training.rows.schema),
        training.fold_ids,
        training.target,
        training.row_groups,
        pd.concat([row_names(part, data.id or split.group) for part in parts]),
        times,
        training.weights,
        _table_digest(parts),
        +rows_left_out,
        {name: one.reason for name, one in training.left_out.items()},
        training.findings.notes + training.notes + notes,
        parts[0].table.encoding,
        None,
    )


def prepare_frame(
    frame: pd.DataFrame,
    target: pd.Series,
    data: DataParams,
    split: SplitParams,
    weights: Array | None = None,
    groups: Array | None = None,
) -> PreparedFrame:
    """Every row is for training. `target`, `weights` and `groups` go by position."""
    frame = frame.set_axis(column_names(list(frame.columns), "X"), axis=1)
    names = {}
    for name, values in ((data.target, target), ("sample_weight", weights), ("groups", groups)):
        if values is None:
            continue
        if np.shape(values) != (len(frame),):
            raise TunelineError(
                f"{name} has the shape {np.shape(values)}, and X has {counted(len(frame), 'row')}. "
                "Give one value for each row."
            )
        names[name] = name
        while name_key(names[name]) in map(name_key, frame.columns):
            names[name] += "_"
        frame[names[name]] = pd.Series(values).array
    given = data.model_copy(
        update={"target": names[data.target], "weight": names.get("sample_weight", data.weight)}
    )
    if weights is not None and data.weight:
        raise TunelineError("Give either sample_weight or a weight column, not both.")
    if groups is not None and split.group:
        raise TunelineError("Give either groups or a group column, not both.")
    split = split.model_copy(update={"group": names.get("groups", split.group)})
    left_out: Counter[str] = Counter()
    table = Table(frame, "X", uses_decimal_comma(frame, None, False))
    training = _training([usable_rows(table, given, split, None, left_out)], given, split, 0.0)
    rows = replace(training.rows, schema=replace(training.rows.schema, target=data.target))
    notes = [f"Left out ({why}): {counted(count, 'row')}" for why, count in (+left_out).items()]
    return PreparedFrame(rows, training.findings, notes + training.notes)
