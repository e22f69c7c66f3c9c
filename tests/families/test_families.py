"""The contract that every family in FAMILIES keeps."""

import numpy as np
import pytest
from helpers import made_up, prepared
from sklearn.linear_model import LogisticRegression

from tuneline.data.splits import TEST
from tuneline.families import FAMILIES, boosting, linear_start, mlp, perceptron
from tuneline.families.encoded import Sample
from tuneline.families.family import Examples
from tuneline.metrics import METRICS
from tuneline.metrics.losses import CrossEntropy
from tuneline.model import encoder
from tuneline.params import ObjectiveParams
from tuneline.workflow.objectives import objective_for

each_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


def quick(family, **changes):
    steps = {family.grown: 40} if family.grown else {}
    return family.defaults | steps | changes


def objective(result):
    return objective_for(ObjectiveParams(), result.training)


def encoded(result, family, chosen=slice(None)):
    loss = objective(result).loss
    spec = family.encoding(family.defaults)
    return Sample.of(result.training, chosen, loss, spec.scaled_target).encoded(spec)


def outputs(result, family, values, seed=0, threads=1):
    member = encoded(result, family).fit(family, values, seed, threads)
    return member(result.test_features, threads)


@each_family
@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_it_learns_and_its_growth_ends_at_its_fit(tmp_path, family, task):
    result, values = prepared(tmp_path, made_up(task, 600)), quick(family)
    found = outputs(result, family, values)
    truth = result.target.values[result.fold_ids == TEST].astype(result.training.target.dtype)
    metric, least = ("r2", 0.35) if task == "regression" else ("roc_auc", 0.72)
    assert METRICS[metric](objective(result).outcome(truth, found)) > least
    *_, grown = encoded(result, family).staged(family, values, 0, result.test_features, [7, 40])
    np.testing.assert_allclose(grown, found, rtol=1e-5)


@each_family
def test_the_seed_decides_the_model_and_threads_do_not(tmp_path, monkeypatch, family):
    monkeypatch.setattr(boosting, "FEWEST_ROWS_FOR_THREADS", 1)
    result = prepared(tmp_path, made_up())
    first = outputs(result, family, quick(family))
    assert (outputs(result, family, quick(family), threads=2) == first).all()
    assert (outputs(result, family, quick(family), seed=1) != first).any() == family.depends_on_seed


@pytest.mark.parametrize("family", [f for f in FAMILIES.values() if "class_weight" in f.tunables])
def test_class_weights_favour_the_rare_class(tmp_path, family):
    frame = made_up(rows=900)
    result = prepared(tmp_path, frame[(frame.y == "no") | (frame.index % 4 == 0)])
    plain, weighted = (
        outputs(result, family, quick(family, class_weight=one)) for one in (None, "balanced")
    )
    assert weighted[:, 1].mean() > plain[:, 1].mean() + 0.03


@each_family
def test_a_class_absent_from_the_rows_keeps_its_column(tmp_path, family):
    result = prepared(tmp_path, made_up("many"))
    lacking = encoded(result, family, np.flatnonzero(result.training.target != 1))
    *_, found = lacking.staged(family, quick(family), 0, result.test_features, [40])
    assert found.sum(axis=1) == pytest.approx(1)
    assert 0 < found[:, 1].max() < 0.01


@each_family
def test_wild_cells_and_names_are_survived(tmp_path, family):
    frame = made_up().rename(columns={"age": 'a,"b" [é]: {c}'})
    frame.loc[::7, "income"] = np.resize([np.inf, 1e300, np.nan, -1e39], 43)
    assert np.isfinite(outputs(prepared(tmp_path, frame), family, quick(family))).all()


def test_networks_trained_side_by_side_are_those_trained_in_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(mlp, "FEWEST_ROWS_FOR_THREADS", 1)
    result, family = prepared(tmp_path, made_up()), FAMILIES["mlp"]
    values = quick(family, epochs=5, networks=3, dropout=0.1)
    *_, in_turn = encoded(result, family).staged(family, values, 0, result.test_features, [5])
    assert (outputs(result, family, values, threads=2) == in_turn).all()


def test_a_network_learns_from_epochs_that_draw_only_some_rows(tmp_path, monkeypatch):
    result, family = prepared(tmp_path, made_up(rows=600)), FAMILIES["mlp"]
    values = quick(family, class_weight="balanced")
    whole = outputs(result, family, values)[:, 1]
    monkeypatch.setattr(perceptron, "MOST_ROWS_PER_EPOCH", 200)
    assert 0.9 < np.corrcoef(whole, outputs(result, family, values)[:, 1])[0, 1] < 1 - 1e-6


@each_family
def test_encoding_in_pieces_changes_nothing(tmp_path, monkeypatch, family):
    result = prepared(tmp_path, made_up().assign(code=[f"k{row % 99}" for row in range(300)]))
    whole = encoded(result, family).examples.inputs
    monkeypatch.setattr(encoder, "CELLS_AT_ONCE", 50)
    np.testing.assert_array_equal(encoded(result, family).examples.inputs, whole)


def test_linear_alpha_is_one_over_c(tmp_path):
    result, family = prepared(tmp_path, made_up()), FAMILIES["linear"]
    rows = encoded(result, family)
    oracle = LogisticRegression(C=0.1, tol=1e-8).fit(rows.examples.inputs, rows.examples.target)
    expected = oracle.predict_proba(rows.encoder(result.test_features))
    np.testing.assert_allclose(
        outputs(result, family, quick(family, alpha=10)), expected, atol=1e-3
    )


def test_only_boosting_with_a_linear_start_follows_a_slope_beyond_its_rows(tmp_path):
    frame = made_up("regression", 600).assign(day=range(600))
    frame = frame.assign(y=frame.y + frame.day, when=frame.day)
    frame["day"] += np.random.default_rng(0).normal(0, 5, 600)
    result, family = prepared(tmp_path, frame, {"time": "when"}), FAMILIES["boosting"]
    plain, started = (
        outputs(result, family, quick(family, linear_start=one)) for one in (False, True)
    )
    assert plain.max() < result.training.target.max() < started.max()


@pytest.mark.parametrize("task", ["binary", "many", "regression"])
@pytest.mark.parametrize("name", ["boosting", "forest"])
def test_a_linear_start_on_a_sample_predicts_as_it_grew(tmp_path, monkeypatch, name, task):
    monkeypatch.setattr(linear_start, "MOST_ROWS", 40)
    monkeypatch.setattr(linear_start, "MOST_COLUMNS", 5)
    frame, family = made_up(task), FAMILIES[name]
    if task == "many":
        frame.loc[1, "y"] = "lone"
    result, values = prepared(tmp_path, frame), quick(family, linear_start=True)
    *_, grown = encoded(result, family).staged(family, values, 0, result.test_features, [7, 40])
    np.testing.assert_allclose(grown, outputs(result, family, values), rtol=1e-5)


def test_a_kernel_gives_a_rare_class_its_chance(monkeypatch):
    monkeypatch.setattr("tuneline.families.kernel.MOST_HEAD_ROWS", 20)
    inputs = np.random.default_rng(0).normal(size=(400, 2)).astype(np.float32)
    examples = Examples(inputs, (np.arange(400) < 2).astype(np.int64), CrossEntropy(2), [])
    kernel = FAMILIES["kernel"]
    for seed in range(3):
        assert (kernel.fit(examples, kernel.defaults, seed, 1)(inputs)[:, 1] > 0).all()
