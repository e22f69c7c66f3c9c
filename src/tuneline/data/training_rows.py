"""The training rows as a Dataset. Once rows are placed, every choice is made from these alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct
from tuneline.data.dataset import Dataset
from tuneline.data.date_format import date_format, looks_like_dates
from tuneline.data.dates import DateFormat
from tuneline.data.features import FeatureReader
from tuneline.data.kinds import infer_column
from tuneline.data.kinds.kind import Given, LeftOut
from tuneline.data.leaks import Findings, UnusedColumn, check_rows
from tuneline.data.own_features.applying import FeatureFunction
from tuneline.data.own_features.preparing import make_features
from tuneline.data.parsing import UndecidedError, parse
from tuneline.data.placement import GROUP_SALT, Placement, place_rows
from tuneline.data.row_groups import comparable_values
from tuneline.data.schema import Column, Schema
from tuneline.data.source import Source, about_table
from tuneline.data.splits import ALWAYS_TRAINS, first_folds
from tuneline.data.strength import strength
from tuneline.data.target import Target, for_training, label_type
from tuneline.errors import TunelineError, counted, listed
from tuneline.hashing import scramble
from tuneline.io.table import TYPED, Table, is_unnamed, match_columns, name_key
from tuneline.params import DataParams, SplitParams

FEWEST_ROWS = 10


@dataclass(frozen=True)
class TrainingRows:
    rows: Dataset
    # These three hold every usable row.
    placement: Placement
    target: Target
    weights: Array | None
    left_out: dict[str, LeftOut]
    findings: Findings
    notes: list[str]


def _candidates(
    table: Table, data: DataParams, split: SplitParams
) -> tuple[list[str], dict[str, LeftOut]]:
    """The columns that may be features, in an order that the file's does not change."""
    names, target = list(table.frame.columns), table.name(data.target)
    left_out = {}
    roles: dict[str, Sequence[str | None]] = {
        "data.id": [data.id],
        "split.group": [split.group],
        "data.weight": [data.weight],
        "data.drop": about_table(data, table).drop,
    }
    for key, wanted in roles.items():
        for name in match_columns([one for one in wanted if one], names, f"{key}: {table.source}"):
            if name == target:
                raise TunelineError(f"{key}: it names the target, {name!r}. Remove that.")
            left_out[name] = LeftOut(key, is_id=key == "data.id")
    names = [name for name in names if name not in left_out and name != target]
    return sorted(names, key=name_key), left_out


def _nothing_to_learn_from(table: Table, left_out: dict[str, LeftOut]) -> TunelineError:
    reasons = listed(f"{name}: {one.reason}" for name, one in left_out.items()) or "none"
    return TunelineError(
        f"{table.source} has no column to learn from. Left out: {reasons}. "
        "Check the separator, or list a column in data.keep to use it anyway."
    )


def _columns(
    table: Table, candidates: list[str], given: dict[str, Given], left_out: dict[str, LeftOut]
) -> list[Column]:
    """Asks about every column whose format is in doubt at once."""
    columns, doubts = [], []
    # Only columns that may be features have a say in another's format.
    table = replace(table, frame=table.frame[candidates])
    for name in candidates:
        try:
            column = infer_column(table, name, given[name])
        except UndecidedError as doubt:
            doubts.append(str(doubt))
            continue
        if isinstance(column, Column):
            columns.append(column)
        elif not (column.reason == "empty" and is_unnamed(name)):
            left_out[name] = column
    if doubts:
        raise TunelineError("\n".join(doubts[:10]))
    return columns


def _unused_column(table: Table, name: str, left_out: LeftOut, given: Given) -> UnusedColumn:
    """A dropped date or id still tells the checks which rows came first, or belong together."""
    cells, is_id = table.frame[name], left_out.is_id
    distinct = Distinct.of(cells)
    if given.date or looks_like_dates(distinct):
        try:
            written = date_format(table, name, distinct, given.date)
        except UndecidedError:
            written = DateFormat({"": "mdy"})
        days = parse(distinct.cells, replace(written, instants=True), table.saved_as).values
        if np.isfinite(days).mean() > 0.5:
            return UnusedColumn(days[distinct.codes], is_date=True)
    if left_out.reason == "data.drop":
        try:
            found = infer_column(table, name, Given())
            is_id = isinstance(found, LeftOut) and found.is_id
        except UndecidedError:
            is_id = False
    return UnusedColumn(comparable_values(cells), is_id=is_id)


def _with_strengths(schema: Schema, features: Array, target: Array) -> Schema:
    slices, is_classes = schema.feature_slices(), bool(schema.classes)
    columns = []
    for column in schema.columns:
        parts = features[:, slices[column.name]].T
        # A text's strength is known once it is fitted.
        parts = parts[:0] if column.kind == "text" else parts
        each = (strength(part, bool(column.categories), target, is_classes) for part in parts)
        found = max(each, default=0.0)
        columns.append(replace(column, strength=found))
    schema = replace(schema, columns=columns)
    if schema.own_features is None:
        return schema
    # An input that only the feature function reads may be what its strongest column rests on.
    strengths = {one.name: one.strength for one in columns}
    inputs = {one.name for one in schema.inputs}
    made = max((strengths[name] for name in strengths.keys() - inputs), default=0.0)
    weighed = [replace(one, strength=strengths.get(one.name, made)) for one in schema.inputs]
    return replace(schema, own_features=replace(schema.own_features, inputs=weighed))


def _copy_notes(placement: Placement, key: str | None) -> list[str]:
    copies = len(placement.row_groups) - len(pd.unique(placement.row_groups))
    if key or not copies:
        return []
    apart = f" in all but {listed(placement.incidental)}" if placement.incidental else ""
    return [f"Repeats: {counted(copies, 'row')}, each kept beside the row that it repeats{apart}."]


def training_rows(
    source: Source,
    data: DataParams,
    split: SplitParams,
    test_size: float,
    function: FeatureFunction | None = None,
) -> TrainingRows:
    parts, given = source.parts, dict(source.given)
    first, table, rows = parts[0], parts[0].table, len(parts[0].positions)
    if rows < FEWEST_ROWS:
        raise TunelineError(
            f"{table.source} has {counted(rows, 'usable row')}, and needs {FEWEST_ROWS} or more."
        )
    candidates, left_out = _candidates(table, data, split)
    # Rows are placed by the table's own columns, so that a new feature moves no test row.
    telling = candidates or (list(left_out) if function else [])
    if not telling:
        raise _nothing_to_learn_from(table, left_out)
    key = split.group or data.id
    placement = place_rows(parts, telling, key, split, test_size)

    trains = placement.fold_ids >= ALWAYS_TRAINS
    fold_ids, name = placement.fold_ids[trains], table.name(data.target)
    whole = replace(parts[-1].target, values=np.concatenate([one.target.values for one in parts]))
    target, classes = for_training(whole, trains, data.positive, data.target)
    values = target.values[trains].astype(np.intp if classes else np.float64)
    weights = firsts = None
    if data.weight:
        weights = np.concatenate([part.weights for part in parts if part.weights is not None])
    if split.gap and first.times is not None:
        firsts = first_folds(first.times[trains[:rows]], fold_ids, split.gap)
    keep = [name for name, one in given.items() if one.keep]
    if split.time:
        given[table.name(split.time)] = replace(given[table.name(split.time)], keep=True)
    training_table = table if trains[:rows].all() else table.rows(trains[:rows])
    columns = _columns(training_table, candidates, given, left_out)
    made, feature_table = None, training_table
    if function:
        made = make_features(function, training_table, data, columns, given, left_out)
        feature_table, left_out = made.table, made.left_out
        columns = _columns(feature_table, made.candidates, made.given, left_out)
        keep += [name for name, one in made.given.items() if one.keep and name not in given]
    if not columns:
        raise _nothing_to_learn_from(table, left_out)
    reader = FeatureReader(columns)
    audit = reader.audit()
    features = reader.read(feature_table, audit).features
    schema = Schema(
        columns,
        name,
        target.classes[:classes],
        data.id and table.name(data.id),
        table.encoding,
        label_type(table.frame[name], table.saved_as == TYPED) if classes else None,
        own_features=made.own if made else None,
    )
    training = Dataset(
        _with_strengths(schema, features, values),
        features,
        values,
        scramble(placement.row_groups[trains], GROUP_SALT + split.seed),
        fold_ids,
        ordered=split.time is not None,
        weights=None if weights is None else weights[trains],
        first_folds=firsts,
    )
    unused = {
        name: _unused_column(training_table, name, one, given[name])
        for name, one in left_out.items()
        # Neither a weight nor an index that starts again is a clock or names anyone.
        if one.reason != "data.weight" and (one.is_id or one.reason != "a row number or id")
        if name in given
    }
    findings = check_rows(training, unused, keep, split, has_test_file=len(parts) > 1)
    notes = audit.stray_notes() + _copy_notes(placement, key) + (made.notes if made else [])
    return TrainingRows(training, placement, target, weights, left_out, findings, notes)
