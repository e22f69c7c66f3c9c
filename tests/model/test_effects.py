from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import made_up

import tuneline
from tuneline.model.adjustments import Calibration
from tuneline.model.blend_spec import BlendSpec, MemberSpec

QUICK = {"trials": 1, "models": ["linear"]}


def with_parts(estimator, **parts):
    changed = type(estimator)()
    changed._adopt(replace(estimator._predictor.model, **parts))
    return changed


@pytest.fixture(scope="module")
def numbers():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(3000, 4)), columns=["a", "b", "c", "noise"])
    X = X.assign(skewed=random.lognormal(size=3000), shop=random.choice(["x", "y", "z"], 3000))
    return X, 3 * X.a + X.b * X.c + np.log(X.skewed) + 2 * (X.shop == "x")


def test_known_effects_are_found(numbers):
    """Shapley's values split a product of two independent columns equally."""
    X, _ = numbers
    first = tuneline.Regressor(**QUICK).fit(*numbers)
    codes = first._predictor.model.schema.columns[4].categories

    def truth(features, threads):
        a, b, c, _, shop, skewed = features.astype(float).T
        return 3 * a + b * c + 0.5 * skewed + 2 * (shop == codes.index("x"))

    found = with_parts(first, members=[truth]).explain(X[:300])
    X, means = X[:300], X.mean(numeric_only=True)
    assert found.a.to_numpy() == pytest.approx(3 * (X.a - means.a), abs=0.01)
    assert found.skewed.to_numpy() == pytest.approx(0.5 * (X.skewed - means.skewed), abs=0.01)
    assert found.shop.to_numpy() == pytest.approx(2 * ((X.shop == "x") - 1 / 3), abs=0.07)
    for name in "bc":
        assert found[name].to_numpy() == pytest.approx(X.b * X.c / 2, abs=0.12)
    assert found.noise.abs().max() < 1e-12


def test_effects_agree_with_lightgbms_own(numbers):
    X, y = numbers
    X, fixed = X.drop(columns="shop"), {"n_estimators": 150, "learning_rate": 0.1, "num_leaves": 12}
    space = {"boosting": fixed | {"linear_start": False, "derived": False, "extra_trees": False}}
    model = tuneline.Regressor(trials=1, models=["boosting"], space=space).fit(X, y)
    (member,) = model._predictor.model.members
    inputs = member.encoder(model._predictor.features(X[:200]))
    own = sum(one.predict(inputs, pred_contrib=True) for one in member.learner._boosters)[:, :-1]
    own *= member.decoder.deviation
    found = model.explain(X[:200])[X.columns].to_numpy()
    assert np.square(found - own).sum() < 0.01 * np.square(own).sum()


@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_a_row_of_a_blend_sums_to_its_prediction_whatever_is_beside_it(task):
    X = made_up(task).set_axis(range(1000, 700, -1))
    X, y = X.drop(columns="y"), X.y
    X = X.assign(base=pd.date_range("2021-01-01", periods=300), same=1, income=X.income[::2])
    kind = tuneline.Regressor if task == "regression" else tuneline.Classifier
    first, second = (
        kind(trials=1, models=[name], random=True, space={"forest": {"n_estimators": 10}}).fit(X, y)
        for name in ("linear", "forest")
    )
    model = with_parts(
        first,
        members=first._predictor.model.members + second._predictor.model.members,
        spec=BlendSpec([MemberSpec("linear", {}, 0.713), MemberSpec("forest", {}, 0.287)], 0),
        adjustments=[] if task == "regression" else [Calibration(1e-5, 1.3, np.zeros(y.nunique()))],
    )
    found = model.explain(X)
    assert list(found) == ["base", "age", "income", "colour", "base (column)", "same"]
    assert found.index.equals(X.index)
    assert not found.same.any()
    assert found.drop(columns="base").abs().mean().idxmax() == "age"
    if task == "regression":
        expected = model.predict(X)
    else:
        probabilities = model.predict_proba(X)
        expected = probabilities[:, 1] if task == "binary" else probabilities.max(axis=1)
    assert found.sum(axis=1).to_numpy() == pytest.approx(expected, abs=1e-9)
    alone = model.explain(X.iloc[7].to_dict()).to_numpy()[0]
    assert alone == pytest.approx(found.iloc[7].to_numpy(), abs=1e-6)
    assert model.explain(X[:0]).shape == (0, 6)


def test_the_background_moves_as_the_table_does_and_holds_none_of_its_numbers():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4)).astype(np.float32)
    X[:, 1] += 2 * X[:, 0]
    rows = tuneline.Regressor(**QUICK).fit(X, random.random(400))._predictor.model.background.rows
    assert np.corrcoef(rows.T) == pytest.approx(np.corrcoef(X.T), abs=0.12)
    assert not np.isin(rows, X).any()
