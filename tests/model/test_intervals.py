from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import made_up
from scipy.stats import norm

import tuneline
from tuneline.errors import TunelineError

QUICK = {"trials": 1, "models": ["linear"]}


def noisy(rows, seed):
    """The noise is 5 times as large in one shop, whatever the prediction."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.normal(size=rows), "shop": random.choice(["a", "b"], rows)})
    return X, 10 * X.x + np.where(X.shop == "a", 1, 5) * random.normal(size=rows)


def covered(model, X, y, level=0.9):
    low, high = model.predict_interval(X, level).T
    return np.asarray((low <= y) & (y <= high))


def thirds(model, X, y):
    order = np.argsort(model.predict(X))
    return [part.mean() for part in np.array_split(covered(model, X, y)[order], 3)]


@pytest.fixture(scope="module")
def model():
    return tuneline.Regressor(**QUICK).fit(*noisy(4000, 0))


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_the_width_is_that_of_the_rows_own_noise(model, level):
    X, y = noisy(20_000, 1)
    widths = pd.Series(np.diff(model.predict_interval(X, level))[:, 0]).groupby(X.shop).mean()
    expected = 2 * norm.ppf(0.5 + level / 2) * np.array([1, 5])
    assert widths.to_numpy() == pytest.approx(expected, rel=0.1)
    assert covered(model, X, y, level).mean() == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize("kind", ["skewed", "counts", "high quantile"])
def test_each_third_is_covered_and_holds_its_predictions(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(12_000, 2)), columns=["a", "b"])
    mean = np.exp(0.6 * X.a)
    y = random.poisson(mean) if kind == "counts" else mean * random.lognormal(0, 0.6, len(X))
    objective = {"metric": "pinball", "quantile": 0.98} if kind == "high quantile" else {}
    model = tuneline.Regressor(**QUICK, **objective).fit(X[:4000], y[:4000])
    assert thirds(model, X[4000:], y[4000:]) == pytest.approx([0.9] * 3, abs=0.03)
    (low, high), predicted = model.predict_interval(X).T, model.predict(X)
    assert ((low >= 0) & (low <= predicted) & (predicted <= high)).all()
    if kind == "counts":
        assert not low[mean < 1].any()


def test_coverage_is_of_the_weight():
    """Nothing in X tells the heavy rows, whose noise is larger."""
    random = np.random.default_rng(0)
    X, is_heavy = random.normal(size=(14_000, 1)), random.random(14_000) < 0.3
    y, weights = X[:, 0] + np.where(is_heavy, 4, 1) * random.normal(size=14_000), 1 + 9 * is_heavy
    model = tuneline.Regressor(**QUICK).fit(X[:4000], y[:4000], weights[:4000])
    found = np.average(covered(model, X[4000:], y[4000:]), weights=weights[4000:])
    assert found == pytest.approx(0.9, abs=0.025)


def test_new_groups_are_covered_though_known_ones_can_be_told_apart():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(2400), 10)
    X = random.normal(size=(2400, 6))[groups]
    y = X[:, 0] + random.normal(size=2400)[groups] + random.normal(0, 0.1, len(groups))
    model = tuneline.Regressor(**QUICK).fit(X[:4000], y[:4000], groups=groups[:4000])
    assert covered(model, X[4000:], y[4000:]).mean() == pytest.approx(0.9, abs=0.03)


def test_a_calm_last_month_does_not_narrow_the_future():
    random, day = np.random.default_rng(0), np.arange(3000)
    X = pd.DataFrame({"day": day // 5, "x": random.normal(size=3000)})
    y = X.x + np.where((day > 2200) & (day < 2400), 0.05, 1) * random.normal(size=3000)
    model = tuneline.Regressor(**QUICK, time="day", keep=["day"]).fit(X[:2400], y[:2400])
    assert covered(model, X[2400:], y[2400:]).mean() == pytest.approx(0.9, abs=0.04)


def test_a_level_that_cannot_be_given_is_refused(model):
    X, _ = noisy(3, 1)
    for level in (0, 1, 90, "0.9", float("nan")):
        with pytest.raises(ValueError, match="between 0 and 1"):
            model.predict_interval(X, level)
    with pytest.raises(ValueError, match=r"at most 0\.998"):
        model.predict_interval(X, 0.9999)
    old = tuneline.Regressor()
    old._adopt(replace(model._predictor.model, intervals=None))
    with pytest.raises(TunelineError, match="Fit it again"):
        old.predict_interval(X)


def test_evaluate_reports_what_predict_gives(project):
    frame = made_up("regression", 600)
    said = project.using(frame, {"evaluate.refits": 0}).stages()
    project.tuneline(
        "predict", "table.csv", "--output", "out.csv", "--model", "tuned", "--interval", 0.9
    )
    tested = pd.read_csv(project / "predictions/test.csv").key - 1
    rows = pd.read_csv(project / "out.csv").assign(y=frame.y).iloc[tested]
    scores, share = project.json("test")["tuned"], rows.y.between(rows.low, rows.high).mean()
    assert scores["interval_coverage"] == pytest.approx(share)
    assert scores["interval_width"] == pytest.approx((rows.high - rows.low).mean())
    assert f"cover {share:.1%}" in said
    tuned = tuneline.load(project / "models/tuned.skops")
    assert tuned.predict_interval(frame.iloc[tested]) == pytest.approx(
        rows[["low", "high"]].to_numpy()
    )
    final = tuneline.load(project / "models/final.skops")
    assert covered(final, frame, frame.y).mean() == pytest.approx(0.9, abs=0.04)
