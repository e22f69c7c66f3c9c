"""Finding a column that restates the target, or an id that rows share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import GAP_WORDS
from tuneline.data.columns import ID_NAME
from tuneline.data.dataset import Dataset
from tuneline.data.schema import Column
from tuneline.errors import listed
from tuneline.hashing import scramble
from tuneline.params import SplitParams

RESTATES = 0.99
SUSPICIOUS = 0.95
MOST_ROWS = 20_000
# On fewer rows, an honest measurement can separate the classes perfectly, as in iris.
FEWEST_ROWS_TO_CONVICT_A_MEASUREMENT = 300
FEWEST_ROWS = 15
PAIRS_PER_ROW = 8
# Pairs of rows in one category that chance would have made disagree, but that all agree.
TELLING_TIES = 15
# Fewer ids than this share of the different rows means that rows share them.
SHARED_IDS = 0.9


@dataclass(frozen=True)
class UnusedColumn:
    """A column that is no feature, on the training rows: dropped, an id, or a row number."""

    # Equal where the cells mean the same, and not finite for a gap. Numbers and dates keep order.
    values: Array
    is_date: bool = False
    is_id: bool = False


@dataclass(frozen=True)
class Findings:
    # What only the user can answer. The stages stop on it, and the estimators warn.
    questions: str | None
    notes: list[str]


def _leak(columns: list[str], target: str) -> str:
    return (
        f"The column {listed(columns)} restates the target {target!r}, so scores would be "
        "perfect and mean nothing. List it under data.drop in params.yaml (or init --drop). "
        "If it is really known before the target, list it under data.keep (init --keep). "
        "If it names groups of rows, such as customers, set split.group (init --group)."
    )


def _class_skill(values: Array, target: Array, is_category: bool) -> float:
    """How much more often neighbours in this column share a class than any two rows do."""
    order = np.argsort(values, kind="stable")
    values, target = values[order], target[order]
    shares = np.bincount(target) / len(target)
    by_chance = 1 - float(np.square(shares).sum())
    changes, ties = target[1:] != target[:-1], values[1:] == values[:-1]
    if not by_chance:
        return 0.0
    skill = 0.0
    if ties.mean() > 0.5 or (is_category and ties.sum() * by_chance >= TELLING_TIES):
        skill = 1 - changes[ties].mean() / by_chance
        # A class whose rows are all alone in their categories has not been explained.
        skill *= np.isin(target[target != shares.argmax()], target[1:][ties]).mean() > 0.5
    if not is_category:
        needed = np.count_nonzero(shares) - 1
        ordered = 1 - (changes.sum() - needed) / (by_chance * len(changes))
        if len(values) < FEWEST_ROWS_TO_CONVICT_A_MEASUREMENT:
            ordered = min(ordered, SUSPICIOUS)
        skill = max(skill, ordered)
    return float(skill)


def _number_skill(values: Array, target: Array, is_category: bool) -> float:
    """1 for a copy in other units or rounding: the two never disagree on the order of rows."""
    if is_category:
        order = np.argsort(values, kind="stable")
        ties = np.diff(values[order]) == 0
        same = (
            (np.diff(target[order]) == 0)[ties].mean()
            if ties.sum() >= min(2 * TELLING_TIES, len(ties) / 2)
            else 0.0
        )
        by_chance = (np.diff(target) == 0).mean()
        return float((same - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0
    known = np.isfinite(values)
    values, target = values[known], target[known]
    if known.mean() < 0.5 or len(np.unique(values)) < min(10, len(np.unique(target))):
        return 0.0
    others = (np.arange(len(values)) + np.arange(1, PAIRS_PER_ROW + 1)[:, None]) % len(values)
    target_order = np.sign(target[others] - target)
    agreements = (np.sign(values[others] - values) * target_order)[target_order != 0]
    decided = np.count_nonzero(agreements)
    return abs(float(agreements.sum())) / decided if decided > len(agreements) / 2 else 0.0


def _skill_alone(values: Array, target: Array, is_category: bool) -> float:
    """From about 0 for an unrelated column to 1 for the target itself. Rows come shuffled."""
    if len(target) < FEWEST_ROWS:
        return 0.0
    # Gaps are a value of their own: being empty can give the target away too.
    values = np.nan_to_num(values, nan=np.inf)
    with np.errstate(invalid="ignore"):
        measure = _class_skill if target.dtype.kind == "i" else _number_skill
        return measure(values, target, is_category)


def _sample(rows: Dataset) -> Array:
    """Shuffled rows, few from each unit, so that neither copies nor file order count as skill."""
    order = np.argsort(scramble(np.arange(len(rows.target)), 0))[: 10 * MOST_ROWS]
    pairs = pd.DataFrame({"unit": rows.row_groups[order], "target": rows.target[order]})
    turn = pairs.groupby(["unit", "target"]).cumcount().to_numpy()
    # Where groups mix their classes, belonging to one tells nothing, so more rows do no harm.
    if np.count_nonzero(turn == 0) > 1.5 * pairs.unit.nunique():
        return order[:MOST_ROWS]
    return np.asarray(order[turn == 0][:MOST_ROWS])


def _skill(column: Column, values: Array, target: Array) -> float:
    """A few gaps in a copy of the target must not hide it."""
    gap_codes = [code for code, one in enumerate(column.categories) if one.lower() in GAP_WORDS]
    written = ~np.isnan(values) & ~np.isin(values, gap_codes)
    views: list[slice | Array] = [slice(None), *[written] * bool(0.5 < written.mean() < 1)]
    return max(
        _skill_alone(values[view], target[view], column.kind == "category") for view in views
    )


def _shared_id_note(name: str) -> str:
    return (
        f"{name!r} looks like an id that rows share. If new rows will bring new ids, "
        "set split.group to it, or the scores will be too good."
    )


def _check_id(name: str, ids: Array, row_groups: Array) -> list[str]:
    """A note, if rows share the values of an id column that is left out."""
    is_shared = len(np.unique(ids)) < SHARED_IDS * len(np.unique(row_groups[np.isfinite(ids)]))
    return [_shared_id_note(name)] * is_shared


def check_rows(
    rows: Dataset,
    unused: Mapping[str, UnusedColumn],
    keep: list[str],
    split: SplitParams,
    has_test_file: bool,
) -> Findings:
    """Look for what would make the scores too good, on the training rows alone."""
    sample = _sample(rows)
    target, slices = rows.target[sample], rows.schema.feature_slices()
    restating, notes = [], []
    for column in rows.schema.columns:
        if column.name in keep:
            continue
        values = rows.features[sample, slices[column.name].start]
        skill = _skill(column, values, target)
        if skill >= RESTATES:
            restating.append(column.name)
        elif skill >= SUSPICIOUS:
            notes.append(
                f"{column.name!r} alone all but gives the target. If it is not known "
                "beforehand, list it under data.drop."
            )
        elif ID_NAME.search(column.name):
            notes.append(_shared_id_note(column.name))
    for name, other in unused.items():
        if other.is_id and not split.group and not has_test_file:
            notes += _check_id(name, other.values, rows.row_groups)
    return Findings(_leak(restating, rows.schema.target) if restating else None, notes)
