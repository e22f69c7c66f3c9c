"""What a run optimises: the task, the training loss, the metric and the threshold rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.metrics.losses import CrossEntropy, Loss, Quantile, Squared, SquaredLog, Tweedie
from tuneline.metrics.out_of_fold import OutOfFold
from tuneline.metrics.outcomes import Classified, Outcome, Regressed, UndefinedError
from tuneline.metrics.table import METRICS, Metric, metrics_for
from tuneline.metrics.thresholds import (
    DEFAULT_THRESHOLD,
    NEVER,
    Threshold,
    ThresholdRule,
    predicted_classes,
)

# The loss that suits each metric of numbers, given the quantile. The rest take squared error.
LOSSES: dict[str, Callable[[float], Loss]] = {
    "mae": lambda _: Quantile(0.5),
    "pinball": Quantile,
    "poisson": lambda _: Tweedie(1.0),
    "rmsle": lambda _: SquaredLog(),
}


@dataclass(frozen=True)
class Terms:
    """The settings that are part of what some metrics mean."""

    beta: float = 1.0
    quantile: float = 0.5
    # Of a false positive, and of a false negative.
    costs: tuple[float, float] = (1.0, 1.0)
    # A digest of the user's own metric.
    code: str | None = None


@dataclass(frozen=True)
class Objective(ABC):
    """Each task is a subclass. Outputs are a number for each row, or a row of probabilities."""

    metric: Metric
    loss: Loss
    rule: ThresholdRule = field(default_factory=ThresholdRule)
    terms: Terms = field(default_factory=Terms)

    @property
    def metrics(self) -> dict[str, Metric]:
        """All that are reported."""
        own = replace(self.metric, is_special=False)
        return metrics_for(own.scores) | {own.name: own}

    @property
    def uses_costs(self) -> bool:
        return "cost" in (self.metric.name, self.rule.name) or self.terms.costs != Terms().costs

    @abstractmethod
    def outcome(
        self,
        truth: Array,
        outputs: Array,
        weights: Array | None = None,
        threshold: Threshold = DEFAULT_THRESHOLD,
    ) -> Outcome: ...

    @abstractmethod
    def baseline(self, truth: Array, weights: Array | None) -> tuple[Array, float]:
        """The best output and threshold for a model that may look at no column."""

    @abstractmethod
    def threshold(self, truth: Array, outputs: Array, weights: Array | None) -> float: ...

    def out_of_fold(
        self,
        truth: Array,
        outputs: Array,
        weights: Array | None,
        fold_of_row: Array,
        threshold: Threshold | None = None,
    ) -> OutOfFold:
        if threshold is None:
            threshold = self.threshold(truth, outputs, weights)
        return OutOfFold(self.outcome(truth, outputs, weights, threshold), fold_of_row, threshold)

    def _best(self, metric: Metric, options: Sequence[Any], tried: Callable[[Any], Outcome]) -> Any:
        """The first of the options whose outcome scores best."""
        losses = np.full(len(options), np.inf)
        for place, option in enumerate(options):
            with suppress(UndefinedError):
                losses[place] = metric.loss(metric(tried(option)))
        return options[int(losses.argmin())]


class Regression(Objective):
    @classmethod
    def of(cls, metric: Metric, terms: Terms) -> "Regression":
        suited = LOSSES.get(metric.name, lambda _: Squared())
        return cls(metric, suited(terms.quantile), terms=terms)

    def outcome(
        self,
        truth: Array,
        outputs: Array,
        weights: Array | None = None,
        threshold: Threshold = DEFAULT_THRESHOLD,
    ) -> Regressed:
        return Regressed(truth, outputs, weights, self.terms.quantile)

    def baseline(self, truth: Array, weights: Array | None) -> tuple[Array, float]:
        loss = self.loss
        if self.terms.code:
            loss = self.suited_to(truth, weights, [np.arange(len(truth))]).loss
        return loss.constant(truth, weights), DEFAULT_THRESHOLD

    def threshold(self, truth: Array, outputs: Array, weights: Array | None) -> float:
        return DEFAULT_THRESHOLD

    def suited_to(self, truth: Array, weights: Array | None, sets: Sequence[Array]) -> "Regression":
        """For the user's own metric: the loss whose best constant in each set it scores best.

        On the whole table, a relative error would ask for a far lower quantile than it does among
        rows that a model can tell apart.
        """
        chosen, sizes = np.concatenate(sets), [len(one) for one in sets]

        def tried(loss: Loss) -> Outcome:
            constants = [loss.constant(truth[one], rows_of(weights, one)) for one in sets]
            outputs = np.repeat(constants, sizes)
            return self.outcome(truth[chosen], outputs, rows_of(weights, chosen))

        losses: list[Loss] = [Squared(), Quantile(0.5)]
        if truth.min() >= 0:
            losses.append(SquaredLog())
        losses += [Quantile(percent / 100) for percent in (1, 2, *range(5, 100, 5), 98, 99)]
        return replace(self, loss=self._best(self.metric, losses, tried))


class Classification(Objective):
    @classmethod
    def of(
        cls, metric: Metric, classes: int, rule: ThresholdRule, terms: Terms
    ) -> "Classification":
        return cls(metric, CrossEntropy(classes), rule, terms)

    def outcome(
        self,
        truth: Array,
        outputs: Array,
        weights: Array | None = None,
        threshold: Threshold = DEFAULT_THRESHOLD,
    ) -> Classified:
        predicted, terms = predicted_classes(outputs, threshold), self.terms
        if (unseen := int(truth.max()) + 1 - outputs.shape[1]) > 0:
            # A class that only these rows have is given no chance.
            outputs = np.pad(outputs, [(0, 0), (0, unseen)])
        classes = outputs.shape[1]
        return Classified(truth, predicted, classes, outputs, terms.beta, weights, terms.costs)

    def baseline(self, truth: Array, weights: Array | None) -> tuple[Array, float]:
        shares = self.loss.constant(truth, weights)
        outputs = np.broadcast_to(shares, (len(truth), len(shares)))
        # Flagging every row, or none, can beat flagging the commoner class.
        metric = METRICS["cost"] if self.rule.name == "cost" else self.metric
        thresholds = [DEFAULT_THRESHOLD, 0.0, NEVER]
        best = self._best(metric, thresholds, lambda at: self.outcome(truth, outputs, weights, at))
        return shares, best

    def threshold(self, truth: Array, outputs: Array, weights: Array | None) -> float:
        return self.rule.choose(self.outcome(truth, outputs, weights))
