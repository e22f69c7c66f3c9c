"""From the user's table to training rows and test rows."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.audit import MOSTLY
from tuneline.data.dataset import Dataset, Segmentation
from tuneline.data.features import FeatureReader, reader_for
from tuneline.data.kinds.category import with_new_categories
from tuneline.data.kinds.kind import Given
from tuneline.data.own_features.applying import FeatureFunction, own_table
from tuneline.data.own_features.naming import named_function
from tuneline.data.placement import GROUP_SALT
from tuneline.data.row_groups import comparable_values
from tuneline.data.schema import Schema
from tuneline.data.segments import segments_of
from tuneline.data.source import Part, Source, read_source
from tuneline.data.splits import ALWAYS_TRAINS, TEST, UNUSED
from tuneline.data.target import Target
from tuneline.data.training_rows import TrainingRows, training_rows
from tuneline.errors import TunelineError, listed
from tuneline.hashing import digest, scramble
from tuneline.io.table import Table, is_unnamed, match_columns, name_key
from tuneline.params import DataParams, SplitParams


@dataclass(frozen=True)
class Prepared:
    training: Dataset
    # Every other usable row. Its schema appends the categories and classes that are new.
    remaining: Dataset
    test_features: Array
    # These hold every usable row, in file order. A fold id may also be TEST or UNUSED.
    fold_ids: Array
    target: Target
    row_groups: Array
    names: pd.Series
    times: Array | None
    weights: Array | None
    segments: list[Segmentation]
    # For each file, each column's name and a digest of its values.
    column_digests: list[tuple[str, str]]
    rows_left_out: Counter[str]
    columns_left_out: dict[str, str]
    notes: list[str]
    # Of the table, if it is a text file.
    encoding: str | None
    # A ready-made test file that has no target, as in a competition.
    unlabelled_file: Path | None


def _column_digests(parts: list[Part]) -> list[tuple[str, str]]:
    """Equal for tables with the same values, however they were saved."""
    return [
        (name, digest(name_key(name), comparable_values(part.table.frame[name])))
        for part in parts
        for name in sorted(part.table.frame.columns, key=name_key)
        if not is_unnamed(name)
    ]


def _segments(
    source: Source, wanted: str, schema: Schema, function: FeatureFunction | None
) -> Segmentation:
    """Of a column of the table, or of one that the user's function makes."""
    tables = [part.table for part in source.parts]
    if function and name_key(wanted) not in map(name_key, tables[0].frame.columns):
        audit = reader_for(schema, function).audit()
        tables = [own_table(schema, function, one, audit) for one in tables]
    names = [
        match_columns([wanted], [*one.frame], f"data.segments: {one.source}")[0] for one in tables
    ]
    cells = pd.concat([one.frame[name] for one, name in zip(tables, names, strict=True)])
    joined = replace(tables[0], frame=cells.to_frame(names[0]))
    return segments_of(joined, names[0], source.given.get(names[0], Given()))


def _remaining(
    parts: list[Part], training: TrainingRows, seed: int, function: FeatureFunction | None
) -> tuple[Dataset, list[str]]:
    """The rows that are not trained on, with their new categories and classes appended."""
    others = training.placement.fold_ids < ALWAYS_TRAINS
    masks = np.split(others, [len(parts[0].positions)])
    tables = [part.table.rows(mask) for part, mask in zip(parts, masks, strict=False) if mask.any()]
    columns = training.rows.schema.columns
    input_audit = reader_for(training.rows.schema, function).audit()
    if function:
        tables = [own_table(training.rows.schema, function, one, input_audit) for one in tables]
    for table in tables:
        columns = [with_new_categories(one, table.frame[one.name]) for one in columns]
    reader = FeatureReader(columns)
    audit = reader.audit()
    rows = Dataset(
        replace(training.rows.schema, columns=columns, classes=training.target.classes),
        np.concatenate([reader.read(table, audit).features for table in tables]),
        training.target.values[others].astype(training.rows.target.dtype),
        scramble(training.placement.row_groups[others], GROUP_SALT + seed),
        training.placement.fold_ids[others],
        training.rows.ordered,
        None if training.weights is None else training.weights[others],
    )
    if len(parts) == 1:
        # Rows of the same file have their odd cells by the luck of the split.
        return rows, input_audit.stray_notes() + audit.stray_notes()
    notes, slices = (input_audit if function else audit).notes(), rows.schema.feature_slices()
    for column in training.rows.schema.columns:
        is_new = rows.features[:, slices[column.name]] >= len(column.categories)
        if column.categories and is_new.mean() > MOSTLY:
            notes.append(
                f"{tables[-1].source}: {is_new.mean():.0%} of the column {column.name!r} is new, "
                f"and counts as empty. Training had {listed(column.categories, 5)}."
            )
    return rows, notes


def _test_features(remaining: Dataset, schema: Schema) -> Array:
    """As a model of the training rows reads them: a category that it has not seen is missing."""
    features: Array = remaining.features[remaining.fold_ids == TEST]
    for place, levels in enumerate(schema.levels):
        if levels:
            features[features[:, place] >= levels, place] = np.nan
    return features


def _encoding_notes(table: Table) -> list[str]:
    """No detector is sure of a code page, so show what it made of a word."""
    if not table.encoding or table.encoding.startswith("utf"):
        return []
    for cells in [table.frame.columns.to_series(), *(cells for _, cells in table.frame.items())]:
        if len(words := cells[~cells.str.isascii()]):
            return [
                f"Read as {table.encoding} text, in which a cell is {words.iloc[0][:40]!r}. "
                "If that is garbled, set data.encoding."
            ]
    return []


def prepare_table(data: DataParams, split: SplitParams) -> Prepared:
    function = named_function(data.features) if data.features else None
    source = read_source(data, split)
    parts, rows_left_out = source.parts, source.rows_left_out
    test_size = split.test_size if len(parts) == 1 else 0.0
    training = training_rows(source, data, split, test_size, function)
    if training.findings.questions:
        raise TunelineError(training.findings.questions)
    placement = training.placement
    rows_left_out["split.gap"] += placement.rows_in_gap
    copies = int((placement.fold_ids == UNUSED).sum()) - placement.rows_in_gap
    rows_left_out["a copy or group of rows that are trained on"] += copies
    remaining, notes = _remaining(parts, training, split.seed, function)
    if source.unlabelled_file:
        notes.append(
            f"{source.unlabelled_file} has no target, so the test rows come from the training file."
        )
    times = None
    if split.time:
        times = np.concatenate([part.times for part in parts if part.times is not None])
    return Prepared(
        training.rows,
        remaining,
        _test_features(remaining, training.rows.schema),
        placement.fold_ids,
        training.target,
        placement.row_groups,
        pd.concat([part.names(data.id or split.group) for part in parts]),
        times,
        training.weights,
        [
            _segments(source, name, training.rows.schema, function)
            for name in dict.fromkeys(data.segments)
        ],
        _column_digests(parts),
        +rows_left_out,
        {name: one.reason for name, one in training.left_out.items()},
        _encoding_notes(parts[0].table) + training.findings.notes + training.notes + notes,
        parts[0].table.encoding,
        source.unlabelled_file,
    )
