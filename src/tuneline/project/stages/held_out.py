"""The test rows, with what `compare` needs to know of where they came from."""

import numpy as np

from tuneline.data.dataset import HeldOutRows, Origin
from tuneline.data.preparation import Prepared
from tuneline.data.splits import TEST
from tuneline.hashing import digest
from tuneline.metrics.jackknife import hashed_buckets, period_buckets
from tuneline.params import Params

OPENING_GROWTH = 1.2


def held_out(prepared: Prepared, params: Params) -> HeldOutRows:
    tested, target = prepared.fold_ids == TEST, prepared.target
    buckets, periods = hashed_buckets(prepared.row_groups[tested]), None
    if prepared.times is not None:
        times = prepared.times[tested]
        buckets = period_buckets(times)
        periods = digest(np.array([times[buckets == one].min() for one in np.unique(buckets)]))
    truth = target.values[tested].astype(prepared.training.target.dtype)
    lengths = 16 * OPENING_GROWTH ** np.arange(100)
    origin = Origin(
        table=prepared.table_digest,
        test_rows=digest(np.sort(prepared.row_groups[tested])),
        key=params.split.group or params.data.id,
        rows=len(tested),
        openings=[
            digest(target.values[: int(rows)])[:6] for rows in lengths[lengths <= len(tested)]
        ],
        periods=periods,
    )
    names = prepared.names[tested].astype("str").tolist()
    weights = None if prepared.weights is None else prepared.weights[tested]
    return HeldOutRows(
        prepared.test_features, truth, target.classes, names, buckets, origin, weights
    )
