"""How nearly one column, alone, says what the target is."""

import numpy as np

from tuneline.arrays import Array
from tuneline.data.leaks.columns import ColumnValues

RESTATES = 0.99
SUSPICIOUS = 0.95
# On fewer rows, an honest measurement can separate the classes perfectly, as in iris.
FEWEST_ROWS_TO_CONVICT_A_MEASUREMENT = 300
FEWEST_ROWS = 15
PAIRS_PER_ROW = 8
# Pairs of rows in one category that chance would have made disagree, but that all agree.
TELLING_TIES = 15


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
        if np.isin(target[target != shares.argmax()], target[1:][ties]).mean() <= 0.5:
            skill = 0.0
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


def restating_skill(column: ColumnValues, target: Array) -> float:
    """A few gaps in a copy of the target must not hide it."""
    values, is_category = column.values, column.kind == "category"
    skill = _skill_alone(values, target, is_category)
    written = ~np.isnan(values)
    if 0.5 < written.mean() < 1:
        return max(skill, _skill_alone(values[written], target[written], is_category))
    return skill
