"""Columns that name a thing with several rows, such as a patient, and what grouping them costs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import ColumnValues, shuffled
from tuneline.data.leaks.quick_model import SAMPLE_ROWS, Fall, QuickModel, folds_by, own_folds

FEWEST_ENTITIES = 10
# Fewer values than this are a closed list, such as months or regions, except in a plain panel.
SEVERAL_ENTITIES = 15
# A trait with fewer values is a way to sort entities, not a measurement of them.
FEWEST_TRAIT_VALUES = 8
# More than lists such as states have, so that no further sign of an entity is needed.
MANY_ENTITIES = 80
# A value with more of the rows than this is a popular category, or a filler.
LARGEST_SHARE = 0.15
FEWEST_ROWS_WITH_COMPANY = 0.25
# Below this correlation between the targets of an entity's rows, knowing it helps too little.
LEAST_LIKENESS = 0.08
# Rows with nearly the same amount are at least this share as alike as rows with the same amount.
# Rows with adjacent ids are not, unless the ids were given out in some order.
SMOOTH = 0.8
# Categories have a few popular values and many rare ones. Entities are nearer one size.
EVEN_SIZES = 0.75
VERY_EVEN_SIZES = 0.45
FEW_ROWS_EACH = 12
# Rows of one entity that chance would have given the same visit, to show that none share one.
TELLING_COLLISIONS = 20
# Visits fall at the same few times for every entity.
MOST_TIMES_A_VISIT = 5
SHORTEST_CODE = 10_000
MOST_CANDIDATES = 12
MOST_COMPANIONS = 60
GLANCE_ROWS = 1000
ROWS_PER_ENTITY = 30


@dataclass(frozen=True)
class Entity:
    column: ColumnValues
    # The intraclass correlation of the target.
    likeness: float
    # The same for rows with adjacent values.
    adjacent: float

    @cached_property
    def groups(self) -> Array:
        """A row with a gap is a group of its own."""
        codes = self.column.codes
        return np.where(codes < 0, len(self.column.sizes) + np.cumsum(codes < 0) - 1, codes)

    @cached_property
    def sample(self) -> Array:
        """Shuffled rows of some whole entities or, of large ones, about equally many rows each."""
        sizes = np.bincount(self.groups)
        taken = np.minimum(sizes, max(ROWS_PER_ENTITY, SAMPLE_ROWS // len(sizes)))
        order = shuffled(np.arange(len(sizes)))
        taken[order[np.cumsum(taken[order]) > SAMPLE_ROWS]] = 0
        draws = np.random.default_rng(0).random(len(self.groups))
        return shuffled(np.flatnonzero(draws < (taken / sizes)[self.groups]))


def _could_name_things(column: ColumnValues, glance: Array) -> bool:
    values = column.values[glance]
    values = values[np.isfinite(values)]
    if column.kind not in ("number", "category") or len(values) < len(glance) / 2:
        return False
    sizes = np.unique(values, return_counts=True)[1]
    if (values % 1).any() or len(sizes) < FEWEST_ENTITIES:
        return False
    return bool(sizes.max() <= LARGEST_SHARE * len(values))


def _likeness(column: ColumnValues, outputs: Array) -> tuple[float, float]:
    """How alike the targets are of rows with the same value, and of rows with adjacent values."""
    sizes, shared = column.sizes, column.sizes > 1
    same = adjacent = variance = 0.0
    for output in outputs.T:
        centred = output - output.mean()
        sums = np.bincount(column.codes + 1, centred)[1:]
        squares = np.bincount(column.codes + 1, centred**2)[1:]
        same += ((sums**2 - squares)[shared] / (sizes[shared] - 1)).sum() / sizes[shared].sum()
        adjacent += (sums[1:] * sums[:-1] / sizes[:-1]).sum() / sizes[1:].sum()
        variance += squares.sum() / sizes.sum()
    return (same / variance, adjacent / variance) if variance else (0.0, 0.0)


def _pairs(codes: Array) -> int:
    sizes = np.bincount(pd.factorize(codes)[0])
    return int((sizes * (sizes - 1)).sum() // 2)


def _companions(entity: Entity, others: list[ColumnValues]) -> tuple[bool, bool]:
    """Whether another column counts its visits, and whether one is a measured trait of it."""
    sample = entity.sample
    groups = entity.groups[sample]
    together, all_pairs = _pairs(groups), len(sample) * (len(sample) - 1) / 2
    has_visits = has_trait = False
    for other in others:
        if other.name == entity.column.name:
            continue
        codes, distinct = pd.factorize(other.values[sample], use_na_sentinel=False)
        agreeing = _pairs(groups * len(sample) + codes)
        by_chance = together * _pairs(codes) / all_pairs
        # Rows that share a fine measurement may have been set aside as copies.
        is_fine = other.kind == "number" and bool((distinct[np.isfinite(distinct)] % 1).any())
        if not is_fine or len(distinct) <= MOST_TIMES_A_VISIT * np.bincount(groups).max():
            has_visits |= by_chance >= TELLING_COLLISIONS and agreeing < by_chance / 10
        is_measured = other.is_feature and other.kind != "category"
        has_trait |= is_measured and agreeing == together and len(distinct) >= FEWEST_TRAIT_VALUES
    return has_visits, has_trait


def _is_written_as_codes(column: ColumnValues) -> bool:
    """Serial numbers, long numbers that are not round, or single words with digits."""
    if column.categories:
        labels = [column.categories[one] for one in spread(len(column.categories), 200)]
        is_code = [bool(re.fullmatch(r"[A-Za-z]*[ _#-]?\S*\d\S*", one)) for one in labels]
        return bool(np.mean(is_code) > 0.9)
    values, sizes = column.distinct, column.sizes
    # An amount thins out towards one end of its range. Serial numbers fill theirs.
    quarters = np.histogram(values, bins=4, weights=sizes)[0]
    is_serial = np.ptp(values) < 3 * len(values) and quarters.min() > quarters.max() / 3
    is_long = np.ptp(values) >= SHORTEST_CODE and sizes[values % 10 == 0].sum() < sizes.sum() / 3
    return bool(column.is_id or is_serial or is_long)


def _is_in_runs(column: ColumnValues) -> bool:
    return bool(np.count_nonzero(np.diff(column.codes)) < 1.5 * len(column.sizes))


def _looks_like_an_entity(entity: Entity, others: list[ColumnValues]) -> bool:
    column = entity.column
    has_visits, has_trait = _companions(entity, others)
    is_panel = has_visits and column.has_planned_sizes and _is_in_runs(column)
    if len(column.sizes) < SEVERAL_ENTITIES and not is_panel:
        return False
    if column.holds_years and not has_trait:
        return False
    if entity.likeness < LEAST_LIKENESS:
        # Growth from visit to visit can hide how alike an entity's rows are.
        return has_visits
    is_coded, is_even = _is_written_as_codes(column), column.unevenness < EVEN_SIZES
    # The number of equally common values that would recur as often.
    has_many = len(column.sizes) / (1 + column.unevenness**2) >= MANY_ENTITIES
    if column.kind == "number" and entity.adjacent > SMOOTH * entity.likeness:
        has_signs = has_trait or is_panel or (has_many and has_visits)
        return has_signs and (is_coded or column.has_planned_sizes)
    if column.has_planned_sizes:
        return True
    if is_coded and has_trait and _is_in_runs(column):
        return True
    if is_coded:
        return has_many or (is_even and (has_visits or has_trait or _is_in_runs(column)))
    if column.kind == "number":
        is_regular = has_visits and column.unevenness < VERY_EVEN_SIZES
        return is_regular or (has_many and (has_visits or _is_in_runs(column)))
    if has_many:
        has_few_rows_each = 2 <= column.sizes.mean() <= FEW_ROWS_EACH
        return has_visits or (is_even and (has_few_rows_each or has_trait))
    return has_visits and is_even


def _unlikeliness(entity: Entity) -> tuple[bool, float, float]:
    """A trait, such as a height, can pass for its owner's id, but lumps some owners together."""
    column, likeness = entity.column, entity.likeness
    if column.kind == "number" and not column.has_planned_sizes:
        likeness -= max(entity.adjacent, 0)
    is_clear = column.has_planned_sizes and likeness >= LEAST_LIKENESS
    return not is_clear, -round(likeness, 1), column.unevenness


def find_entities(columns: list[ColumnValues], outputs: Array) -> list[Entity]:
    """The columns that look like entities whose rows have alike targets, likeliest first."""
    glance = shuffled(np.arange(len(outputs)), GLANCE_ROWS)
    candidates = []
    for column in columns:
        if not _could_name_things(column, glance):
            continue
        if column.sizes[column.sizes > 1].sum() < FEWEST_ROWS_WITH_COMPANY * len(outputs):
            continue
        same, adjacent = _likeness(column, outputs)
        if same >= LEAST_LIKENESS or column.unevenness < VERY_EVEN_SIZES:
            candidates.append(Entity(column, same, adjacent))
    others = [columns[place] for place in spread(len(columns), MOST_COMPANIONS)]
    likeliest = sorted(candidates, key=_unlikeliness)[:MOST_CANDIDATES]
    return [entity for entity in likeliest if _looks_like_an_entity(entity, others)]


def fall_on_new_entities(
    entity: Entity, rows: Dataset, used: Array, outputs: Array, without: Collection[str]
) -> Fall:
    """`used` holds the positions in `rows` that the entity's values belong to."""
    sample, groups = used[entity.sample], entity.groups[entity.sample]
    model = QuickModel(rows, outputs, sample, without)
    if rows.ordered:
        present = own_folds(rows, sample)
        apart = [
            (trains & others, tests & these)
            for trains, tests in present
            for others, these in folds_by(groups)
        ]
    else:
        present, apart = folds_by(rows.row_groups[sample]), folds_by(groups)
    traits = model.traits(groups)
    return model.fall(model.predict(present, codes=traits), model.predict(apart, codes=traits))
