"""The test rows, with what `compare` needs to know of where they came from."""

from dataclasses import replace

import numpy as np

from tuneline.arrays import Array, spread
from tuneline.data.dataset import HeldOutRows, Origin
from tuneline.data.preparation import Prepared
from tuneline.data.segments import pooled
from tuneline.data.splits import ALWAYS_TRAINS, TEST
from tuneline.execution.folds import Validated, folds_to_use
from tuneline.hashing import digest
from tuneline.metrics.jackknife import hashed_buckets, period_buckets
from tuneline.params import Params

OPENING_GROWTH = 1.2
TARGET_BLOCKS, ROWS_IN_BLOCK = 128, 8


def _target_bits(values: Array) -> str:
    """A block with any changed target flips its bit half the time, and no bit gives a row away."""
    sample = values[spread(len(values), TARGET_BLOCKS * ROWS_IN_BLOCK)]
    blocks = np.array_split(sample, max(1, len(sample) // ROWS_IN_BLOCK))
    return "".join(str(int(digest(block), 16) % 2) for block in blocks)


def _origin(prepared: Prepared, params: Params, buckets: Array) -> Origin:
    tested, values = prepared.fold_ids == TEST, prepared.target.values
    periods = trained_until = None
    if prepared.times is not None:
        times = prepared.times[tested]
        periods = digest(np.array([times[buckets == one].min() for one in np.unique(buckets)]))
        trained_until = float(prepared.times[prepared.fold_ids >= ALWAYS_TRAINS].max())
    lengths = 16 * OPENING_GROWTH ** np.arange(100)
    columns: dict[str, str] = {}
    for name, one in prepared.column_digests:
        columns[name] = digest(columns.get(name, ""), one)[:6]
    return Origin(
        table=digest(*(one for _, one in prepared.column_digests)),
        test_rows=digest(np.sort(prepared.row_groups[tested])),
        key=params.split.group or params.data.id,
        rows=len(tested),
        openings=[digest(values[: int(rows)])[:6] for rows in lengths[lengths <= len(tested)]],
        periods=periods,
        trained_until=trained_until,
        columns=columns,
        target_bits=_target_bits(values),
    )


def _buckets(prepared: Prepared, scored: Array) -> Array:
    """For every row, though only those that are scored decide the periods."""
    if prepared.times is None:
        return hashed_buckets(prepared.row_groups)
    buckets = np.zeros(len(scored), np.intp)
    buckets[scored] = period_buckets(prepared.times[scored])
    return buckets


def held_out(prepared: Prepared, params: Params) -> HeldOutRows:
    tested, target, rows = prepared.fold_ids == TEST, prepared.target, prepared.training
    trains, validated = prepared.fold_ids >= ALWAYS_TRAINS, np.zeros(len(tested), bool)
    validated[np.flatnonzero(trains)[Validated.of(rows, folds_to_use(rows)).positions]] = True
    buckets = _buckets(prepared, tested)[tested]
    segments = [
        pooled(
            replace(one, codes=one.codes[tested]), prepared.row_groups[tested], is_published=True
        )
        for one in prepared.segments
    ]
    return HeldOutRows(
        prepared.test_features,
        target.values[tested].astype(rows.target.dtype),
        target.classes,
        prepared.names[tested].astype("str").tolist(),
        buckets,
        _origin(prepared, params, buckets),
        _buckets(prepared, validated)[trains].astype(np.uint8),
        None if prepared.weights is None else prepared.weights[tested],
        {one.column: one.names for one in segments},
        np.array([one.codes for one in segments], np.uint8) if segments else None,
    )
