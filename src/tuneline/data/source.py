"""The user's rows, from one table or from a ready-made pair, with their keys and times."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, as_text
from tuneline.data.dates import parse_dates
from tuneline.data.header import is_unnamed, match_columns, name_key
from tuneline.data.numbers import parse_numbers
from tuneline.data.reader import Table, read_table, ready_made_files, without_totals
from tuneline.data.row_groups import text_keys
from tuneline.data.target import Target, read_labels, read_numbers, read_target
from tuneline.errors import TunelineError
from tuneline.params import DataParams, SplitParams


@dataclass(frozen=True)
class Part:
    """One file's usable rows."""

    table: Table
    target: Target
    positions: Array
    times: Array | None
    weights: Array | None

    def keys(self, column: str | None, first_position: int) -> Array:
        """The column's value or, where that is empty or not set, the row's position."""
        keys = (self.positions + first_position).astype(np.uint64)
        if column is None:
            return keys
        labels = Distinct.of(self.table.frame[self.table.name(column)]).merged()
        return np.where((labels.text == "").to_numpy()[labels.codes], keys, text_keys(labels))


def _times(table: Table, column: str) -> Array:
    cells = table.frame[table.name(column)]
    if cells.dtype.kind != "M":
        numbers = parse_numbers(cells, table.decimal_comma)
        if not numbers.strays.any():
            return numbers.values
    dates = parse_dates(cells, instants=True)
    if dates.ambiguous:
        raise TunelineError(
            f"{table.source}: the dates in {column!r} fit both day/month and month/day order, "
            "and split.time depends on which. Write them as 2024-01-31."
        )
    if dates.strays.any():
        row = int((dates.strays if not dates.strays.all() else numbers.strays).argmax())
        raise TunelineError(
            f"{table.where(row, column)}: {cells.iloc[row]!r} is not a date or a number like the "
            "others, as split.time needs. Mend it, or leave it empty."
        )
    return dates.values


def _refuse_cut_off_label(table: Table, name: str, target: Target) -> None:
    """A file that is cut within its last cell still has every column."""
    last = target.values[-1]
    if target.classes and name == table.frame.columns[-1] and (target.values == last).sum() == 1:
        label = target.classes[int(last)]
        if label.isalpha() and any(one.startswith(label) for one in {*target.classes} - {label}):
            raise TunelineError(
                f"{table.where(-1, name)}: {label!r} looks like a label that is cut off. "
                "Mend or remove that row or, if it is right, move it up."
            )


def _read_part(
    path: Path, data: DataParams, split: SplitParams, like: Part | None, left_out: Counter[str]
) -> Part:
    table = read_table(path, [data.target])
    if like:
        # Both files then go by the training file's names.
        wanted = [name for name in like.table.frame.columns if not is_unnamed(name)]
        wanted = [name for name in wanted if name_key(name) not in map(name_key, data.drop)]
        names = match_columns(wanted, list(table.frame.columns), path)
        table = replace(
            table, frame=table.frame.rename(columns=dict(zip(names, wanted, strict=True)))
        )
    rows, table = len(table.frame), without_totals(table)
    left_out["totals, and notes under them"] += rows - len(table.frame)
    return usable_rows(table, data, split, like, left_out)


def _weights(table: Table, column: str, needed: Array) -> Array:
    name = table.name(column)
    weights = parse_numbers(table.frame[name], table.decimal_comma).values
    if (unusable := needed & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(unusable.argmax())
        raise TunelineError(
            f"{table.where(row, name)}: the weight {str(table.frame[name].iloc[row])!r} is not "
            "a finite number of 0 or more. Give every row such a weight: 0 leaves the row out."
        )
    if needed.any() and not weights[needed].any():
        raise TunelineError(f"{table.source}: every weight in {name!r} is zero. Check the weights.")
    return weights


def usable_rows(
    table: Table, data: DataParams, split: SplitParams, like: Part | None, left_out: Counter[str]
) -> Part:
    """The rows that have a target, and a time and a weight where those are asked for."""
    name = table.name(data.target)
    if like is None:
        target = read_target(table, name, data.task)
    elif like.target.classes:
        target = read_labels(table, name, like.target.classes)
    else:
        target = read_numbers(table, name)
    if table.encoding:
        _refuse_cut_off_label(table, name, target)
    kept = target.present
    left_out["empty or infinite target"] += int((~kept).sum())
    times = None
    if split.time:
        times = _times(table, split.time)
        left_out["empty time"] += int((kept & ~np.isfinite(times)).sum())
        kept = kept & np.isfinite(times)
    weights = None
    if data.weight:
        weights = _weights(table, data.weight, kept)
        left_out["a weight of 0"] += int((kept & (weights == 0)).sum())
        kept = kept & (weights > 0)
    if not kept.any():
        needed = f"{name!r}{f' and {split.time!r}' if split.time else ''}"
        raise TunelineError(
            f"{table.source} has no rows with a value in {needed}. Check the column."
        )
    return Part(
        table if kept.all() else table.rows(kept),
        Target(target.values[kept], target.classes),
        np.flatnonzero(kept),
        None if times is None else times[kept],
        None if weights is None else weights[kept],
    )


def read_parts(data: DataParams, split: SplitParams, left_out: Counter[str]) -> list[Part]:
    """One part for a table, or the training and the test part of a folder."""
    path = Path(data.path)
    parts: list[Part] = []
    for file in ready_made_files(path) if path.is_dir() else [path]:
        parts.append(_read_part(file, data, split, parts[0] if parts else None, left_out))
    return parts


def row_names(part: Part, column: str | None) -> pd.Series:
    """How predictions/test.csv names each row: by the column, or counting from 1."""
    if column is None:
        return pd.Series(part.positions + 1)
    return as_text(part.table.frame[part.table.name(column)])
