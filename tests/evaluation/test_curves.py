"""The plots and intervals that `evaluate` writes, against scikit-learn on its own predictions."""

import numpy as np
import pandas as pd
import pytest
from helpers import Project, made_up
from sklearn import metrics

from tuneline.data.dataset import HeldOutRows, load_rows

SCORED = ("prepare", "train", "tune", "evaluate")
COSTS = {"objective.threshold": "cost", "objective.costs.false_negative": 4}


def weighted_run(folder, task, changes):
    frame = made_up(task, 600)
    # Weights that follow the target move every figure.
    frame["w"] = np.where(frame.y.rank(pct=True) > 0.6, 3, 1) + frame.index % 3 / 2
    changes |= {"data.weight": "w", "data.segments": ["colour"], "tune.trials": 1}
    project = Project(folder).using(frame, changes)
    project.stages(*SCORED)
    rows = pd.read_csv(project / "predictions/test.csv")
    rows = rows.join(frame[["w", "colour"]].iloc[rows.key - 1].reset_index(drop=True))
    return project, rows.assign(
        bucket=load_rows(project / "prepared/test.npz", HeldOutRows).buckets
    )


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    project, rows = weighted_run(tmp_path_factory.mktemp("classes"), "binary", dict(COSTS))
    return project, rows.assign(hit=rows.truth == "yes", p=rows.tuned_p_yes)


def plot(project, name):
    return pd.DataFrame(project.json(f"plots/{name}")).query("model == 'tuned'")


def is_among(points, expected):
    gaps = np.abs(np.asarray(points)[:, None] - np.column_stack(expected)).max(axis=2)
    return len(points) > 20 and gaps.min(axis=1).max() < 1e-3


def test_weights_reach_the_curves(classes):
    project, rows = classes
    known = {"sample_weight": rows.w, "drop_intermediate": False}
    fpr, tpr, _ = metrics.roc_curve(rows.hit, rows.p, **known)
    precision, recall, _ = metrics.precision_recall_curve(rows.hit, rows.p, **known)
    assert is_among(plot(project, "roc")[["fpr", "tpr"]], [fpr, tpr])
    assert is_among(plot(project, "thresholds")[["specificity", "sensitivity"]], [1 - fpr, tpr])
    drawn = plot(project, "precision_recall")[["precision", "recall"]]
    assert is_among(drawn[1:], [precision, recall])
    counts = metrics.confusion_matrix(rows.truth, rows.tuned_prediction, sample_weight=rows.w)
    assert plot(project, "confusion")["count"].tolist() == pytest.approx(counts.ravel())
    tenths = [rows.iloc[one] for one in np.array_split(rows.p.argsort(), 10)]
    observed = [np.average(one.hit, weights=one.w) for one in tenths]
    assert plot(project, "calibration").observed.tolist() == pytest.approx(observed, abs=1e-3)


def test_weights_reach_the_intervals_and_the_segments(classes):
    project, rows = classes

    def auc(kept):
        return metrics.roc_auc_score(rows.hit[kept], rows.p[kept], sample_weight=rows.w[kept])

    stored = pd.DataFrame(project.json("uncertainty")["estimates"]).set_index(["model", "metric"])
    found = stored.loc["tuned", "roc_auc"]
    assert found.replicates == pytest.approx([auc(rows.bucket != one) for one in found.buckets])
    segments = plot(project, "segments")
    expected = [auc(rows.colour == one) for one in segments.segment]
    assert segments.value.tolist() == pytest.approx(expected, abs=1e-3)


def test_the_cost_is_plotted_against_the_threshold_with_the_chosen_one_marked(classes):
    project, rows = classes
    drawn = plot(project, "cost")

    def cost(threshold):
        flagged = rows.p >= threshold
        return np.average(1 * (flagged & ~rows.hit) + 4 * (~flagged & rows.hit), weights=rows.w)

    assert drawn.threshold.agg(["min", "max"]).tolist() == [0, 1]
    assert drawn.cost.tolist() == pytest.approx(list(map(cost, drawn.threshold)), rel=1e-3)
    chosen = [project.json("tune")["threshold"], project.json("test")["tuned"]["cost"]]
    marked = drawn[drawn.chosen][["threshold", "cost"]]
    assert marked.to_numpy().ravel() == pytest.approx(chosen, rel=1e-3)


def test_weights_reach_the_plots_of_a_regression(tmp_path):
    project, rows = weighted_run(tmp_path, "regression", {})
    drawn = plot(project, "predicted")
    bins = [rows.iloc[one] for one in np.array_split(rows.tuned_prediction.argsort(), len(drawn))]
    expected = [np.average(one.truth, weights=one.w) for one in bins]
    assert drawn.actual.tolist() == pytest.approx(expected, rel=1e-5)
    residuals, errors = plot(project, "residuals"), rows.truth - rows.tuned_prediction
    centre = np.average(residuals.residual, weights=residuals.density)
    assert centre == pytest.approx(np.average(errors, weights=rows.w), abs=0.2)
    assert centre != pytest.approx(errors.mean(), abs=1)
