import sys
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
from helpers import made_up
from sklearn.tree import DecisionTreeRegressor

from tuneline.arrays import from_bytes
from tuneline.families.forest import _packed
from tuneline.model.decoders import NumberDecoder
from tuneline.model.encoder import Encoder
from tuneline.model.learners import boosted_trees, forest_trees
from tuneline.model.learners.forest_trees import ForestTrees, Shares
from tuneline.model.learners.linear import LinearModel
from tuneline.model.model import Member
from tuneline.model.transforms.numbers import Numbers


@pytest.mark.parametrize("rows", [1, 50, 700])
def test_walking_saved_trees_equals_scikit_learns(monkeypatch, rows):
    monkeypatch.setattr(forest_trees, "ROWS_AT_ONCE", 256)
    monkeypatch.setattr(forest_trees, "WALKS_AT_ONCE", 512)
    random = np.random.default_rng(rows)
    # Neighbouring float32 values, between which no float32 threshold lies.
    inputs = (1 + random.integers(40, size=(900, 3)) * 2.0**-22).astype(np.float32)
    trees = [DecisionTreeRegressor(max_depth=depth) for depth in (1, 5, 30, 30, 30)]
    packed = [
        _packed(tree.fit(inputs, random.normal(size=900)).tree_, tree.tree_.value[:, 0])
        for tree in trees
    ]
    joined = {name: np.concatenate([one[name] for one in packed]) for name in packed[0]}
    expected = np.mean([tree.predict(inputs[:rows]) for tree in trees], axis=0)
    assert ForestTrees(**joined, reading=None)(inputs[:rows], 2).ravel() == pytest.approx(expected)


@pytest.mark.parametrize("trees_at_once", [2, 10, 250])
def test_boosted_trees_in_blocks_equal_lightgbms_whole_in_any_thread(monkeypatch, trees_at_once):
    monkeypatch.setattr(boosted_trees, "TREES_AT_ONCE", trees_at_once)
    random = np.random.default_rng(0)
    inputs, settings = random.normal(size=(200, 3)), {"objective": "multiclass", "num_class": 3}
    rows = lightgbm.Dataset(inputs, random.integers(3, size=200))
    booster = lightgbm.train(settings | {"verbosity": -1}, rows, 11)
    ours = boosted_trees.BoostedTrees(from_bytes(booster.model_to_string().encode()), "softmax")
    with ThreadPoolExecutor(4) as pool:
        found = np.stack(list(pool.map(ours, [inputs] * 200)))
    assert np.allclose(found, booster.predict(inputs), rtol=1e-12)


def test_a_quantile_is_read_between_the_knots():
    shares = np.array([[0.1, 0.5, 1.0], [0.8, 0.9, 1.0]])
    assert Shares(np.array([0, 10, 30]), 0.75)(shares).tolist() == pytest.approx([20, 0])


def test_a_lightgbm_that_cannot_load_stops_the_search_with_the_fix(project, monkeypatch):
    project.using(made_up(), {"tune.models": ["boosting", "linear"]}).stages("prepare")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert "brew install libomp" in project.refusal("tune")


def test_our_lightgbm_needs_no_scikit_learn_and_the_users_is_whole(project):
    script = """
import sys
from tuneline.model.learners.lightgbm_import import load_lightgbm
ours = load_lightgbm()
assert not {"sklearn", "pandas", "lightgbm"} & sys.modules.keys()
import lightgbm, numpy, pandas, sklearn.base
frame = pandas.DataFrame({"x": pandas.Categorical(["a", "b"] * 30)})
model = sklearn.base.clone(lightgbm.LGBMClassifier(verbose=-1)).fit(frame, [0, 1] * 30)
assert model.score(frame, [0, 1] * 30) == 1
ours.train({"verbosity": -1}, ours.Dataset(numpy.eye(9), numpy.arange(9)), 1)
"""
    assert project.shell("python", "-c", script) == ""


def test_threads_and_chunks_keep_each_row_in_its_place(monkeypatch):
    monkeypatch.setattr("tuneline.model.model.CHUNK_ROWS", 7)
    line = LinearModel(np.array([2.0, -1.0]), np.array([3.0]), "identity")
    member = Member(Encoder.of([Numbers(np.arange(2))], 2), line, NumberDecoder(0, 1))
    features = np.arange(100, dtype=np.float32).reshape(50, 2) ** 2
    assert member(features, 3).tolist() == (2 * features[:, 0] - features[:, 1] + 3).tolist()
