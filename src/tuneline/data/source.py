"""The user's rows, from one table or from a ready-made pair, with their keys and times."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, as_text
from tuneline.data.date_format import date_format, looks_like_dates
from tuneline.data.dates import DateFormat
from tuneline.data.kinds.kind import Given
from tuneline.data.non_data import data_rows
from tuneline.data.number_format import own_numbers
from tuneline.data.parsing import Format, MissingCodes, parse
from tuneline.data.row_groups import text_keys
from tuneline.data.target import (
    Target,
    guessed_task,
    read_labels,
    read_numbers,
    refuse_missing_code,
)
from tuneline.errors import TunelineError
from tuneline.io.header import Expected
from tuneline.io.reader import read_table, table_files
from tuneline.io.table import Table, is_unnamed, match_columns, name_key
from tuneline.params import DataParams, SplitParams

MOST_KNOWN_ROWS = 200


@dataclass(frozen=True)
class Part:
    """One file's usable rows."""

    table: Table
    target: Target
    positions: Array
    times: Array | None
    time_format: Format | None
    weights: Array | None

    def keys(self, column: str | None, first_position: int) -> Array:
        """The column's value or, where that is empty or not set, the row's position."""
        keys = (self.positions + first_position).astype(np.uint64)
        if column is None:
            return keys
        labels = Distinct.of(self.table.frame[self.table.name(column)]).merged()
        is_empty = np.array([not label for label in labels.text])
        return np.where(is_empty[labels.codes], keys, text_keys(labels))

    def names(self, column: str | None) -> pd.Series:
        """How predictions/test.csv names each row: by the column, or counting from 1."""
        if column is None:
            return pd.Series(self.positions + 1)
        return as_text(self.table.frame[self.table.name(column)])


def naming_only(data: DataParams, is_wanted: Callable[[str], bool]) -> DataParams:
    """What the params say of some columns, which are chosen by their `name_key`."""
    lists = {"drop": data.drop, "keep": data.keep}
    dicts: dict[str, Mapping[str, object]] = {"kinds": data.kinds, "formats": data.formats}
    return data.model_copy(
        update={
            key: [one for one in said if is_wanted(name_key(one))] for key, said in lists.items()
        }
        | {
            key: {one: value for one, value in said.items() if is_wanted(name_key(one))}
            for key, said in dicts.items()
        }
    )


def about_table(data: DataParams, table: Table) -> DataParams:
    """Under data.features, a name that the table lacks may be of a column yet to be made."""
    keys = set(map(name_key, table.frame.columns))
    return naming_only(data, keys.__contains__) if data.features else data


def given_by_column(table: Table, data: DataParams) -> dict[str, Given]:
    """What data.kinds, data.formats and data.keep say, under the table's own names."""
    names, data = list(table.frame.columns), about_table(data, table)

    def own(key: str, wanted: list[str]) -> list[str]:
        return match_columns(wanted, names, f"{key}: {table.source}")

    given = dict.fromkeys(names, Given())
    for name, kind in zip(own("data.kinds", list(data.kinds)), data.kinds.values(), strict=True):
        given[name] = replace(given[name], kind=kind)
    for name, one in zip(own("data.formats", [*data.formats]), data.formats.values(), strict=True):
        given[name] = replace(given[name], decimal=one.decimal, date=one.date, missing=one.missing)
    for name in own("data.keep", data.keep):
        given[name] = replace(given[name], keep=True)
    return given


def _blanked(table: Table, name: str, given: Given) -> Table:
    if not given.missing:
        return table
    frame = table.frame.copy(deep=False)
    frame[name] = MissingCodes(given.missing).blanked(frame[name])
    return replace(table, frame=frame)


def _time_format(table: Table, name: str, given: Given) -> Format:
    distinct = Distinct.of(table.frame[name])
    if given.date or given.kind == "date" or (not given.kind and looks_like_dates(distinct)):
        dates = replace(date_format(table, name, distinct, given.date), instants=True)
        # Serial numbers of eight digits may happen to begin like dates.
        if given.date or not parse(distinct.cells, dates, table.saved_as).strays.any():
            return dates
        numbers, parsed = own_numbers(table, name, given.decimal)
        return dates if parsed.strays.any() else numbers
    return own_numbers(table, name, given.decimal)[0]


def _times(table: Table, name: str, written: Format) -> Array:
    parsed = parse(table.frame[name], written, table.saved_as)
    if parsed.strays.any():
        row = int(parsed.strays.argmax())
        kind = "a date" if isinstance(written, DateFormat) else "a date or a number"
        raise TunelineError(
            f"{table.where(row, name)}: {table.frame[name].iloc[row]!r} is not {kind} like the "
            "others, as split.time needs. Mend it, leave it empty, or give its pattern as `date` "
            "in data.formats."
        )
    return parsed.values


def row_weights(table: Table, name: str, given: Given, needed: Array) -> Array:
    if table.frame[name].dtype.kind == "b":
        weights = table.frame[name].to_numpy(np.float64, na_value=np.nan)
    else:
        weights = own_numbers(table, name, given.decimal)[1].values
    if (unusable := needed & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(unusable.argmax())
        raise TunelineError(
            f"{table.where(row, name)}: the weight {str(table.frame[name].iloc[row])!r} is not "
            "a finite number of 0 or more. Give every row such a weight: 0 leaves the row out."
        )
    if needed.any() and not weights[needed].any():
        raise TunelineError(f"{table.source}: every weight in {name!r} is zero. Check the weights.")
    return weights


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


def _target(table: Table, name: str, task: str, given: Given, like: Target | None) -> Target:
    table = _blanked(table, name, given)
    if like and like.classes:
        return read_labels(table, name, like.classes)
    if like:
        return read_numbers(table, name, like=like.format)
    if task == "auto":
        by_kind = {"number": "regression", "category": "classification"}
        task = by_kind.get(given.kind or "") or guessed_task(table, name)
    if task == "classification":
        return read_labels(table, name)
    return read_numbers(table, name, given.decimal)


def usable_rows(
    table: Table,
    data: DataParams,
    split: SplitParams,
    given: dict[str, Given],
    like: Part | None,
    left_out: Counter[str],
) -> Part:
    """The rows that have a target, and a time and a weight where those are asked for."""
    name = table.name(data.target)
    target = _target(table, name, data.task, given[name], like.target if like else None)
    if table.encoding:
        _refuse_cut_off_label(table, name, target)
    kept = target.present
    left_out["empty or infinite target"] += int((~kept).sum())
    times = time_format = weights = None
    if split.time:
        time = table.name(split.time)
        dated = _blanked(table, time, given[time])
        time_format = (like and like.time_format) or _time_format(dated, time, given[time])
        times = _times(dated, time, time_format)
        left_out["empty time"] += int((kept & ~np.isfinite(times)).sum())
        kept = kept & np.isfinite(times)
    if data.weight:
        weight = match_columns([data.weight], [*table.frame], f"data.weight: {table.source}")[0]
        weights = row_weights(table, weight, given[weight], kept)
        left_out["a weight of 0"] += int((kept & (weights == 0)).sum())
        kept = kept & (weights > 0)
    if not kept.any():
        needed = f"{name!r} and {split.time!r}" if split.time else repr(name)
        raise TunelineError(
            f"{table.source} has no rows with a value in {needed}. Check the column."
        )
    return Part(
        table if kept.all() else table.rows(kept),
        replace(target, values=target.values[kept]),
        np.flatnonzero(kept),
        None if times is None else times[kept],
        time_format,
        None if weights is None else weights[kept],
    )


def _test_table(path: Path, first: Table, data: DataParams, encoding: str | None) -> Table | None:
    """The test file under the training file's names, or None if it has no target values."""
    target, dropped = first.name(data.target), set(map(name_key, data.drop))
    wanted = [name for name in first.frame if not is_unnamed(str(name))]
    wanted = [name for name in wanted if name_key(str(name)) not in dropped]
    features = [str(name) for name in wanted if name not in (target, data.weight)] or [target]
    words: Array = first.frame.head(MOST_KNOWN_ROWS).select_dtypes("str").to_numpy().ravel()
    known = [word for word in dict.fromkeys(words) if isinstance(word, str)]
    expected = Expected(features, False, encoding, known, first.encoding, some_may_lack=True)
    table = read_table(path, expected)
    if name_key(target) not in map(name_key, table.frame.columns):
        return None
    if Distinct.of(table.frame[table.name(target)]).gaps.all():
        return None
    names = match_columns(list(map(str, wanted)), list(table.frame.columns), path)
    return replace(table, frame=table.frame.rename(columns=dict(zip(names, wanted, strict=True))))


@dataclass(frozen=True)
class Source:
    # One part for a table, or the training and the test part of a folder.
    parts: list[Part]
    given: dict[str, Given]
    rows_left_out: Counter[str]
    # A ready-made test file that has no target, as in a competition.
    unlabelled_file: Path | None = None


def read_source(data: DataParams, split: SplitParams) -> Source:
    left_out: Counter[str] = Counter()
    files, encoding = (
        table_files(Path(data.path)),
        None if data.encoding == "auto" else data.encoding,
    )
    table = data_rows(read_table(files[0], Expected([data.target], encoding=encoding)), left_out)
    given = given_by_column(table, data)
    first = usable_rows(table, data, split, given, None, left_out)
    target = table.name(data.target)
    if not given[target].keep and not (first.target.classes and data.task != "auto"):
        refuse_missing_code(table, target, first.target)
    if len(files) == 1:
        return Source([first], given, left_out)
    test = _test_table(files[1], table, data, encoding)
    if test is None:
        return Source([first], given, left_out, files[1])
    second = usable_rows(data_rows(test, left_out), data, split, given, first, left_out)
    return Source([first, second], given, left_out)
