import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import linear_model

from tuneline.families.linear import fit_line
from tuneline.metrics.losses import CrossEntropy, Quantile, Squared, SquaredLog, Tweedie

RANDOM = np.random.default_rng(0)
INPUTS, WEIGHTS = RANDOM.normal(size=(400, 3)), RANDOM.uniform(0.2, 1.8, 400)
COUNTS = RANDOM.poisson(np.exp(INPUTS @ [0.5, -0.3, 0])).astype(float)
LOSSES = [Squared(), Tweedie(1), Tweedie(1.5), Quantile(0.8), CrossEntropy(2), CrossEntropy(3)]


def target_for(loss):
    return np.minimum(COUNTS, loss.classes - 1).astype(int) if loss.classes else COUNTS


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_the_gradient_is_the_slope_of_the_loss(loss):
    target, raw = target_for(loss)[:9], INPUTS[:9, : loss.width]
    numeric = approx_fprime(raw.ravel(), lambda at: loss.slopes(target, at.reshape(9, -1))[0].sum())
    assert loss.slopes(target, raw)[1].ravel() == pytest.approx(numeric, abs=1e-4)


@pytest.mark.parametrize("loss", [*LOSSES[:4], SquaredLog()], ids=repr)
def test_no_constant_beats_the_best_one(loss):
    def mean(constant):
        return loss.mean(COUNTS, np.full(400, constant), WEIGHTS)

    assert mean(loss.constant(COUNTS, WEIGHTS)) <= min(map(mean, np.arange(1, 500) / 100)) + 1e-12


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        (Squared(), linear_model.Ridge(5)),
        (Tweedie(1), linear_model.PoissonRegressor(alpha=5 / WEIGHTS.sum())),
        (Tweedie(1.5), linear_model.TweedieRegressor(power=1.5, alpha=5 / WEIGHTS.sum())),
        (CrossEntropy(2), linear_model.LogisticRegression(C=0.2)),
        (CrossEntropy(3), linear_model.LogisticRegression(C=0.2)),
    ],
    ids=repr,
)
def test_a_weighted_line_equals_scikit_learns(loss, oracle):
    line = fit_line(INPUTS, target_for(loss), WEIGHTS, loss, alpha=5)
    oracle.fit(INPUTS, target_for(loss), WEIGHTS)
    assert line.coefficients.T.ravel() == pytest.approx(oracle.coef_.ravel(), abs=3e-3)


def test_a_quantile_line_equals_scikit_learns():
    target = INPUTS[:, 0] + np.random.default_rng(1).exponential(size=400)
    line = fit_line(INPUTS, target, WEIGHTS, Quantile(0.8), alpha=1e-6)
    oracle = linear_model.QuantileRegressor(quantile=0.8, alpha=0).fit(INPUTS, target, WEIGHTS)
    assert line(INPUTS).ravel() == pytest.approx(oracle.predict(INPUTS), abs=0.12)
