"""The delete-a-group jackknife: how far a metric, or a change in it, can be trusted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuneline.arrays import Array
from tuneline.hashing import scramble
from tuneline.metrics.outcomes import Classified, Outcome
from tuneline.metrics.table import Metric, score

BUCKETS = 64
PERIODS = 10
BUCKET_SALT = 2**40  # Above every seed, so buckets are independent of every split.
FEWEST_BUCKETS = 5
FEWEST_ROWS = 20
# Six rows that all change the same way are the fewest that a sign test believes.
FEWEST_OUTSIDE_LARGEST_CLASS = 6

Verdict = Literal["better", "worse", "unclear", "same"]


@dataclass(frozen=True)
class Estimate:
    """A metric's value, and its value without each bucket. No replicates means too few rows."""

    value: float
    replicates: Mapping[int, float] | None
    retraining_variance: float = 0.0


@dataclass(frozen=True)
class Change:
    base: float
    head: float
    change: float
    low: float | None
    high: float | None
    verdict: Verdict


def hashed_buckets(keys: Array) -> Array:
    return (scramble(keys, BUCKET_SALT) % np.uint64(BUCKETS)).astype(np.intp)


def period_buckets(times: Array) -> Array:
    """Contiguous periods, since neighbours in time share their errors."""
    edges = np.quantile(times, np.arange(1, PERIODS) / PERIODS, method="higher")
    return np.searchsorted(edges, times, side="right")


def _has_enough_rows(outcome: Outcome, buckets: int) -> bool:
    rows = len(outcome.truth)
    if isinstance(outcome, Classified):
        outside = rows - np.bincount(outcome.truth).max()
        if outside < FEWEST_OUTSIDE_LARGEST_CLASS:
            return False
    return rows >= FEWEST_ROWS and buckets >= FEWEST_BUCKETS


def estimates(
    outcome: Outcome,
    buckets: Array,
    refits: Sequence[Outcome] = (),
    metrics: Mapping[str, Metric] | None = None,
) -> dict[str, Estimate]:
    """Every defined metric. `refits` are the same recipe's outcomes under other seeds."""
    used = np.unique(buckets).tolist()
    if not _has_enough_rows(outcome, len(used)):
        used = []
    without = {bucket: score(outcome.subset(buckets != bucket), metrics).values for bucket in used}
    refitted = [score(refit, metrics).values for refit in refits]
    found = {}
    for name, value in score(outcome, metrics).values.items():
        replicates = {bucket: left[name] for bucket, left in without.items() if name in left}
        # Measured from the value itself, so that equal refits give exactly 0.
        offsets = [0.0, *(refit[name] - value for refit in refitted if name in refit)]
        variance = float(np.var(offsets, ddof=1)) if len(offsets) > 1 else 0.0
        complete = bool(used) and len(replicates) == len(used)
        found[name] = Estimate(value, replicates if complete else None, variance)
    return found


def jackknife_variance(replicates: Sequence[float] | Array) -> float:
    offsets = np.subtract(replicates, replicates[0])
    return (len(replicates) - 1) * float(offsets.var())


def _half_width(variance: float, buckets: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(buckets - 1, 0.975)) * math.sqrt(variance)


def interval(estimate: Estimate, metric: Metric) -> tuple[float, float] | None:
    """The 95% interval. Replicates that never vary bound nothing, so they give none."""
    replicates = list((estimate.replicates or {}).values())
    if len(set(replicates)) < 2:
        return None
    half = _half_width(jackknife_variance(replicates), len(replicates))
    return max(metric.low, estimate.value - half), min(metric.high, estimate.value + half)


def change(base: Estimate, head: Estimate, metric: Metric, paired: bool = True) -> Change:
    """Head minus base. Pairing by bucket cancels the rows that both runs share."""
    difference = head.value - base.value
    if difference == 0 and base.replicates == head.replicates:
        end = 0.0 if base.replicates else None
        return Change(base.value, head.value, 0.0, end, end, "same")
    unknown = Change(base.value, head.value, difference, None, None, "unclear")
    if base.replicates is None or head.replicates is None:
        return unknown
    if paired:
        # Leaving out a bucket that holds none of a run's rows leaves that run's value.
        differences = [
            head.replicates.get(bucket, head.value) - base.replicates.get(bucket, base.value)
            for bucket in sorted({*base.replicates, *head.replicates})
        ]
        variance, buckets = jackknife_variance(differences), len(differences)
    else:
        sides = [list(base.replicates.values()), list(head.replicates.values())]
        variance, buckets = sum(map(jackknife_variance, sides)), min(map(len, sides))
    half = _half_width(variance + base.retraining_variance + head.retraining_variance, buckets)
    verdict: Verdict = "unclear"
    if abs(difference) > half:
        verdict = "better" if difference * metric.direction > 0 else "worse"
    return Change(base.value, head.value, difference, difference - half, difference + half, verdict)
