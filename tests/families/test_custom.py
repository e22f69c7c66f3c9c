import re

import pandas as pd
import pytest
from helpers import ROOT, made_up
from ruamel.yaml import YAML

import tuneline
from tuneline.search.optimisers import OPTIMISERS

SVR = {
    "custom.svr": {"estimator": "sklearn.svm.SVR", "arguments": {"epsilon": 0.2}},
    "train.model": "svr",
    "train.svr": {"C": 0.01, "tol": 0.5},
    "tune.models": ["svr"],
    "tune.trials": 6,
    "tune.space.svr": {"C": {"low": 1.0, "high": 100.0, "log": True}, "kernel": ["rbf", "linear"]},
}


@pytest.mark.parametrize("method", OPTIMISERS)
def test_a_library_estimator_is_tuned_and_adopted(project, method):
    project.using(made_up("regression"), SVR | {"tune.method": method}).stages()
    assert project.json("test")["tuned"]["rmse"] < project.json("test")["trained"]["rmse"] - 1
    project.stages("adopt", "train", "evaluate")
    assert project.json("test")["tuned"] == project.json("test")["trained"]


def test_loading_needs_the_users_word(project):
    project.using(made_up("regression"), SVR).stages("prepare", "tune", "refit")
    with pytest.raises(tuneline.TunelineError, match=r"sklearn\.svm\._classes\.SVR"):
        tuneline.load(project / "models/final.skops")
    model = tuneline.load(project / "models/final.skops", trusted=["sklearn.svm._classes.SVR"])
    (project / "params.yaml").unlink()
    command = ["predict", "table.csv", "--output", "out.csv"]
    assert "--trust" in project.refusal(*command)
    project.tuneline(*command, "--trust", "sklearn.svm._classes.SVR")
    assert pd.read_csv(project / "out.csv").prediction.tolist() == pytest.approx(
        model.predict(made_up())
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"custom.svr.estimator": "sklearn.svm.Nothing"}, "cannot build"),
        ({"custom.svr": {"estimator": "sklearn.svm.SVC"}}, "needs a regressor"),
        ({"train.svr": {"kernal": "rbf"}}, "Did you mean 'kernel'"),
    ],
)
def test_a_wrong_definition_stops_before_any_fit(project, change, cause):
    assert cause in project.using(made_up("regression"), SVR | change).refusal("prepare")


def test_the_worked_example_runs_and_editing_its_file_makes_it_stale(repository):
    page = (ROOT / "docs/own-models.md").read_text()
    code, params = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "yaml"))
    (repository / "estimators/neighbours.py").write_text(code)
    repository.set(YAML(typ="safe").load(params) | {"tune.trials": 4})
    repository.shell("dvc", "repro")
    assert repository.json("test")["tuned"]["roc_auc"] > 0.7
    repository.tuneline("predict", "table.csv", "--output", "out.csv")
    assert "0 new fits" in repository.stages("tune")

    (repository / "estimators/neighbours.py").write_text(code + "# edited\n")
    assert re.findall(r"^(\w+):", repository.shell("dvc", "status"), re.M) == [
        "prepare",
        "train",
        "tune",
        "evaluate",
        "refit",
    ]
    assert "and 0 from the cache" in repository.stages("tune")
