import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics as oracle

from tuneline.metrics import (
    METRICS,
    Classified,
    Regressed,
    absolute_loss,
    cross_entropy,
    entropy,
    score,
    softmax,
)

seeds = st.integers(0, 10_000)


def classified(seed, classes, rows=60):
    random = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), random.integers(classes, size=rows))
    # Few distinct weights make many ties.
    weights = random.integers(1, 5, (len(truth), classes)) + 2 * np.eye(classes)[truth]
    predicted = random.permutation(np.append(np.arange(classes), truth[classes:]))
    return Classified(truth, predicted, classes, weights / weights.sum(1, keepdims=True), beta=2)


def some_weights(seed, rows):
    return np.random.default_rng(seed).lognormal(size=rows) if seed % 2 else None


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("seed", range(8))
def test_classification_metrics_equal_scikit_learns(seed, classes):
    one = classified(seed, classes)
    truth, predicted, binary = one.truth, one.predicted, classes == 2
    one = replace(one, weights=some_weights(seed, len(truth)), costs=(2, 7))
    weighted = {"sample_weight": one.weights}
    average = weighted | {"average": "binary" if binary else "macro"}
    scores = one.probabilities[:, 1] if binary else one.probabilities
    per_class = oracle.multilabel_confusion_matrix(truth, predicted, **weighted)
    specificities = per_class[:, 0, 0] / per_class[:, 0].sum(1)
    costs = 2 * (predicted > truth) + 7 * (predicted < truth)
    assert score(one).values == pytest.approx(
        {
            "accuracy": oracle.accuracy_score(truth, predicted, **weighted),
            "balanced_accuracy": oracle.balanced_accuracy_score(truth, predicted, **weighted),
            "precision": oracle.precision_score(truth, predicted, **average),
            "recall": oracle.recall_score(truth, predicted, **average),
            "specificity": specificities[1] if binary else specificities.mean(),
            "f1": oracle.f1_score(truth, predicted, **average),
            "f_beta": oracle.fbeta_score(truth, predicted, beta=2, **average),
            "kappa": oracle.cohen_kappa_score(truth, predicted, **weighted),
            "roc_auc": oracle.roc_auc_score(truth, scores, multi_class="ovr", **weighted),
            "average_precision": oracle.average_precision_score(truth, scores, **weighted),
            "log_loss": oracle.log_loss(truth, scores, **weighted),
            "brier": oracle.brier_score_loss(truth, scores, **weighted),
        }
        | ({"cost": np.average(costs, weights=one.weights)} if binary else {})
    )
    assert one.confusion == pytest.approx(oracle.confusion_matrix(truth, predicted, **weighted))


@given(seeds, st.sampled_from([20, 1e4]))
def test_regression_metrics_equal_scikit_learns(seed, centre):
    pair = np.random.default_rng(seed).normal(centre, 3, (2, 40))
    weighted = {"sample_weight": some_weights(seed, 40)}
    assert score(Regressed(*pair, weighted["sample_weight"], 0.8)).values == pytest.approx(
        {
            "mae": oracle.mean_absolute_error(*pair, **weighted),
            "mse": oracle.mean_squared_error(*pair, **weighted),
            "rmse": oracle.root_mean_squared_error(*pair, **weighted),
            "r2": oracle.r2_score(*pair, **weighted),
            "rmsle": oracle.root_mean_squared_log_error(*pair, **weighted),
            "poisson": oracle.mean_poisson_deviance(*pair, **weighted),
            "pinball": oracle.mean_pinball_loss(*pair, alpha=0.8, **weighted),
        }
    )


@given(seeds, st.integers(2, 4))
def test_a_whole_weight_scores_as_that_many_copies_in_any_subset(seed, classes):
    one, random = classified(seed, classes), np.random.default_rng(seed)
    weights, kept = random.integers(1, 4, len(one.truth)), random.random(len(one.truth)) < 0.8
    rows = np.repeat(np.flatnonzero(kept), weights[kept])
    copies = Classified(one.truth[rows], one.predicted[rows], classes, one.probabilities[rows], 2)
    weighted = replace(one, weights=weights).subset(kept)
    assert score(weighted).values == pytest.approx(score(copies).values)


@given(seeds)
def test_auc_is_the_share_of_rightly_ranked_pairs(seed):
    one = classified(seed, 2)
    scores = one.probabilities[:, 1]
    gaps = scores[one.truth == 1, None] - scores[one.truth == 0]
    assert METRICS["roc_auc"](one) == pytest.approx((np.sign(gaps).mean() + 1) / 2)


@given(seeds)
def test_kappa_equals_its_closed_form_for_two_classes(seed):
    one = classified(seed, 2)
    (tn, fp), (fn, tp) = one.confusion
    closed = 2 * (tp * tn - fn * fp) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    assert METRICS["kappa"](one) == pytest.approx(closed)


@given(seeds, st.integers(3, 5))
def test_row_order_and_class_order_change_nothing(seed, classes):
    one, random = classified(seed, classes), np.random.default_rng(seed)
    rows, names = random.permutation(len(one.truth)), random.permutation(classes)
    moved = one.probabilities[rows][:, np.argsort(names)]
    other = Classified(names[one.truth[rows]], names[one.predicted[rows]], classes, moved, 2)
    assert score(other).values == pytest.approx(score(one).values)


@given(seeds, st.integers(2, 4))
def test_a_subset_scores_as_its_rows_alone_do(seed, classes):
    one = classified(seed, classes)
    kept = np.random.default_rng(seed).random(len(one.truth)) < 0.7
    alone = Classified(one.truth[kept], one.predicted[kept], classes, one.probabilities[kept], 2)
    assert score(one.subset(kept)).values == pytest.approx(score(alone).values)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_perfect_predictions_reach_the_best_end_of_the_range(metric):
    rough = classified(0, 2)
    perfect = Classified(rough.truth, rough.truth, 2, np.eye(2)[rough.truth])
    if metric.scores is Regressed:
        rough, perfect = (
            Regressed(rough.truth + 1, rough.predicted + 1),
            Regressed(rough.truth + 1, rough.truth + 1),
        )
    assert metric(perfect) == pytest.approx(metric.high if metric.direction > 0 else metric.low)
    assert metric.low <= metric(rough) <= metric.high
    assert metric.loss(metric(perfect)) < metric.loss(metric(rough))


def test_an_undefined_metric_is_left_out_with_its_reason():
    nothing = np.zeros(4, int)
    scores = score(Classified(nothing, nothing, 2, np.full((4, 2), 0.5)))
    assert scores.undefined["roc_auc"] == "all rows are of one class"
    assert scores.undefined["precision"] == "no row is predicted positive"
    assert set(scores.values) >= {
        "accuracy",
        "balanced_accuracy",
        "specificity",
        "log_loss",
        "brier",
    }


def test_log_loss_clips_at_machine_epsilon():
    wrong = Classified(np.array([1]), np.array([0]), 2, np.array([[1.0, 0.0]]))
    assert METRICS["log_loss"](wrong) == pytest.approx(52 * math.log(2))


@given(seeds)
def test_information_measures_equal_scipys(seed):
    raw = np.random.default_rng(seed).normal(0, 3, (2, 5))
    p, q = softmax(raw + 1e4)
    assert p == pytest.approx(special.softmax(raw[0]))
    assert entropy(p) == pytest.approx(stats.entropy(p))
    assert cross_entropy(p, q) == pytest.approx(stats.entropy(p) + stats.entropy(p, q))


def test_plain_lists_work():
    assert entropy([1, 0]) == 0
    assert absolute_loss([1, 5], [3, 4]).tolist() == [2, 1]
