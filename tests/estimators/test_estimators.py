import io
import pickle
import re
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, made_up
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tuneline
from tuneline import Classifier, Regressor, TunelineError

QUICK = {"models": ["linear"], "trials": 2}
FRAME = made_up()
X, Y = FRAME.drop(columns="y"), FRAME.y
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "copies and weights give other folds",
    "check_classifiers_one_label_sample_weights": "5 rows are refused as too few, not as one class",
    "check_fit2d_1sample": "one row is refused, in other words than the check looks for",
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [kind(models=["linear"], trials=1, folds=2) for kind in (Classifier, Regressor)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_it_gives_the_model_that_the_pipeline_gives(project, monkeypatch, task):
    frame = made_up(task, 400).assign(w=np.resize([1, 2, 5], 400), site=np.arange(400) // 4)
    frame.loc[::9, "income"] = np.nan
    search = {"models": ["boosting", "linear"], "trials": 5}
    changes = {f"tune.{key}": value for key, value in search.items()}
    changes |= {"data.path": "pair", "data.weight": "w", "split.group": "site", "seed": 3}
    project.using(frame, changes)
    (project / "pair").mkdir()
    frame[:300].to_csv(project / "pair/train.csv", index=False)
    frame[300:].to_csv(project / "pair/test.csv", index=False)
    project.stages("prepare", "tune")

    monkeypatch.setenv("TUNELINE_JOBS", "3")
    rows = frame[:300]
    model = (Regressor if task == "regression" else Classifier)(**search, seed=3)
    model.fit(rows[list(X)], rows.y, sample_weight=rows.w, groups=rows.site)
    loaded = tuneline.load(project / "models/tuned.skops")
    method = "predict" if task == "regression" else "predict_proba"
    assert type(loaded) is type(model)
    assert (getattr(model, method)(frame) == getattr(loaded, method)(frame)).all()
    assert model.trials_.score.tolist() == [one["score"] for one in project.json("plots/trials")]


@pytest.mark.parametrize(
    "labels",
    [(0, 1), (False, True), (1.0, 2.0), ("good", "bad"), ("1", "0"), (10, 9), ("None", "Some")],
)
def test_labels_keep_their_type_and_scorers_read_the_right_column(tmp_path, labels):
    target = pd.Series(np.where(Y == "yes", labels[1], labels[0]))
    Classifier(**QUICK).fit(X, target).save(tmp_path / "model.skops")
    model = tuneline.load(tmp_path / "model.skops")
    assert model.classes_.tolist() == sorted(labels)
    assert type(model.predict(X).tolist()[0]) is type(labels[0])
    assert (model.predict(X) == target).mean() > 0.7
    assert roc_auc_score(target, model.predict_proba(X)[:, 1]) > 0.8


def test_the_threshold_applies_to_the_positive_class_wherever_it_sorts():
    model = Classifier(**QUICK, threshold=0.2).fit(X, Y.map({"yes": "bad", "no": "good"}))
    assert (model.positive_class_, model.threshold_) == ("bad", 0.2)
    assert ((model.predict(X) == "bad") == (model.predict_proba(X)[:, 0] >= 0.2)).all()


def test_frames_arrays_and_dicts_give_the_same_after_every_kind_of_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Classifier(trials=5, models=["boosting", "forest"]).fit(X, Y)
    expected = model.predict_proba(X)
    assert not list(tmp_path.iterdir())
    joblib.dump(model, "model.joblib")
    model.save("model.skops")
    copies = [pickle.loads(pickle.dumps(model)), joblib.load("model.joblib")]
    for copy in [*copies, tuneline.load("model.skops")]:
        for rows in (X, X[X.columns[::-1]], X.to_numpy(), X.to_dict("records")):
            assert copy.predict_proba(rows) == pytest.approx(expected)
        assert copy.predict_proba(X.iloc[0].to_dict()) == pytest.approx(expected[:1])
        assert copy.predict_proba(X[:0]).shape == (0, 2)


def test_it_works_inside_scikit_learns_tools():
    model = clone(Classifier(**QUICK)).fit(X, Y)
    found = permutation_importance(model, X, Y, scoring="roc_auc", n_repeats=2, random_state=0)
    assert X.columns[found.importances_mean.argmax()] == "age"
    numbers, target = X[["age", "income"]], made_up("regression").y
    steps = make_pipeline(StandardScaler(), Regressor(**QUICK))
    assert cross_val_score(steps, numbers, target, cv=2).mean() > 0.3


def test_the_readmes_example_runs_with_no_main_guard_and_in_parallel(project):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    (project / "data").mkdir()
    pd.read_csv(ROOT / "data/credit.csv")[:300].to_csv(project / "data/credit.csv", index=False)
    more = """
from sklearn.model_selection import cross_val_score
quick = tuneline.Classifier(models=["linear"], trials=2)
scores = cross_val_score(quick, X, y, scoring="roc_auc", cv=2, n_jobs=2, error_score="raise")
assert scores.min() > 0.7, scores
"""
    (project / "script.py").write_text(example + more)
    project.shell("python", "script.py", TUNELINE_JOBS="2")
    assert len(example.strip().splitlines()) <= 6


def test_progress_is_shown_in_a_terminal_and_nothing_in_a_log(monkeypatch, capsys):
    Classifier(**QUICK).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    Classifier(**QUICK).fit(X, Y)
    assert "trial 2/2: best roc_auc 0.8" in terminal.getvalue()


def test_a_leak_is_a_warning():
    with pytest.warns(UserWarning, match="'again'"):
        Classifier(**QUICK).fit(X.assign(again=Y), Y)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Classifier(trials=0).fit(X, Y), "^trials: must be greater"),
        (lambda: Classifier(models=["forrest"]).fit(X, Y), "^models: .*Did you mean 'forest'"),
        (lambda: Classifier(metric="rmse").fit(X, Y), "^metric: 'rmse' is not a classification"),
        (lambda: Classifier().fit(X, Y[:5]), "one value for each row"),
        (lambda: Classifier().fit(X, X.income), "Use tuneline.Regressor"),
        (lambda: Classifier().fit(X.age, Y), "2-dimensional"),
        (lambda: Classifier().fit(X, Y, sample_weight=-X.age), "weight"),
        (lambda: Regressor().fit(X, Y), "not a number"),
        (lambda: Regressor().predict(X), "Call fit first"),
        (lambda: Classifier(**QUICK).fit(X, Y).predict(X[["age"]]), "no column 'colour'"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(TunelineError, match=cause):
        call()


def test_a_fit_in_threads_leaves_the_callers_warning_filters(monkeypatch):
    monkeypatch.setenv("TUNELINE_JOBS", "2")
    custom = {"net": {"estimator": "sklearn.neural_network.MLPClassifier"}}
    model = Classifier(custom=custom, models=["net"], space={"net": {"max_iter": [3, 9, 20]}})
    with warnings.catch_warnings(record=True, action="always") as heard:
        model.fit(X, Y)
        warnings.warn("still heard", stacklevel=1)
    assert [str(one.message) for one in heard] == ["still heard"]
