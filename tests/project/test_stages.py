import numpy as np
import pandas as pd
import pytest
from helpers import made_up
from sklearn import metrics as oracle

import tuneline
from tuneline.data.schema import Column, Schema
from tuneline.evaluation.importance import permutation_importance
from tuneline.families import FAMILIES
from tuneline.metrics import METRICS, Regressed


def test_prepare_says_what_it_understood(project):
    frame = made_up().assign(row=range(300))
    frame.loc[0, "y"] = ""
    said = project.using(frame).stages("prepare")
    for fact in (
        "classification of 'y', 2 classes, positive class 'yes'",
        "Class shares: 'no' 6",
        "Category columns: 'colour'",
        "Number columns: 'age', 'income'",
        "Left out (a row number or id): 'row'",
        "Left out (empty or infinite target): 1 row",
    ):
        assert fact in said


def test_the_metrics_and_the_roc_plot_describe_the_saved_predictions(project):
    # The positive label sorts first.
    frame = made_up(rows=600).replace({"yes": "bad", "no": "good"})
    project.using(frame, {"objective.threshold": "recall:0.9"}).stages()
    rows, scores = pd.read_csv(project / "predictions/test.csv"), project.json("test")["tuned"]
    is_bad, threshold = rows.truth == "bad", project.json("tune")["threshold"]
    assert (frame.y[rows.key - 1].to_numpy() == rows.truth).all()
    assert scores["roc_auc"] == pytest.approx(oracle.roc_auc_score(is_bad, rows.tuned_p_bad))
    assert scores["log_loss"] == pytest.approx(rows.tuned_loss.mean())
    assert scores["tp"] == (is_bad & (rows.tuned_p_bad >= threshold)).sum()
    assert scores["roc_auc"] > 0.8
    assert project.json("train")["cv"]["recall"] == pytest.approx(0.9, abs=0.02)
    assert tuneline.load(project / "models/tuned.skops").threshold_ == pytest.approx(threshold)

    curve = pd.DataFrame(project.json("plots/roc")).query("model == 'tuned'")
    line, dot = curve[curve.chosen.isna()], curve[curve.chosen.notna()].iloc[0]
    assert oracle.auc(line.fpr, line.tpr) == pytest.approx(scores["roc_auc"], abs=0.005)
    assert dot.tpr == pytest.approx(scores["recall"], abs=1e-3)
    assert project.json("plots/importance")[0]["column"] == "age"
    assert project.json("plots/residuals") == []


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_each_metric_can_be_the_objective(project, metric):
    frame = made_up("regression" if metric.scores is Regressed else "binary")
    changes = {
        "objective.metric": metric.name,
        "tune.space.linear": {"alpha": [1, 1e9], "ramps": 0},
    }
    project.using(frame, changes).stages("prepare", "tune")
    trials = [one for one in project.json("plots/trials") if one["state"] == "complete"]
    best = (max if metric.direction > 0 else min)(trial["score"] for trial in trials)
    assert project.json("tune")["optimistic_cv"][metric.name] == best
    # A huge penalty keeps the ranking, and predicts no positives: these metrics do not mind.
    if metric.name not in ("specificity", "roc_auc", "average_precision"):
        assert project.json("tune")["hyperparameters"]["alpha"] == 1


def test_the_baseline_shows_98_percent_accuracy_for_what_it_is(project):
    frame = made_up(rows=1000).assign(y=["yes"] * 20 + ["no"] * 980)
    said = project.using(frame).stages()
    baseline = project.json("test")["baseline"]
    assert (baseline["accuracy"], baseline["kappa"], baseline["roc_auc"]) == (0.98, 0, 0.5)
    assert "precision" not in baseline
    assert "tuned never predicts 'yes'" in said
    assert "Against baseline, tuned roc_auc is unclear" in said


@pytest.mark.parametrize("family", FAMILIES)
def test_a_class_with_one_row_runs_and_is_named(project, family):
    frame = made_up("many")
    frame.loc[5, "y"] = "lone"
    said = project.using(frame, {"train.model": family, "tune.models": [family]}).stages()
    assert "fewer training rows than folds: 'lone'" in said
    assert project.json("test")["tuned"]["roc_auc"] > 0.65


def test_a_class_that_only_test_rows_have_counts_as_an_error(project):
    frame = made_up("many").assign(day=range(300))
    frame.loc[290:, "y"] = "new"
    project.using(frame, {"split.time": "day"}).stages()
    rows = pd.read_csv(project / "predictions/test.csv")
    assert rows.key.min() == 241
    assert project.json("test")["tuned"]["accuracy"] == pytest.approx(
        (rows.truth == rows.tuned_prediction).mean()
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_after_adopt_the_trained_model_equals_the_tuned_one(project, family, task):
    rule = {"objective.threshold": "youden"} if task == "binary" else {}
    project.using(made_up(task), {"tune.models": [family], "evaluate.refits": 0} | rule)
    project.stages("prepare", "tune", "adopt", "train")
    assert project.results()["trained.skops"] == project.results()["tuned.skops"]


def test_a_model_is_never_tested_on_rows_from_another_split(project):
    project.using(made_up()).stages()
    project.set({"split.seed": 1}).stages("prepare")
    assert "comes from other rows" in project.refusal("evaluate")


def test_importance_finds_the_telling_column_of_a_wide_table():
    features = np.random.default_rng(0).normal(size=(200, 300))
    schema = Schema([Column(f"x{one}", "number") for one in range(300)], "y", [], None, False)
    found = permutation_importance(
        schema,
        features,
        lambda shuffled, rows: np.square(shuffled[:, 217] - features[rows, 217]).mean(),
    )
    assert next(iter(found.items())) == ("x217", pytest.approx(2, abs=0.5))
