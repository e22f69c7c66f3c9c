"""From a frame in Python to training rows."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.data.features import SOURCE
from tuneline.data.leaks import Findings
from tuneline.data.own_features.applying import FeatureFunction
from tuneline.data.source import Source, given_by_column, usable_rows
from tuneline.data.training_rows import training_rows
from tuneline.errors import TunelineError, counted
from tuneline.io.table import Table, name_key
from tuneline.params import DataParams, SplitParams


@dataclass(frozen=True)
class PreparedFrame:
    training: Dataset
    findings: Findings
    notes: list[str]


def _with_column(table: Table, name: str, values: Array | pd.Series) -> str:
    """Add a column by position, and return the name under which it clashes with no other."""
    frame = table.frame
    if np.shape(values) != (len(frame),):
        raise TunelineError(
            f"{name} has the shape {np.shape(values)}, and {SOURCE} has "
            f"{counted(len(frame), 'row')}. Give one value for each row."
        )
    while name_key(name) in map(name_key, frame.columns):
        name += "_"
    frame[name] = pd.Series(values).array
    return name


def prepare_frame(
    frame: pd.DataFrame,
    target: pd.Series,
    data: DataParams,
    split: SplitParams,
    weights: Array | None = None,
    groups: Array | None = None,
    function: FeatureFunction | None = None,
) -> PreparedFrame:
    """Every row is for training. `target`, `weights` and `groups` go by position."""
    if weights is not None and data.weight:
        raise TunelineError("Give either sample_weight or a weight column, not both.")
    if groups is not None and split.group:
        raise TunelineError("Give either groups or a group column, not both.")
    table, name = Table.of(frame, SOURCE), data.target
    data = data.model_copy(update={"target": _with_column(table, name, target)})
    if weights is not None:
        data = data.model_copy(update={"weight": _with_column(table, "sample_weight", weights)})
    if groups is not None:
        split = split.model_copy(update={"group": _with_column(table, "groups", groups)})
    left_out: Counter[str] = Counter()
    given = given_by_column(table, data)
    part = usable_rows(table, data, split, given, None, left_out)
    training = training_rows(Source([part], given, left_out), data, split, 0.0, function)
    rows = replace(training.rows, schema=replace(training.rows.schema, target=name))
    notes = [f"Left out ({why}): {counted(count, 'row')}" for why, count in (+left_out).items()]
    return PreparedFrame(rows, training.findings, notes + training.notes)
