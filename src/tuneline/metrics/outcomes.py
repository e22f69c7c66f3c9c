"""Truth beside predictions. Work that metrics share, such as sorting, is done once here."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tuneline.arrays import Array, rows_of


class UndefinedError(Exception):
    """A metric has no value on these rows. The message says why."""


@dataclass(frozen=True)
class Sweep:
    """One class against the rest, as the threshold falls through each distinct score."""

    thresholds: Array
    true_positives: Array
    false_positives: Array

    @property
    def positives(self) -> float:
        return self.true_positives[-1].item()  # type: ignore[no-any-return]

    @property
    def negatives(self) -> float:
        return self.false_positives[-1].item()  # type: ignore[no-any-return]

    def confusions(self) -> Array:
        """The 2x2 confusion matrix at each threshold."""
        tp, fp = self.true_positives, self.false_positives
        return np.stack([self.negatives - fp, fp, self.positives - tp, tp], -1).reshape(-1, 2, 2)


def sweep(scores: Array, hits: Array, weights: Array | None = None) -> Sweep:
    """Sweep scores that are sorted from high to low. Ties move together."""
    ends = np.append(np.flatnonzero(scores[1:] != scores[:-1]), len(scores) - 1)
    if weights is not None:
        return Sweep(
            scores[ends], np.cumsum(weights * hits)[ends], np.cumsum(weights * ~hits)[ends]
        )
    true_positives = np.cumsum(hits)[ends]
    return Sweep(scores[ends], true_positives, ends + 1 - true_positives)


def confusion_matrix(
    truth: Array, predicted: Array, classes: int, weights: Array | None = None
) -> Array:
    """Rows are true classes and columns are predicted ones."""
    return np.bincount(truth * classes + predicted, weights, classes**2).reshape(classes, classes)


@dataclass(frozen=True)
class Classified:
    """Classes are numbered from 0. Of two classes, 1 is the positive one."""

    truth: Array
    predicted: Array
    classes: int
    probabilities: Array | None = None
    beta: float = 1.0
    weights: Array | None = None
    # Of a false positive, and of a false negative.
    costs: tuple[float, float] = (1.0, 1.0)
    # A subset filters the order of the rows that it came from, and so never sorts.
    source: "tuple[Classified, Array] | None" = field(default=None, repr=False)

    @cached_property
    def confusion(self) -> Array:
        return confusion_matrix(self.truth, self.predicted, self.classes, self.weights)

    @property
    def scored(self) -> Array:
        if self.probabilities is None:
            raise UndefinedError("it needs probabilities")
        return self.probabilities

    @property
    def outputs(self) -> Array:
        return self.scored

    @cached_property
    def _rankings(self) -> dict[int, tuple[Array, Array, Array]]:
        """For each class that has a curve: row order, then scores and hits in that order."""
        rankings = {}
        for label in [1] if self.classes == 2 else range(self.classes):
            scores = np.ascontiguousarray(self.scored[:, label])
            order = np.argsort(-scores)
            rankings[label] = order, scores[order], self.truth[order] == label
        return rankings

    @cached_property
    def sweeps(self) -> dict[int, Sweep]:
        """The sweeps of the classes that have rows both in and outside them."""
        whole, kept = self.source or (self, None)
        found = {}
        for label, (order, scores, hits) in whole._rankings.items():
            rows = slice(None) if kept is None else kept[order]
            weights = None if whole.weights is None else whole.weights[order[rows]]
            found[label] = sweep(scores[rows], hits[rows], weights)
        found = {label: one for label, one in found.items() if one.positives and one.negatives}
        if not found:
            raise UndefinedError("all rows are of one class")
        return found

    def subset(self, kept: Array) -> Self:
        return replace(
            self,
            truth=self.truth[kept],
            predicted=self.predicted[kept],
            probabilities=rows_of(self.probabilities, kept),
            weights=rows_of(self.weights, kept),
            source=(self, kept),
        )


@dataclass(frozen=True)
class Regressed:
    truth: Array
    predicted: Array
    weights: Array | None = None
    quantile: float = 0.5

    @property
    def outputs(self) -> Array:
        return self.predicted

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    @cached_property
    def mean_square_error(self) -> float:
        return self.mean(np.square(self.truth - self.predicted))

    def subset(self, kept: Array) -> Self:
        weights = rows_of(self.weights, kept)
        return replace(
            self, truth=self.truth[kept], predicted=self.predicted[kept], weights=weights
        )


Outcome = Classified | Regressed
