import numpy as np
import pytest
from sklearn import metrics as oracle

from tuneline.metrics import Classified
from tuneline.metrics.thresholds import ThresholdRule


def specificity(truth, predicted):
    return oracle.recall_score(truth, predicted, pos_label=0)


def floor(held, level, raised):
    return lambda truth, said: raised(truth, said) if held(truth, said) >= level else -1


MERITS = {
    "f_beta": lambda truth, said: oracle.fbeta_score(truth, said, beta=2),
    "kappa": oracle.cohen_kappa_score,
    "cost": lambda truth, said: 9 - np.mean(said * (1 - truth) + 4 * ~said * truth),
    "youden": oracle.balanced_accuracy_score,
    "recall:0.9": floor(oracle.recall_score, 0.9, specificity),
    "specificity:0.95": floor(specificity, 0.95, oracle.recall_score),
    "precision:0.7": floor(oracle.precision_score, 0.7, oracle.recall_score),
}


@pytest.mark.parametrize("rule", MERITS)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_rule_finds_what_trying_every_threshold_finds(rule, seed, is_weighted):
    random = np.random.default_rng(seed)
    scores = random.integers(0, 21, 200) / 20
    truth = (random.random(200) < scores**2).astype(int)
    weights = random.integers(1, 6, 200) if is_weighted else None
    outcome = Classified(truth, truth, 2, np.column_stack([1 - scores, scores]), 2, weights, (1, 4))
    if is_weighted:
        truth, scores = np.repeat(truth, weights), np.repeat(scores, weights)
    best = max(MERITS[rule](truth, scores >= cut) for cut in np.unique(scores))
    chosen = ThresholdRule.parse(rule).choose(outcome)
    assert best > 0
    assert MERITS[rule](truth, scores >= chosen) == pytest.approx(best)


@pytest.mark.parametrize("text", ["1.5", "recall", "recall:2", "kapa", "nan", ""])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="youden"):
        ThresholdRule.parse(text)
