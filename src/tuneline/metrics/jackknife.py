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

CONFIDENCE = 0.95
# For a second look at the same change, which must add next to no false alarms.
STRICT_CONFIDENCE = 0.99

Verdict = Literal["better", "worse", "unclear", "same"]


@dataclass(frozen=True)
class Luck:
    """One independent source of luck in a fit: an outcome for each draw of it."""

    outcomes: Sequence[Outcome]
    # Above 1 where it also stands for sources that were not measured.
    weight: float = 1.0

    def subset(self, kept: Array) -> "Luck":
        return Luck([one.subset(kept) for one in self.outcomes], self.weight)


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
    standard_error: float = 0.0
    buckets: int = 0

    def is_surely_worse(self, metric: Metric, confidence: float, allowed: float = 0.0) -> bool:
        """Whether the whole of the interval is a loss of more than is allowed."""
        if self.verdict != "worse":
            return False
        half = _half_width(self.standard_error**2, self.buckets, confidence)
        return metric.loss(self.change) - half > allowed


def confidence_for(looks: int) -> float:
    """Bonferroni's correction: that many looks raise no more false alarms than one."""
    return 1 - (1 - CONFIDENCE) / max(1, looks)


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
    luck: Sequence[Luck] = (),
    metrics: Mapping[str, Metric] | None = None,
) -> dict[str, Estimate]:
    """Every defined metric."""
    used = np.unique(buckets).tolist()
    if not _has_enough_rows(outcome, len(used)):
        used = []
    without = {bucket: score(outcome.subset(buckets != bucket), metrics).values for bucket in used}
    drawn = [[score(one, metrics).values for one in source.outcomes] for source in luck]
    found = {}
    for name, value in score(outcome, metrics).values.items():
        replicates = {bucket: left[name] for bucket, left in without.items() if name in left}
        variance = 0.0
        for source, draws in zip(luck, drawn, strict=True):
            # Measured from the value itself, so that equal refits give exactly 0.
            if len(offsets := [one[name] - value for one in draws if name in one]) > 1:
                variance += source.weight * float(np.var(offsets, ddof=1))
        complete = bool(used) and len(replicates) == len(used)
        found[name] = Estimate(value, replicates if complete else None, variance)
    return found


def jackknife_variance(replicates: Sequence[float] | Array) -> float:
    offsets = np.subtract(replicates, replicates[0])
    return (len(replicates) - 1) * float(offsets.var())


def _half_width(variance: float, buckets: int, confidence: float = CONFIDENCE) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(buckets - 1, (1 + confidence) / 2)) * math.sqrt(variance)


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
    variance += base.retraining_variance + head.retraining_variance
    return _judged(unknown, variance, buckets, metric)


def _judged(found: Change, variance: float, buckets: int, metric: Metric) -> Change:
    half, difference = _half_width(variance, buckets), found.change
    verdict: Verdict = "unclear"
    if abs(difference) > half:
        verdict = "better" if difference * metric.direction > 0 else "worse"
    low, high, error = difference - half, difference + half, math.sqrt(variance)
    return Change(found.base, found.head, difference, low, high, verdict, error, buckets)


def combined(tested: Change, validated: Change, test_share: float, metric: Metric) -> Change:
    """One change, from the test rows and the cross-validated rows. Each row counts alike."""
    if None in (tested.low, validated.low) or tested.verdict == validated.verdict == "same":
        return tested
    # The test rows may be later, or from elsewhere, and a loss there is one whatever the folds say.
    if tested.is_surely_worse(metric, STRICT_CONFIDENCE) and validated.verdict != "worse":
        return tested
    shares = np.array([test_share, 1 - test_share])
    parts = [(one.base, one.head, one.change) for one in (tested, validated)]
    base, head, difference = (shares @ parts).tolist()
    variance = float(np.square(shares * [tested.standard_error, validated.standard_error]).sum())
    buckets = min(one.buckets for one in (tested, validated) if one.buckets)
    found = _judged(
        Change(base, head, difference, None, None, "unclear"), variance, buckets, metric
    )
    # People pick the experiment with the best cross-validated score, so the test rows must agree.
    if found.verdict == "better" and metric.loss(tested.change) >= 0:
        return tested
    return found
