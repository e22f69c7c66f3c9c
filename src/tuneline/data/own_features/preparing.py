"""From the training rows' cells to the columns that the feature function makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from tuneline.data.audit import Audit
from tuneline.data.kinds import KINDS, infer_column
from tuneline.data.kinds.kind import Given, LeftOut
from tuneline.data.number_format import lenient_numbers
from tuneline.data.own_features.applying import FeatureFunction, applied, as_table, typed_frame
from tuneline.data.own_features.checking import are_same, needed_inputs, refuse_dependence
from tuneline.data.parsing import UndecidedError
from tuneline.data.schema import Column, OwnFeatures
from tuneline.data.source import given_by_column, naming_only
from tuneline.errors import listed
from tuneline.io.table import Table, match_columns, name_key
from tuneline.params import DataParams
from tuneline.user_code import function_digest

# More labels than this may be names, which a model that does not use them must not hold.
MOST_UNUSED_LABELS = 30


@dataclass(frozen=True)
class Made:
    """The function's result on the training rows, in the place of their table."""

    own: OwnFeatures
    table: Table
    candidates: list[str]
    given: dict[str, Given]
    left_out: dict[str, LeftOut]
    notes: list[str]


def _unused_input(table: Table, name: str, given: Given) -> Column:
    """How to type a column that is no feature, such as an id or a dropped one."""
    try:
        found = infer_column(table, name, replace(given, keep=True))
    except UndecidedError:
        return Column(name, "text")
    if isinstance(found, LeftOut):
        return Column(name, "text" if lenient_numbers(table.frame[name]).strays.any() else "number")
    if len(found.categories) > MOST_UNUSED_LABELS:
        return Column(name, "text", missing=found.missing)
    return found


def _given(before: pd.Series, after: pd.Series, column: Column, given: Given) -> Given:
    """A column that comes through as it was keeps its kind."""
    if before.dtype != after.dtype:
        return Given(keep=given.keep)
    return Given(column.kind if are_same(before, after) else given.kind, keep=given.keep)


def make_features(
    function: FeatureFunction,
    table: Table,
    data: DataParams,
    columns: list[Column],
    given: Mapping[str, Given],
    left_out: Mapping[str, LeftOut],
) -> Made:
    """`columns` and `left_out` are what the table would give without the function."""
    name, target = str(data.features), table.name(data.target)
    apply = partial(applied, function, name, target=target)
    unused = [one for one, why in left_out.items() if why.reason != "data.weight"]
    known = {one: _unused_input(table, one, given[one]) for one in unused}
    known |= {one.name: one for one in columns}
    inputs = [known[one] for one in table.frame.columns if one in known]
    audit = Audit(inputs, [KINDS[one.kind](one) for one in inputs])
    frame = typed_frame(inputs, table, audit)
    frame = frame[needed_inputs(apply, frame, unused)]
    result = apply(frame)
    refuse_dependence(apply, name, frame, result)

    made = as_table(result, name, table)
    new = [one for one in result.columns if name_key(one) not in map(name_key, table.frame.columns)]
    about_new = naming_only(data, lambda key: key not in map(name_key, table.frame.columns))
    made_given = given_by_column(made, about_new.model_copy(update={"features": None}))
    dropped = match_columns(about_new.drop, new, f"data.drop: {made.source}")
    left = {**left_out, **dict.fromkeys(dropped, LeftOut("data.drop"))}
    for column in columns:
        if column.name in result:
            cells = frame[column.name], result[column.name]
            made_given[column.name] = _given(*cells, column, given[column.name])
        else:
            left[column.name] = LeftOut("data.features")
    for one in unused:
        # The function may have made something of use from it, under the same name.
        is_changed = one in frame and one in result and not are_same(frame[one], result[one])
        if is_changed and not left[one].reason.startswith(("data.", "split.")):
            del left[one]
    for one in new:
        if isinstance(result[one].dtype, pd.CategoricalDtype) and not made_given[one].kind:
            made_given[one] = replace(made_given[one], kind="category")
    # A column that was only respelled, as by `str.lower`, is still left out for what it is.
    barred = {name_key(one) for one, why in left.items() if why.reason != "data.features"}
    candidates = sorted(
        (one for one in result.columns if name_key(one) not in barred), key=name_key
    )
    notes = audit.stray_notes()
    if new:
        notes.append(f"From the feature function: {listed(new, 40)}")
    if needed := [one for one in frame.columns if one in left]:
        notes.append(f"New rows also need what the feature function reads: {listed(needed)}")
    code = "" if name.startswith("python.") else function_digest(name)
    own = OwnFeatures(name, code, [known[one] for one in frame.columns])
    return Made(own, made, candidates, made_given, left, notes)
