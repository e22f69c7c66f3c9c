import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, ROOT, made_up

import tuneline
from tuneline.search import blending

SEARCHED = QUICK | {
    "tune.models": ["boosting", "linear"],
    "tune.trials": 8,
    "tune.space.boosting": {"linear_start": False, "n_estimators": 80, "derived": False},
    "tune.space.linear.derived": False,
}


def slopes_and_steps(rows=700):
    """A line fits one half of the signal, and trees fit the other."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 8)).round(3), columns=list("abcdefgh"))
    steps = 4.0 * ((frame.a > 0) & (frame.b > 0))
    return frame.assign(y=frame.iloc[:, 2:].sum(axis=1) + steps + random.normal(size=rows))


@pytest.fixture
def searched(project):
    return project.using(slopes_and_steps(), SEARCHED)


def test_a_blend_beats_its_winner(searched):
    assert "% + " in searched.stages()
    tuned, test = map(searched.json, ("tune", "test"))
    assert tuned["optimistic_blend_cv"]["rmse"] < tuned["optimistic_cv"]["rmse"]
    searched.set({"tune.blend": 1}).stages("tune", "evaluate")
    assert searched.json("tune")["blend"] == []
    assert searched.json("test")["tuned"]["rmse"] > test["tuned"]["rmse"]


def test_an_adopted_blend_is_the_tuned_model_and_no_other_family_joins_it(searched):
    # With comments, as `init` writes it.
    (searched / "params.yaml").write_text((ROOT / "params.yaml").read_text())
    searched.set(SEARCHED | {"data.path": "table.csv", "data.target": "y"})
    searched.stages("prepare", "tune", "adopt", "train")
    assert searched.json("train")["blend"] == searched.json("tune")["blend"] != []
    assert searched.results()["trained.skops"] == searched.results()["tuned.skops"]
    searched.set({"train.model": "forest"}).stages("train")
    assert "blend" not in searched.json("train")
    searched.set({"tune.blend": 1}).stages("tune", "adopt", "train")
    assert searched.results()["trained.skops"] == searched.results()["tuned.skops"]


@pytest.mark.parametrize(("blend", "others"), [(None, 0), (2, 1)])
def test_a_large_table_is_blended_only_on_request(searched, monkeypatch, blend, others):
    monkeypatch.setattr(blending, "CHEAP_FIT", 100)
    searched.set({"tune.blend": blend}).stages("prepare", "tune")
    assert len(searched.json("tune")["blend"]) == others


@pytest.mark.parametrize("task", ["many", "regression"])
def test_a_blend_predicts_the_weighted_mean_of_its_members(project, task, monkeypatch):
    monkeypatch.setattr("tuneline.workflow.fitting.adjustments_for", lambda *_: [])
    frame = made_up(task)

    def outputs(changes):
        project.using(frame, {"train.linear.alpha": 50} | changes).stages("prepare", "train")
        model = tuneline.load(project / "models/trained.skops")
        return (model.predict_proba if task == "many" else model.predict)(frame)

    forest, linear = outputs({"train.model": "forest"}), outputs({"train.model": "linear"})
    members = {"train.blend.forest": [{"model": "linear", "share": 0.3}]}
    np.testing.assert_allclose(
        outputs({"train.model": "forest"} | members), 0.7 * forest + 0.3 * linear
    )


@pytest.mark.parametrize(("line", "joins"), [("linear", True), ("ridge", False)])
def test_a_users_estimator_never_joins_a_built_in_winner(project, line, joins):
    frame = slopes_and_steps()
    frame["y"] += 2 * (frame.c > 0) * (frame.d > 0) + 2 * frame.a.abs()
    own = {"custom.ridge.estimator": "sklearn.linear_model.Ridge", "tune.space.linear.ramps": 0}
    project.using(frame, SEARCHED | own | {"tune.models": ["boosting", line]})
    project.stages("prepare", "tune")
    tuned = project.json("tune")
    assert tuned["model"] == "boosting"
    assert (line in [one["model"] for one in tuned["blend"]]) == joins


def repeating(rows):
    """Draws from 150 rows whose labels no column foretells, so only a repeat can be known."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(150, 4)).round(3), columns=list("abcd"))
    frame["y"] = frame.a + 0.8 * random.normal(size=150)
    return frame.sample(rows, replace=True, random_state=rows)


def test_rows_that_repeat_are_remembered_without_flattering_the_score():
    train, new = repeating(450), repeating(300)
    errors = {}
    for models in (["linear"], ["linear", "forest"]):
        model = tuneline.Regressor(models=models, trials=1).fit(train[list("abcd")], train.y)
        errors[len(models)] = np.std(model.predict(new[list("abcd")]) - new.y)
        assert model.trials_.score.min() > 0.7
    assert errors[2] < 0.92 * errors[1]


def test_the_search_takes_no_fit_twice_for_the_final_model(searched):
    said = searched.set({"tune.trials": 1}).stages("prepare", "tune")
    # Five folds and the whole. A fold that stopped before the best step is fitted again.
    assert 6 <= int(said.partition(" new fits")[0].split()[-1]) < 9
