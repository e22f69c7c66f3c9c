"""Segments: rows that share a column's value, by which scores are broken down."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct
from tuneline.data.dataset import Segmentation
from tuneline.data.kinds import KINDS, infer_column
from tuneline.data.kinds.kind import Given, LeftOut
from tuneline.data.parsing import MissingCodes, parse
from tuneline.errors import TunelineError
from tuneline.io.table import Table

# A smaller segment says little about the model, and too much about the people in it.
FEWEST_ROWS = 10
FEWEST_GROUPS = 5
MOST_SEGMENTS = 50
# A number or a date with more values than this is cut into ranges.
MOST_VALUES = 12
QUARTILES = (0.25, 0.5, 0.75)
MISSING, POOLED = "(missing)", "(other)"


def _ranges(values: Array) -> tuple[Array, list[str]]:
    """Quarters of the rows, cut at round numbers, which a few new rows leave as they are."""
    quartiles = np.nanquantile(values, QUARTILES)
    spread = np.ptp(quartiles) or np.nanstd(values)
    edges = np.unique(quartiles.round(int(-np.floor(np.log10(spread / 3)))))
    ends = [f"{edge:.10g}" for edge in edges]
    inner = [f"over {low} to {high}" for low, high in pairwise(ends)]
    return np.searchsorted(edges, values), [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]


def _periods(days: Array) -> tuple[Array, list[str]]:
    """Days, months or years: the finest of which there are few."""
    known = np.where(np.isnan(days), np.nanmin(days), days).astype("datetime64[D]")
    for unit in "DMY":
        periods, codes = np.unique(known.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) <= 2 * MOST_VALUES:
            break
    return codes, list(map(str, periods))


def segments_of(table: Table, name: str, given: Given) -> Segmentation:
    """Every row's segment, before any are pooled."""
    column = infer_column(table, name, given)
    kind = column.reason if isinstance(column, LeftOut) else column.kind
    if kind == "text":
        raise TunelineError(
            f"{table.source}: {name!r} is free text, which makes no segments. Choose another "
            "column or, if it holds labels, set its kind to category in data.kinds."
        )
    cells = MissingCodes(given.missing).blanked(table.frame[name])
    labels = Distinct.of(cells).merged()
    if kind in ("number", "date") and not isinstance(column, LeftOut):
        values = parse(cells, KINDS[kind](column).format, table.saved_as).values
        values = np.where(np.isfinite(values), values, np.nan)
        if kind == "date" or len(np.unique(values)) > MOST_VALUES:
            codes, names = _periods(values) if kind == "date" else _ranges(values)
            codes = np.where(np.isnan(values), len(names), codes)
            return Segmentation(name, [*names, MISSING], codes)
    texts = [text or MISSING for text in labels.text]
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").fillna(np.inf)
    order = np.lexsort((np.array(texts), numbers.to_numpy()))
    return Segmentation(name, [texts[place] for place in order], np.argsort(order)[labels.codes])


def _are_large(codes: Array, groups: Array, count: int) -> Array:
    distinct = pd.DataFrame({"code": codes, "group": groups}).drop_duplicates()["code"]
    has_rows = np.bincount(codes, minlength=count) >= FEWEST_ROWS
    return np.asarray(has_rows & (np.bincount(distinct, minlength=count) >= FEWEST_GROUPS))


def _with_pool(segments: Segmentation, kept: Sequence[int], pool: str) -> Segmentation:
    places = np.full(len(segments.names), len(kept))
    places[list(kept)] = range(len(kept))
    codes, names = places[segments.codes], [segments.names[place] for place in kept]
    return replace(segments, names=[*names, pool][: codes.max() + 1], codes=codes)


def pooled(segments: Segmentation, groups: Array, is_published: bool) -> Segmentation:
    """Small segments become one. `groups` tells which rows are of one person."""
    sizes = np.bincount(segments.codes, minlength=len(segments.names))
    is_large = _are_large(segments.codes, groups, len(sizes))
    kept = [one for one in np.argsort(-sizes, kind="stable") if is_large[one]][:MOST_SEGMENTS]
    found = _with_pool(segments, sorted(kept), POOLED)
    if is_published and kept and not _are_large(found.codes, groups, len(found.names)).all():
        # The whole less the others would give a small pool away, so it joins the smallest.
        return _with_pool(segments, sorted(kept[:-1]), f"{segments.names[kept[-1]]} + {POOLED}")
    return found
