import json

import pytest
from helpers import made_up, prepared

from tuneline.execution import folds
from tuneline.families import FAMILIES
from tuneline.families.linear import Linear
from tuneline.search import racing
from tuneline.search.optimisers import OPTIMISERS

EVERY_FAMILY = {"tune.models": list(FAMILIES), "tune.trials": 14}


def trials(project):
    return project.json("plots/trials")


@pytest.mark.parametrize("models", [list(FAMILIES), ["forest"]], ids=["all", "one"])
def test_results_are_the_same_bytes_for_any_workers_and_a_warm_cache(project, models):
    changes = EVERY_FAMILY | {"train.model": "forest", "tune.models": models}
    project.using(made_up("regression"), changes).stages()
    assert project.json("tune")["blend"]
    alone = project.results()
    (project / ".dvc").mkdir()
    for jobs, fits in (("3", "and 0 from the cache"), ("2", "0 new fits")):
        assert fits in project.shell("python", "-m", "tuneline", "tune", TUNELINE_JOBS=jobs)
        assert project.results() == alone


@pytest.mark.parametrize("method", OPTIMISERS)
def test_a_longer_search_begins_with_the_shorter_and_pays_only_for_the_rest(project, method):
    (project / ".dvc").mkdir()
    project.using(made_up(), {"tune.method": method, "tune.trials": 9, "tune.blend": 1}).stages(
        "prepare", "tune"
    )
    short, fits = trials(project), len(list((project / ".dvc").rglob("*.zip")))
    said = project.set({"tune.trials": 16}).stages("tune")
    assert trials(project)[:9] == short
    assert int(said.partition(" from the cache")[0].split()[-1]) >= fits - 1
    assert len({json.dumps(one["hyperparameters"]) for one in trials(project)}) == 16


def test_a_small_space_is_used_up_without_repeats(project):
    space = {
        "tune.space.linear": {"alpha": [1, 10], "ramps": [0, 4], "derived": False},
        "tune.trials": 50,
    }
    project.using(made_up(), space).stages("prepare", "tune")
    assert len(trials(project)) == 4


def test_each_family_gets_a_look_and_a_hopeless_one_no_more(project):
    hopeless = {"tune.space.mlp.learning_rate": 1e-9, "tune.trials": 20}
    said = project.using(made_up(rows=600), EVERY_FAMILY | hopeless).stages("prepare", "tune")
    families = [trial["family"] for trial in trials(project)]
    assert families[: len(FAMILIES)] == list(FAMILIES)
    assert families.count("mlp") <= 2
    assert "dropped" in {trial["state"] for trial in trials(project)}
    assert all(f"\n{name} " in said for name in FAMILIES)


def test_failing_trials_are_recorded_and_only_all_failing_stops_the_stage(project):
    custom = {"custom.ridge": {"estimator": "sklearn.linear_model.Ridge"}, "tune.models": ["ridge"]}
    project.using(made_up("regression"), custom | {"tune.space.ridge.alpha": [-1, 1]})
    assert "1 trial failed" in project.stages("prepare", "tune")
    assert project.json("tune")["hyperparameters"] == {"alpha": 1}
    assert any("alpha" in trial.get("reason", "") for trial in trials(project))
    project.set({"tune.space.ridge.alpha": [-1, -2]})
    assert "Every trial failed. The first one's reason: InvalidParameterError" in project.refusal(
        "tune"
    )


def test_a_large_table_races_on_samples(project, monkeypatch):
    monkeypatch.setattr(racing, "SAMPLE_ABOVE", 500)
    monkeypatch.setattr(racing, "ENOUGH_TO_RANK", 100)
    monkeypatch.setattr(folds, "ENOUGH_RARE_ROWS", 10)
    project.using(made_up(rows=1500), {"tune.trials": 6})
    sizes, fit = [], Linear.fit
    monkeypatch.setattr(
        Linear, "fit", lambda *given: sizes.append(len(given[1].target)) or fit(*given)
    )
    project.stages("prepare", "tune")
    assert sorted(set(sizes)) == pytest.approx([400, 960, 1200], abs=2)
    assert project.json("tune")["optimistic_cv"]["roc_auc"] > 0.8


def test_fixed_rounds_are_scored_as_they_would_ship(project):
    space = {"n_estimators": 400, "learning_rate": 0.25, "num_leaves": 30, "extra_trees": False}
    changes = {"tune.models": ["boosting"], "tune.space.boosting": space, "tune.trials": 1}
    project.using(made_up("regression"), changes).stages("prepare", "tune", "adopt", "train")
    shipped = project.json("train")["cv"]["rmse"]
    assert project.json("tune")["optimistic_cv"]["rmse"] == pytest.approx(shipped, rel=0.02)


def test_folds_of_one_row_are_searched(project):
    project.using(made_up(rows=40), {"split.folds": 32}).stages("prepare", "tune")
    assert project.json("tune")["optimistic_cv"]["roc_auc"] > 0.5


def test_a_rare_class_is_judged_on_every_fold(tmp_path):
    frame = made_up(rows=20_000)
    rare = frame.assign(y=["yes"] * 40 + ["no"] * 19_960)
    assert [len(racing.rungs_for(prepared(tmp_path, one).training)) for one in (frame, rare)] == [
        2,
        5,
    ]


def test_the_search_keeps_to_the_users_space(project):
    space = {"n_estimators": {"low": 30, "high": 35}, "num_leaves": [5, 9], "learning_rate": 0.2}
    project.using(made_up(), {"tune.models": ["boosting"], "tune.space.boosting": space})
    project.stages("prepare", "tune")
    found = project.json("tune")["hyperparameters"]
    assert 30 <= found["n_estimators"] <= 35
    assert (found["num_leaves"], found["learning_rate"]) in [(5, 0.2), (9, 0.2)]


@pytest.mark.parametrize(("most_rounds", "rates"), [(3000, (0.08, 0.24)), (50, (0.02, 0.06))])
def test_a_large_table_takes_larger_steps_unless_the_user_set_a_range(
    project, monkeypatch, most_rounds, rates
):
    monkeypatch.setattr("tuneline.families.boosting.WORK_PER_SHORTENING", 10)
    rounds = {"low": 20, "high": most_rounds, "log": True}
    changes = {"tune.models": ["boosting"], "tune.space.boosting.n_estimators": rounds}
    project.using(made_up(), changes).stages("prepare", "tune")
    tried = [one["hyperparameters"]["learning_rate"] for one in trials(project)]
    assert rates[0] <= min(tried) <= max(tried) <= rates[1]


@pytest.mark.parametrize(("most", "averaged"), [(5, 2), (4, 4)])
def test_a_large_table_averages_fewer_networks_unless_the_user_set_a_range(
    project, monkeypatch, most, averaged
):
    monkeypatch.setattr("tuneline.families.mlp.CELLS_IN_ALL_NETWORKS", 10)
    changes = {"tune.models": ["mlp"], "tune.trials": 1}
    changes["tune.space.mlp.networks"] = {"low": 1, "high": most}
    project.using(made_up(), changes).stages("prepare", "tune")
    assert project.json("tune")["hyperparameters"]["networks"] == averaged
