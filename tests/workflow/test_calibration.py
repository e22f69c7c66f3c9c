import numpy as np
import pytest
from helpers import made_up
from scipy.special import softmax
from sklearn.metrics import log_loss, roc_auc_score

import tuneline
from tuneline.workflow import fitting
from tuneline.workflow.calibrating import calibration_for

LOGISTIC = {"estimator": "sklearn.linear_model._logistic.LogisticRegression"}


def drawn(classes, rows=4000):
    """True logits, and classes drawn from them."""
    random = np.random.default_rng(0)
    logits = random.normal(size=(rows, classes))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def chosen(truth, outputs, weights=None, groups=None):
    groups = np.arange(len(truth)) if groups is None else groups
    return calibration_for(truth, outputs, weights, groups, False)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_known_temperature_is_undone_and_true_probabilities_are_left_alone(classes):
    logits, truth = drawn(classes)
    true, too_sure = softmax(logits, axis=1), softmax(1.6 * logits, axis=1)
    assert chosen(truth, true) is None
    assert np.abs(chosen(truth, too_sure)(too_sure) - true).mean() < 0.015


def test_weights_say_which_rows_the_probabilities_must_fit():
    logits, truth = drawn(2)
    true = softmax(logits, axis=1)
    calibration = chosen(truth, true, np.where(truth == 1, 3.0, 1.0))
    assert calibration(np.array([[0.5, 0.5]]))[0, 1] == pytest.approx(0.75, abs=0.02)


def test_copies_of_a_few_rows_are_no_evidence():
    logits, truth = drawn(2, 60)
    copies = np.repeat(np.arange(60), 100)
    truth, true = truth[copies], softmax(logits, axis=1)[copies]
    assert chosen(truth, true) is not None
    assert chosen(truth, true, groups=copies) is None


@pytest.mark.parametrize("sharpness", [8, 0.05])
def test_no_two_probabilities_become_a_tie(sharpness):
    logits, truth = drawn(2)
    calibration = chosen(truth, softmax(sharpness * logits, axis=1))
    rising = np.concatenate([np.geomspace(1e-200, 0.4, 300), np.linspace(0.5, 1, 300)])
    assert (np.diff(calibration(np.column_stack([1 - rising, rising]))[:, 1]) > 0).all()


@pytest.mark.parametrize("task", ["binary", "many"])
@pytest.mark.parametrize(
    "weighting",
    [
        {"models": ["linear"], "space": {"linear": {"class_weight": "balanced"}}},
        {
            "models": ["own"],
            "custom": {"own": LOGISTIC | {"arguments": {"class_weight": "balanced"}}},
        },
    ],
)
def test_class_weights_stay_in_the_decisions_and_leave_the_probabilities(
    task, weighting, monkeypatch, tmp_path
):
    rows = made_up(task, 6000)
    rows = rows[~rows.y.isin(["yes", "high"]) | (rows.index % 5 == 0)]
    X, y, new = rows.drop(columns="y")[:1500], rows.y[:1500], rows[1500:]
    tuneline.Classifier(trials=1, **weighting).fit(X, y).save(tmp_path / "model.skops")
    model = tuneline.load(tmp_path / "model.skops", [LOGISTIC["estimator"]])
    monkeypatch.setattr(fitting, "adjustments_for", lambda *_: [])
    plain = tuneline.Classifier(trials=1, **weighting).fit(X, y)

    shares = new.y.value_counts(normalize=True).sort_index().to_numpy()
    found, before = model.predict_proba(new), plain.predict_proba(new)
    assert np.abs(before.mean(axis=0) - shares).max() > 0.1
    assert found.mean(axis=0) == pytest.approx(shares, abs=0.04)
    assert log_loss(new.y, found) < 0.9 * log_loss(new.y, before)
    assert model.predict(new).tolist() == plain.predict(new).tolist()
    if task == "binary":
        assert roc_auc_score(new.y, found[:, 1]) == roc_auc_score(new.y, before[:, 1])
