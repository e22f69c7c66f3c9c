"""Training losses. A family minimises one on raw scores, which its link turns into outputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuneline.arrays import Array, weighted_quantile
from tuneline.metrics.information import Link, linked
from tuneline.metrics.probabilities import log_losses
from tuneline.metrics.regression import pinball_losses, poisson_deviances

# Halfway between counts and amounts, which suits costs with many zeros.
TWEEDIE_POWER = 1.5
# Gradient steps need a bend, so a quantile's corner is rounded over this many deviations.
CORNER = 0.02


@dataclass(frozen=True)
class Loss(ABC):
    """Raw scores are a matrix with `width` columns. Gradients are by them, for each row."""

    @property
    def link(self) -> Link:
        return "identity"

    @property
    def classes(self) -> int:
        return 0

    @property
    def width(self) -> int:
        return 1

    @property
    def curvature(self) -> float:
        """About how sharply a row's loss bends, beside squared error."""
        return 1.0

    @abstractmethod
    def of(self, truth: Array, outputs: Array) -> Array:
        """Each row's loss, in the target's own units. Stopping and blending watch this."""

    @abstractmethod
    def slopes(self, target: Array, raw: Array) -> tuple[Array, Array]:
        """Each row's loss and its gradient, on the scale that a family fits."""

    @property
    @abstractmethod
    def lightgbm(self) -> dict[str, Any]:
        """The same loss in LightGBM's words."""

    def constant(self, truth: Array, weights: Array | None) -> Array:
        """The one output that loses least on these rows."""
        return np.asarray(np.average(truth, weights=weights))

    def starting_scores(self, target: Array, weights: Array | None) -> Array:
        """The raw scores of the best constant, on the scale that a family fits."""
        return np.atleast_1d(self.constant(target, weights))

    def log_unit(self, truth: Array) -> float | None:
        """If the family fits log(1 + target / unit), that unit."""
        return None

    def on_log_scale(self) -> "Loss | None":
        """A loss with the same best prediction that suits a skewed target, if there is one."""
        return None

    def mean(self, truth: Array, outputs: Array, weights: Array | None) -> float:
        return float(np.average(self.of(truth, outputs), weights=weights))


@dataclass(frozen=True)
class Squared(Loss):
    def of(self, truth: Array, outputs: Array) -> Array:
        return np.asarray(np.square(truth - outputs))

    def slopes(self, target: Array, raw: Array) -> tuple[Array, Array]:
        errors = raw - target[:, None]
        return np.square(errors[:, 0]) / 2, errors

    @property
    def lightgbm(self) -> dict[str, Any]:
        return {"objective": "regression"}

    def on_log_scale(self) -> Loss | None:
        return Tweedie(TWEEDIE_POWER)


@dataclass(frozen=True)
class SquaredLog(Squared):
    def of(self, truth: Array, outputs: Array) -> Array:
        return super().of(np.log1p(truth), np.log1p(outputs))

    def constant(self, truth: Array, weights: Array | None) -> Array:
        return np.asarray(np.expm1(super().constant(np.log1p(truth), weights)))

    def starting_scores(self, target: Array, weights: Array | None) -> Array:
        return Squared().starting_scores(target, weights)

    def log_unit(self, truth: Array) -> float | None:
        return 1.0

    def on_log_scale(self) -> Loss | None:
        return None


@dataclass(frozen=True)
class Tweedie(Loss):
    """A power of 1 is Poisson's."""

    power: float

    @property
    def link(self) -> Link:
        return "log"

    def of(self, truth: Array, outputs: Array) -> Array:
        if self.power == 1:
            return poisson_deviances(truth, outputs)
        return self.slopes(truth, np.log(outputs)[:, None])[0]

    def slopes(self, target: Array, raw: Array) -> tuple[Array, Array]:
        means = linked("log", raw)
        expected, seen = means ** (2 - self.power), target[:, None] * means ** (1 - self.power)
        pull = seen * raw if self.power == 1 else seen / (1 - self.power)
        return (expected / (2 - self.power) - pull)[:, 0], expected - seen

    @property
    def lightgbm(self) -> dict[str, Any]:
        if self.power == 1:
            return {"objective": "poisson", "poisson_max_delta_step": 0.3}
        return {"objective": "tweedie", "tweedie_variance_power": self.power}

    def starting_scores(self, target: Array, weights: Array | None) -> Array:
        return np.asarray(np.log(super().starting_scores(target, weights)))


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss. At 0.5 it is half of the absolute error."""

    quantile: float
    on_logs: bool = False

    def of(self, truth: Array, outputs: Array) -> Array:
        return pinball_losses(truth, outputs, self.quantile)

    def slopes(self, target: Array, raw: Array) -> tuple[Array, Array]:
        errors = raw - target[:, None]
        rounded, tilt = np.sqrt(np.square(errors) + CORNER**2), 1 - 2 * self.quantile
        return (rounded + tilt * errors)[:, 0], errors / rounded + tilt

    @property
    def lightgbm(self) -> dict[str, Any]:
        if self.quantile == 0.5:
            return {"objective": "regression_l1"}
        return {"objective": "quantile", "alpha": self.quantile}

    def constant(self, truth: Array, weights: Array | None) -> Array:
        return np.asarray(weighted_quantile(truth, self.quantile, weights))

    def log_unit(self, truth: Array) -> float | None:
        if not self.on_logs or not truth.any():
            return None
        return float(np.median(truth[truth > 0]))

    def on_log_scale(self) -> Loss | None:
        # The quantile of a logarithm is the logarithm of the quantile.
        return replace(self, on_logs=True)


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """Of two classes, the one raw score is the second's log odds."""

    count: int

    @property
    def link(self) -> Link:
        return "softmax"

    @property
    def classes(self) -> int:
        return self.count

    @property
    def width(self) -> int:
        return self.count if self.count > 2 else 1

    @property
    def curvature(self) -> float:
        return 0.2

    def of(self, truth: Array, outputs: Array) -> Array:
        return log_losses(truth, outputs)

    def slopes(self, target: Array, raw: Array) -> tuple[Array, Array]:
        probabilities = linked("softmax", raw)
        losses = self.of(target, probabilities)
        probabilities[np.arange(len(target)), target] -= 1
        return losses, probabilities[:, -self.width :]

    @property
    def lightgbm(self) -> dict[str, Any]:
        # Without a cap, a leaf that holds a rare class takes a wild step.
        if self.count > 2:
            return {"objective": "multiclass", "num_class": self.count, "max_delta_step": 5}
        return {"objective": "binary", "max_delta_step": 5}

    def constant(self, truth: Array, weights: Array | None) -> Array:
        totals = np.bincount(truth, weights, self.count)
        return np.asarray(totals / totals.sum())

    def starting_scores(self, target: Array, weights: Array | None) -> Array:
        logs = np.log(self.constant(target, weights))
        return np.asarray(np.diff(logs) if self.count == 2 else logs)


def with_class_weight(truth: Array, weights: Array | None, class_weight: object) -> Array | None:
    """Under `balanced`, every class has the same weight in all, and the total stays."""
    if class_weight != "balanced" or truth.dtype.kind != "i":
        return weights
    totals = np.bincount(truth, weights)
    factors = totals.sum() / np.count_nonzero(totals) / totals[truth]
    return np.asarray(factors if weights is None else factors * weights)
