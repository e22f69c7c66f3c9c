"""Columns that look like consequences of the target, and what leaving them out costs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import ColumnValues, shuffled
from tuneline.data.leaks.formulas import find_formula
from tuneline.data.leaks.markers import marked_rows, names_kinds, outcomes, repeats_mark
from tuneline.data.leaks.quick_model import SAMPLE_ROWS, Fall, QuickModel, own_folds
from tuneline.data.leaks.restating import RESTATES, SUSPICIOUS, restating_skill
from tuneline.errors import listed

SCREEN_ROWS = 10_000
FEWEST_RARE_ROWS = 240
MOST_FORMULAS = 4
# Beyond this many suspects of one kind, they are measured together.
MOST_MEASURED_APART = 4


@dataclass(frozen=True)
class Suspect:
    names: list[str]
    # Finishes a sentence that starts with the names.
    sign: str
    # A copy of the target is asked about even where the other columns do as well.
    is_copy: bool = False
    formula: Array | None = None


def _sample(target: Array, size: int) -> Array:
    """Shuffled rows. A plain sample of a large table could miss a rare class, so some are added."""
    sample = shuffled(np.arange(len(target)), size)
    if target.dtype.kind != "i":
        return sample
    others = np.flatnonzero(target != np.bincount(target).argmax())
    return shuffled(np.union1d(sample, shuffled(others, FEWEST_RARE_ROWS)))


def _as_numbers(rows: Dataset) -> Array:
    """Many classes that are written as numbers, such as a total of points, can be a sum too."""
    numbers = pd.to_numeric(pd.Series(rows.schema.classes), errors="coerce").to_numpy(np.float64)
    if len(numbers) > 2 and np.isfinite(numbers).all():
        return np.asarray(numbers[rows.target])
    return rows.target


def _independent_rows(target: Array, groups: Array) -> Array:
    """Shuffled rows, few from each group, so that neither copies nor file order count as skill."""
    order = _sample(target, SCREEN_ROWS)
    pairs = pd.DataFrame({"group": groups[order], "target": target[order]})
    is_first = ~pairs.duplicated().to_numpy()
    # Where groups mix their classes, belonging to one tells nothing, so more rows do no harm.
    if is_first.sum() > 1.5 * pairs.group.nunique():
        return order
    return np.asarray(order[is_first])


def _suspects(sets: list[list[str]], one: str, many: str, is_copy: bool) -> list[Suspect]:
    if len(sets) > MOST_MEASURED_APART:
        sets = [[name for names in sets for name in names]]
    return [Suspect(names, one if len(names) == 1 else many, is_copy) for names in sets]


def _markers(columns: list[ColumnValues], outcome_masks: list[Array]) -> list[list[str]]:
    """Each column that marks an outcome, with any that would stand in for it."""
    sets: list[list[str]] = []
    for column in columns:
        is_marked = marked_rows(column, outcome_masks)
        if is_marked is None:
            continue
        taken = {name for names in sets for name in names}
        if column.name in taken:
            continue
        sets.append([column.name])
        if len(sets) <= MOST_MEASURED_APART:
            others = (one for one in columns if one is not column and one.name not in taken)
            sets[-1] += [one.name for one in others if repeats_mark(one, is_marked)]
    return sets


def _formulas(
    columns: list[ColumnValues], target: Array, sample: Array, keep: list[str], named: str
) -> list[Suspect]:
    suspects, every_name = [], {one.name for one in columns}
    for _ in range(MOST_FORMULAS):
        formula = find_formula(columns, target, sample)
        # A table of nothing but a law's or a tariff's inputs is there to learn that formula.
        if formula is None or (formula.is_weighted and set(formula.names) == every_name):
            break
        names = sorted(name for name in formula.names if name not in keep)
        if names:
            sign = f"{'gives' if len(names) == 1 else 'give'} {named} by a formula"
            if kept := [name for name in formula.names if name in keep]:
                sign += f" with {listed(kept)}"
            suspects.append(Suspect(names, sign, formula=formula.values))
        columns = [one for one in columns if one.name not in (names or formula.names)]
    return suspects


def find_suspects(
    rows: Dataset, columns: list[ColumnValues], keep: list[str], groups: Array
) -> tuple[list[Suspect], list[str]]:
    """The suspects, and the names of columns that alone all but give the target."""
    sample = _independent_rows(rows.target, groups)
    target, named = rows.target[sample], f"the target {listed([rows.schema.target])}"
    outcome_masks = outcomes(target, is_class=bool(rows.schema.classes))
    sampled = [one.at(sample) for one in columns if one.name not in keep]
    skills = {one.name: restating_skill(one, target) for one in sampled}
    copies = [name for name, skill in skills.items() if skill >= RESTATES]
    suspects = _suspects(
        [[name] for name in copies], f"restates {named}", f"each restate {named}", is_copy=True
    )
    marking = [one for one in sampled if one.name not in copies]
    # A kind of row, such as a free plan or a cash payment, is more often a zero's cause.
    causes = [] if rows.schema.classes else [one for one in marking if names_kinds(one)]
    strong = [one.name for one in causes if marked_rows(one, outcome_masks) is not None]
    markers = _markers([one for one in marking if one.name not in strong], outcome_masks)
    how = f"{named} away, with values or gaps that come with only one outcome"
    suspects += _suspects(markers, f"gives {how}", f"give {how}", is_copy=False)
    others = [one for one in columns if one.name not in copies]
    suspects += _formulas(others, _as_numbers(rows), sample, keep, named)
    return suspects, [name for name, one in skills.items() if one >= SUSPICIOUS or name in strong]


def confirmed_leaks(
    suspects: list[Suspect], rows: Dataset, outputs: Array
) -> list[tuple[Suspect, Fall]]:
    """Each is measured with the other suspects gone, so that two leaks cannot hide each other."""
    if not suspects:
        return []
    sample = _sample(rows.target, SAMPLE_ROWS)
    model = QuickModel(rows, outputs, sample, {name for one in suspects for name in one.names})
    folds = own_folds(rows, sample)
    without = model.predict(folds)
    leaks, slight = [], []
    for suspect in suspects:
        fall = model.fall(model.predict(folds, suspect.names, suspect.formula), without)
        if suspect.is_copy or fall.is_material:
            leaks.append((suspect, fall))
        else:
            slight.append(suspect)
    # Flags for each cause of failure give little away one by one, and everything together.
    if len(slight) > 1:
        names = list(dict.fromkeys(name for one in slight for name in one.names))
        fall = model.fall(model.predict(folds, names), without)
        if fall.is_material:
            sign = f"together give the target {listed([rows.schema.target])} away"
            leaks.append((Suspect(names, sign), fall))
    return leaks
