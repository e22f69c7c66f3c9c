"""Running every check, and deciding which findings are questions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.clocks import fall_on_later_rows, find_clocks, fits_groups
from tuneline.data.leaks.columns import ColumnValues, UnusedColumn, feature_columns, unused_columns
from tuneline.data.leaks.consequences import confirmed_leaks, find_suspects
from tuneline.data.leaks.entities import Entity, fall_on_new_entities, find_entities
from tuneline.data.leaks.questions import (
    SplitDoubt,
    column_question,
    message,
    split_note,
    split_question,
)
from tuneline.data.leaks.quick_model import target_outputs
from tuneline.data.leaks.texts import with_texts_as_labels
from tuneline.params import SplitParams

# On fewer rows, two scores differ too much by chance to compare splits.
FEWEST_ROWS = 50
MOST_ENTITIES_MEASURED = 3
MOST_CLOCKS_MEASURED = 2
# An entity's rows this alike all but share one target.
SAME_TARGET = 0.9
NOTABLE_LIKENESS = 0.3


@dataclass(frozen=True)
class Findings:
    # What only the user can answer. The stages stop on it, and the estimators warn.
    questions: str | None
    notes: list[str]


def _shared_id_notes(entities: list[Entity]) -> list[str]:
    """The quick model found no material fall, but a tuned one may learn more."""
    if not entities or entities[0].likeness < NOTABLE_LIKENESS:
        return []
    return [
        f"{entities[0].column.name!r} looks like an id that rows share, though a quick model "
        "gains little from that. If new rows will bring new ids, set split.group to it."
    ]


@dataclass(frozen=True)
class _SplitCheck:
    rows: Dataset
    outputs: Array
    # The positions of the rows that count, and the columns on those rows.
    used: Array
    columns: list[ColumnValues]
    # A leak would hold every score up, and so hide the fall until it was dropped.
    leaks: Collection[str]

    def entity(self, entities: list[Entity]) -> tuple[Entity, SplitDoubt] | tuple[None, None]:
        for entity in entities[:MOST_ENTITIES_MEASURED]:
            fall = fall_on_new_entities(entity, self.rows, self.used, self.outputs, self.leaks)
            if fall.is_material:
                return entity, SplitDoubt("group", entity.column.name, fall)
        return None, None

    def clock(self, has_entity: bool) -> tuple[ColumnValues, SplitDoubt] | tuple[None, None]:
        clocks = find_clocks(self.columns, self.outputs[self.used])
        if has_entity:
            # The target of a table that is sorted by entity wanders along its row numbers too.
            clocks = [one for one in clocks if one.kind == "date" or not one.is_id]
        for clock in clocks[:MOST_CLOCKS_MEASURED]:
            # A steady trend makes its clock restate the target, and is still a question of time.
            without = {*self.leaks} - {clock.name}
            fall = fall_on_later_rows(clock, self.rows, self.used, self.outputs, without)
            if fall.is_material:
                return clock, SplitDoubt("time", clock.name, fall)
        return None, None

    def findings(self, entities: list[Entity], split: SplitParams) -> Findings:
        entity, grouping = self.entity(entities)
        clock, timing = None, None
        if not split.time:
            clock, timing = self.clock(has_entity=bool(entity or split.group))
        if not split.group and not split.time:
            if not grouping and not timing:
                return Findings(None, _shared_id_notes(entities))
            needs_both = bool(
                entity
                and clock
                and entity.column is not clock
                and fits_groups(clock, entity.groups)
            )
            return Findings(split_question(grouping, timing, needs_both), [])
        # The user has chosen a split. Ask again only for what can be added to it.
        notes = [split_note(grouping)] if grouping else []
        if clock and timing:
            if fits_groups(clock, self.rows.row_groups[self.used]):
                return Findings(split_question(None, timing, needs_both=False), notes)
            notes.append(split_note(timing))
        return Findings(None, notes)


def _names_groups(column: ColumnValues, groups: Array) -> bool:
    """Whether this is the column that split.group or data.id names, however params spell it."""
    if len(column.sizes) < 0.9 * len(pd.unique(groups)):
        return False
    firsts = pd.Series(column.codes).groupby(groups).transform("first").to_numpy()
    return bool((firsts == column.codes).all())


def _without_copies(rows: Dataset) -> Array:
    """Copies already stay together, and would make every value seem to recur."""
    if not pd.Index(rows.row_groups).has_duplicates:
        return np.arange(len(rows.target))
    pairs = pd.DataFrame({"group": rows.row_groups, "target": rows.target})
    return np.flatnonzero(~pairs.duplicated())


def _independent_groups(rows: Dataset, used: Array, entities: list[Entity]) -> Array:
    """Where an entity has one target, its id and traits restate it, but are no consequences."""
    if not entities or entities[0].likeness < SAME_TARGET:
        return rows.row_groups
    entity_of_row = np.full(len(rows.target), -1)
    entity_of_row[used] = entities[0].groups
    return np.asarray(pd.Series(entity_of_row).groupby(rows.row_groups).transform("max"))


def check_rows(
    rows: Dataset,
    unused: Mapping[str, UnusedColumn],
    keep: list[str],
    split: SplitParams,
    has_test_file: bool,
) -> Findings:
    """Look for what would make the scores too good, on the training rows alone."""
    rows = with_texts_as_labels(rows)
    outputs, features, others = target_outputs(rows), feature_columns(rows), unused_columns(unused)
    used = np.arange(len(outputs)) if split.group else _without_copies(rows)
    if others and pd.Index(rows.row_groups).has_duplicates:
        others = [
            one for one in others if one.kind == "date" or not _names_groups(one, rows.row_groups)
        ]
    columns = features + others
    if len(used) < len(outputs):
        columns = [one.at(used) for one in columns]
    has_enough_rows = len(used) >= FEWEST_ROWS
    entities = find_entities(columns, outputs[used]) if has_enough_rows else []

    groups = _independent_groups(rows, used, entities)
    if split.time:
        features = [one for one in features if one.name.lower() != split.time.lower()]
    suspects, strong = find_suspects(rows, features, keep, groups)
    leaks = confirmed_leaks(suspects, rows, outputs)
    leak_names = {name for suspect, _ in leaks for name in suspect.names}
    questions = [column_question(leaks, len(rows.schema.columns))] if leaks else []
    notes = [
        f"{name!r} alone all but gives the target. If it is not known beforehand, list it "
        "under data.drop."
        for name in strong
        if name not in leak_names
    ]
    if has_enough_rows and not split.random and not has_test_file:
        found = _SplitCheck(rows, outputs, used, columns, leak_names).findings(entities, split)
        notes += found.notes
        if found.questions:
            questions.append(found.questions)
    return Findings(message(questions) if questions else None, notes)
