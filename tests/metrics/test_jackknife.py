import numpy as np
import pytest
from scipy import special

from tuneline.metrics import METRICS, Classified, Regressed
from tuneline.metrics.jackknife import (
    Estimate,
    change,
    estimates,
    hashed_buckets,
    interval,
    period_buckets,
)
from tuneline.reporting.formatting import verdict_phrase, with_interval

AUC, MAE = METRICS["roc_auc"], METRICS["mae"]
RUNS = 200


def binary(truth, raw):
    chance = special.expit(raw)
    return Classified(truth, (chance >= 0.5).astype(int), 2, np.column_stack([1 - chance, chance]))


def estimate(metric, outcome, buckets):
    left = {one: metric(outcome.subset(buckets != one)) for one in np.unique(buckets)}
    return Estimate(metric(outcome), left)


def test_the_auc_interval_is_as_wide_as_delongs():
    ratios = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        truth = (random.random(800) < 0.3).astype(int)
        raw = truth + random.normal(size=800)
        wins = raw[truth == 1, None] > raw[truth == 0]
        variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
        found = estimates(binary(truth, raw), hashed_buckets(np.arange(800)))["roc_auc"]
        ratios.append(np.ptp(interval(found, AUC)) / (2 * 1.96 * variance**0.5))
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("shared", [300, 150, 0], ids=["equal", "overlapping", "disjoint"])
def test_equally_good_models_raise_about_5_percent_false_alarms(shared):
    alarms = 0
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        truth = random.integers(2, size=600)
        common = truth + random.normal(size=600)
        sides = [
            estimate(
                AUC,
                binary(truth[rows], common[rows] + random.normal(0, 0.4, 300)),
                hashed_buckets(rows),
            )
            for rows in (np.arange(300), np.arange(300) + 300 - shared)
        ]
        alarms += change(*sides, AUC).verdict != "unclear"
    assert 0.01 <= alarms / RUNS <= 0.09


@pytest.mark.parametrize("split", ["group", "time"])
def test_errors_shared_by_groups_or_periods_raise_no_more_alarms(split):
    blocks = np.arange(600) // 15
    right = hashed_buckets(blocks) if split == "group" else period_buckets(np.arange(600))
    alarms = {"right": 0, "row by row": 0}
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        errors = random.normal(size=(2, 40))[:, blocks] + random.normal(0, 0.3, (2, 600))
        for name, buckets in zip(alarms, (right, np.arange(600) % 20), strict=True):
            sides = [estimate(MAE, Regressed(np.zeros(600), one), buckets) for one in errors]
            alarms[name] += change(*sides, MAE).verdict != "unclear"
    assert alarms["right"] / RUNS <= 0.09
    assert alarms["row by row"] / RUNS > 0.3


def test_a_real_loss_is_worse_in_each_metrics_own_direction():
    random = np.random.default_rng(0)
    truth, buckets = random.integers(2, size=900), hashed_buckets(np.arange(900))
    good = 2 * (truth + random.normal(size=900) * 0.7) - 1
    base, head = (
        estimates(binary(truth, raw), buckets) for raw in (good, good + random.normal(size=900))
    )
    for name in ("roc_auc", "log_loss"):
        assert change(base[name], head[name], METRICS[name]).verdict == "worse"
        assert change(head[name], base[name], METRICS[name]).verdict == "better"
        assert change(base[name], base[name], METRICS[name]).verdict == "same"


def test_retraining_variance_widens_the_interval():
    base = Estimate(0.8, dict.fromkeys(range(64), 0.8), retraining_variance=0.01**2)
    head = Estimate(0.81, dict.fromkeys(range(64), 0.81), retraining_variance=0.01**2)
    found = change(base, head, AUC)
    assert found.verdict == "unclear"
    assert found.high - found.change == pytest.approx(1.9983 * 0.01 * 2**0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("truth", "keys"),
    [
        (np.arange(12) % 2, np.arange(12)),
        (np.arange(200) % 2, np.arange(200) % 3),
        ((np.arange(200) < 2).astype(int), np.arange(200)),
        ((np.arange(200) < 10).astype(int), np.arange(200) // 10),
    ],
    ids=["few rows", "few groups", "few positives", "all positives in one group"],
)
def test_too_little_data_gives_no_certainty(truth, keys):
    good, bad = (estimates(binary(truth, sign * truth), hashed_buckets(keys)) for sign in (1, -1))
    found = change(good["roc_auc"], bad["roc_auc"], AUC)
    assert (found.verdict, found.low) == ("unclear", None)
    assert "too few rows to tell" in verdict_phrase(found)
    assert "too few rows to tell" in with_interval(good["roc_auc"], AUC)
