"""Giving typed columns to the user's feature function, and checking the frame that it returns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tuneline.data.audit import Audit
from tuneline.data.cells import as_text
from tuneline.data.kinds import KINDS
from tuneline.data.parsing import MissingCodes, Parsed, parse
from tuneline.data.schema import Column, Schema
from tuneline.errors import TunelineError, counted
from tuneline.io.table import Table, match_columns, name_key
from tuneline.user_code import described_error

FeatureFunction = Callable[[pd.DataFrame], Any]
MICROSECONDS_A_DAY = 86_400e6
# As `pandas.read_csv` has them, so that a file and a frame of it reach the function alike.
MISSING_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
REORDERS = "reorders the rows. Return them in the order in which they came."


def _typed(column: Column, cells: pd.Series, parsed: Parsed) -> Any:
    """The type follows from the column alone, whatever these rows hold."""
    if column.kind == "number":
        return parsed.values
    if column.kind == "date":
        return np.round(parsed.values * MICROSECONDS_A_DAY).astype("datetime64[us]")
    text, known = as_text(cells).to_numpy(object), ~np.isnan(parsed.values)
    if column.categories:
        text[known] = np.array(column.categories, object)[parsed.values[known].astype(np.intp)]
    words = pd.Series(text, dtype="str")
    words = words.mask(words.isin(MISSING_TEXT))
    labels = {label.lower() for label in column.categories if label not in MISSING_TEXT}
    if labels and labels <= {"true", "false"}:
        return words.str.lower().map({"true": True, "false": False}).astype("boolean")
    return words


def typed_frame(columns: Sequence[Column], table: Table, audit: Audit) -> pd.DataFrame:
    """Its index counts from 0, so that the function learns nothing from a row's place in a file."""
    names = match_columns([one.name for one in columns], list(table.frame.columns), table.source)
    typed = {}
    for place, (column, name) in enumerate(zip(columns, names, strict=True)):
        cells = MissingCodes(column.missing).blanked(table.frame[name])
        parsed = parse(cells, KINDS[column.kind](column).format, table.saved_as)
        audit.add(place, parsed, cells, table.source)
        typed[column.name] = _typed(column, cells, parsed)
    return pd.DataFrame(typed, index=pd.RangeIndex(len(table.frame)))


class FunctionError(TunelineError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"The feature function {name.removeprefix('python.')} {problem}")
        self.problem = problem


def applied(function: FeatureFunction, name: str, frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """The function's result, which has the frame's rows in their order."""
    frame = frame.reset_index(drop=True)
    try:
        with np.errstate(all="ignore"):
            result = function(frame.copy())
    except Exception as error:  # The user's code may raise anything.
        problem = f"failed: {described_error(error, function)}."
        if isinstance(error, KeyError | AttributeError | NameError) and repr(target) in str(error):
            problem += f" It never gets the target, {target!r}, which new rows do not have."
        raise FunctionError(name, problem) from error
    if not isinstance(result, pd.DataFrame):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise FunctionError(name, f"returns {found}. Return a pandas frame of all the features.")
    if len(result) != len(frame):
        change = "drops" if len(result) < len(frame) else "adds"
        raise FunctionError(
            name,
            f"{change} rows: it got {counted(len(frame), 'row')} and returned {len(result):,}. "
            "Every row needs a prediction, so return one row for each.",
        )
    if not result.index.equals(frame.index) and result.index.isin(frame.index).all():
        raise FunctionError(name, REORDERS)
    result = Table.of(result.reset_index(drop=True), f"The result of {name}").frame
    if name_key(target) in map(name_key, result.columns):
        raise FunctionError(name, f"returns a column named as the target, {target!r}. Rename it.")
    return result


def as_table(result: pd.DataFrame, name: str, like: Table) -> Table:
    return Table(result.set_axis(like.frame.index), f"The result of {name} for {like.source}")


def own_table(schema: Schema, function: FeatureFunction, table: Table, audit: Audit) -> Table:
    """What the function makes of the table. The audit is of its inputs."""
    assert schema.own_features
    name, frame = schema.own_features.name, typed_frame(schema.inputs, table, audit)
    return as_table(applied(function, name, frame, schema.target), name, table)
