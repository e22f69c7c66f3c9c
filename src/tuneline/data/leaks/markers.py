"""Columns that are filled in, or left at a default, only once the outcome is known."""

from itertools import product

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import TRUTH
from tuneline.data.leaks.columns import ColumnValues
from tuneline.data.leaks.quick_model import auc

# An outcome with a smaller share of the rows is too small a part of a many-class score.
SMALLEST_OF_MANY = 0.05
# A number target has an outcome, such as no claim, if this share of it is 0 or at its floor.
SMALLEST_SPIKE = 0.1
# A default, such as -1, is this many times commoner than any measured value.
SPIKE = 4
FEW_VALUES = 12
# A mark must be this many times likelier with the outcome than without.
LIKELIHOOD_RATIO = 40
# The share of the outcome's rows that have the mark. Honest columns often clear part of the
# common class, so more of that is needed.
COVERS_RARE = 0.2
COVERS_COMMON = 0.7
# The ends of an honest scale are often pure too, so its steps must cover nearly all of an outcome.
COVERS_ON_A_SCALE = 0.9
# Rows of the other outcomes that chance would have marked.
TELLING_ROWS = 10
# The area under the ROC curve with which a second column gives the same mark.
SAME_MARK = 0.99


def outcomes(target: Array, is_class: bool) -> list[Array]:
    """Masks of the rows that have each outcome worth checking."""
    values, sizes = np.unique(target, return_counts=True)
    if not is_class:
        has_spike = SMALLEST_SPIKE * len(target) <= sizes.max() < len(target)
        commonest = values[sizes.argmax()]
        return [target == commonest] if has_spike and commonest in (0, values[0]) else []
    if len(values) <= 2:
        return [target == value for value in values[1:]]
    return [target == value for value in values[sizes >= SMALLEST_OF_MANY * len(target)]]


def names_kinds(column: ColumnValues) -> bool:
    """Whether every row has one of a few names, which say more than yes, no or none."""
    names = {one.lower() for one in column.categories}
    is_complete = column.kind == "category" and not np.isnan(column.values).any()
    return is_complete and len(names) <= FEW_VALUES and not names & {*TRUTH, "none"}


def _states(column: ColumnValues) -> Array:
    """Each of a few values, or else a gap (0), zero (1), another default (2) and the rest (3)."""
    codes, distinct = pd.factorize(column.values)
    is_category = column.kind == "category"
    if len(distinct) <= (FEW_VALUES if is_category else 2):
        return np.asarray(codes + 1)
    sizes = np.bincount(codes + 1)[1:]
    states = np.where(codes < 0, 0, 3)
    is_default = is_category or distinct[sizes.argmax()] in (distinct.min(), distinct.max())
    if is_default and sizes.max() >= SPIKE * np.partition(sizes, -2)[-2]:
        states[codes == sizes.argmax()] = 2
    if not is_category:
        states[column.values == 0] = 1
    return states


def _marking_states(inside: Array, outside: Array, is_scale: bool) -> Array | None:
    """From each state's count of rows with the outcome, and without it."""
    with_it, without = inside / inside.sum(), outside / outside.sum()
    is_telling = (with_it >= LIKELIHOOD_RATIO * without) & (with_it * outside.sum() >= 3)
    covered = with_it[is_telling].sum()
    needed = COVERS_RARE if inside.sum() <= 1.5 * outside.sum() else COVERS_COMMON
    if is_scale:
        needed = COVERS_ON_A_SCALE
    is_pure = inside[is_telling].sum() >= 4 * outside[is_telling].sum()
    by_chance = covered * min(inside.sum(), outside.sum())
    if covered >= needed and is_pure and by_chance >= TELLING_ROWS:
        return np.asarray(is_telling)
    return None


def marked_rows(column: ColumnValues, outcome_masks: list[Array]) -> Array | None:
    """The rows, if any, whose state comes with one side of an outcome and hardly otherwise."""
    if not outcome_masks:
        return None
    readings = [(_states(column), False)]
    if column.kind == "number" and 2 < len(pd.unique(column.values)) <= FEW_VALUES:
        readings.append((column.codes + 1, True))
    for (states, is_scale), has_it in product(readings, outcome_masks):
        sizes = np.bincount(states)
        inside = np.bincount(states[has_it], minlength=len(sizes))
        for counts in (inside, sizes - inside):
            marking = _marking_states(counts, sizes - counts, is_scale)
            if marking is not None:
                return np.asarray(marking[states])
    return None


def repeats_mark(column: ColumnValues, is_marked: Array) -> bool:
    """Whether a number tells the marked rows apart too, as spending's share of income would."""
    if column.kind == "category":
        return False
    area = auc(is_marked, np.nan_to_num(column.values, nan=-np.inf))
    return max(area, 1 - area) >= SAME_MARK
