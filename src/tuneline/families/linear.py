"""Linear models with an L2 penalty: ridge, logistic, Poisson, Tweedie and quantile regression."""

from collections.abc import Callable
from types import MappingProxyType

import numpy as np

from tuneline.arrays import Array, spread
from tuneline.families.family import (
    CLASS_WEIGHT,
    DERIVED,
    LOG_SCALE,
    RAMPS,
    Examples,
    Family,
    Tunable,
)
from tuneline.families.space import Hyperparameters, Range
from tuneline.metrics.losses import Loss
from tuneline.model.learners.linear import LinearModel
from tuneline.model.transforms.transform import EncodingSpec

# A fit that stops short of converging is still scored as it stands.
MOST_STEPS = 100
# Whitening costs the square of the number of columns, and a sample of the rows is enough for it.
MOST_WHITENED_COLUMNS, WHITENING_ROWS = 1000, 20_000
# Each row's loss is near 1, so a step that gains less than this share is lost in the noise.
TOLERANCE = 1e-7


def _whitener(centred: Array, curvature: float, alpha: float) -> Callable[[Array, bool], Array]:
    """A change of variables that makes the loss about as steep in every direction."""
    sample = centred[spread(len(centred), WHITENING_ROWS)]
    factor = curvature * len(centred) / len(sample)
    if centred.shape[1] > MOST_WHITENED_COLUMNS:
        scales = (factor * np.square(sample).sum(axis=0) + alpha)[:, None] ** -0.5
        return lambda values, backwards: values * scales
    hessian = factor * sample.T @ sample
    hessian[np.diag_indices_from(hessian)] += alpha + 1e-9 * len(centred)
    inverse = np.linalg.inv(np.linalg.cholesky(hessian))
    return lambda values, backwards: (inverse if backwards else inverse.T) @ values


def fit_line(
    inputs: Array, target: Array, weights: Array | None, loss: Loss, alpha: float
) -> LinearModel:
    """Minimise the rows' summed loss plus alpha / 2 times the squared coefficients, by L-BFGS."""
    from scipy.optimize import minimize

    means = inputs.mean(axis=0, dtype=np.float64)
    centred, start = inputs - means, loss.starting_scores(target, weights)
    weights = np.ones(len(target)) if weights is None else weights
    whitened = _whitener(centred, loss.curvature, alpha)
    intercept_scale = (loss.curvature * len(target)) ** -0.5

    def unpacked(point: Array) -> tuple[Array, Array]:
        rows = point.reshape(-1, loss.width)
        return whitened(rows[1:], False), start + intercept_scale * rows[0]

    def value_and_gradient(point: Array) -> tuple[float, Array]:
        coefficients, intercept = unpacked(point)
        losses, slopes = loss.slopes(target, centred @ coefficients + intercept)
        slopes = slopes * weights[:, None]
        gradient = whitened(centred.T @ slopes + alpha * coefficients, True)
        value = losses @ weights + alpha / 2 * np.square(coefficients).sum()
        return value, np.append(intercept_scale * slopes.sum(axis=0), gradient)

    options = {"maxiter": MOST_STEPS, "ftol": TOLERANCE, "gtol": 1e-4}
    origin = np.zeros((inputs.shape[1] + 1) * loss.width)
    found = minimize(value_and_gradient, origin, jac=True, method="L-BFGS-B", options=options)
    coefficients, intercept = unpacked(found.x)
    return LinearModel(coefficients, intercept - means @ coefficients, loss.link)


class Linear(Family):
    name = "linear"
    depends_on_seed = False
    turns_per_trial = 3
    libraries = ("scipy.optimize",)
    tunables = MappingProxyType(
        {
            "alpha": Tunable(
                1.0, Range(1e-12, 1e12), Range(0.01, 1000.0, True), "L2 penalty (1/C)"
            ),
            "ramps": RAMPS,
            "log_scale": LOG_SCALE,
            "derived": DERIVED,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(most_levels=64, ramps=values["ramps"], derived=values["derived"])

    def fit(
        self, examples: Examples, values: Hyperparameters, seed: int, threads: int
    ) -> LinearModel:
        weights = examples.weights(values)
        return fit_line(examples.inputs, examples.target, weights, examples.loss, values["alpha"])
