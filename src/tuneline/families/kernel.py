"""Kernel ridge regression on a few hundred centres (Nyström), with a learnt scale for each column.

For classes, logistic regression on its leave-one-out scores gives the probabilities.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.families.family import CLASS_WEIGHT, DERIVED, RAMPS, Examples, Family, Tunable
from tuneline.families.kernel_geometry import centres_among, learnt_scales
from tuneline.families.linear import fit_line
from tuneline.families.space import Choice, Hyperparameters, Range
from tuneline.metrics.losses import Loss, Quantile, Tweedie
from tuneline.model.learners.kernel_machine import KernelMachine, kernel
from tuneline.model.learners.linear import LinearModel
from tuneline.model.transforms.transform import EncodingSpec

# These bound the time of a fit and the size of a model.
MOST_ROWS, MOST_HEAD_ROWS, MOST_COLUMNS = 16_000, 2000, 128
# The ridge penalty is this over the square of `detail`.
PENALTY = 40
HEAD_PENALTY = 0.01
# Keeps the centres' own kernel matrix invertible.
JITTER = 1e-6


def _sample(examples: Examples, random: np.random.Generator) -> Array:
    """Shuffled rows, whose first ones, on which probabilities are fitted, hold every class."""
    rows = random.permutation(len(examples.target))
    if examples.classes:
        firsts = np.unique(examples.target[rows], return_index=True)[1]
        late = firsts[firsts >= MOST_HEAD_ROWS - examples.classes]
        rows = np.concatenate([rows[late], np.delete(rows, late)])
    return rows[:MOST_ROWS]


class _Ridge:
    """One decomposition, from which every penalty's solution follows."""

    def __init__(self, examples: Examples, values: Hyperparameters, seed: int) -> None:
        from scipy.linalg import eigh, lapack

        random = np.random.default_rng(seed)
        rows = _sample(examples, random)
        inputs, self._target, self._loss = (
            examples.inputs[rows],
            examples.target[rows],
            examples.loss,
        )
        self._weights = rows_of(examples.weights(values), rows)
        responses = self._target[:, None]
        if examples.classes:
            responses = np.eye(examples.classes)[self._target][:, -self._loss.width :]
        scales = learnt_scales(inputs, responses, values["scaling_steps"], random) / values["width"]
        columns = np.sort(np.argsort(-scales * inputs.std(axis=0), kind="stable")[:MOST_COLUMNS])
        points = inputs[:, columns] * scales[columns]
        centres = centres_among(points, values["centres"], random)
        self._mean = np.average(responses, 0, self._weights)
        head = LinearModel(np.ones((1, 1)), self._mean, "identity")
        self.unsolved = KernelMachine(columns, scales[columns], centres, np.empty(0), head)

        wide = centres.astype(np.float64)
        among = kernel(wide, wide) + JITTER * np.eye(len(wide))
        whitening = lapack.dtrtri(lapack.dpotrf(among)[0])[0].astype(np.float32)
        kernels = kernel(points.astype(np.float32), centres)
        self._means = np.average(kernels, 0, self._weights).astype(np.float32)
        kernels -= self._means
        basis, self._centred = kernels @ whitening, (responses - self._mean).astype(np.float32)
        weighted = basis
        if self._weights is not None:
            weighted = basis * self._weights[:, None].astype(np.float32)
        spectrum, directions = eigh(weighted.T @ basis, driver="evd", check_finite=False)
        self._spectrum = np.maximum(spectrum, 0)
        self._pulls = directions.T @ (weighted.T @ self._centred)
        self._whitening, self._directions = whitening, directions
        self._turned = basis[: MOST_HEAD_ROWS if examples.classes else 0] @ directions

    def _probabilities(self, shrinkage: Array) -> LinearModel:
        rows = slice(len(self._turned))
        weights, leverage = rows_of(self._weights, rows), np.square(self._turned) @ shrinkage
        leverage = np.minimum(leverage if weights is None else leverage * weights, 0.99)[:, None]
        fitted = self._turned @ (shrinkage[:, None] * self._pulls)
        left_out = (fitted - leverage * self._centred[rows]) / (1 - leverage)
        return fit_line(left_out, self._target[rows], weights, self._loss, HEAD_PENALTY)

    def _shrinkage(self, detail: int) -> Array:
        return np.asarray(1 / (self._spectrum + PENALTY / detail**2))

    def coefficients(self, detail: int) -> Array:
        solution = self._directions @ (self._shrinkage(detail)[:, None] * self._pulls)
        return np.asarray(self._whitening @ solution, np.float64)

    def solved(self, detail: int) -> KernelMachine:
        shrinkage, coefficients = self._shrinkage(detail), self.coefficients(detail)
        head = self._probabilities(shrinkage) if self._loss.classes else self.unsolved.head
        intercept = head.intercept - self._means @ coefficients @ head.coefficients
        head = replace(head, intercept=intercept)
        return replace(self.unsolved, coefficients=coefficients, head=head)


class Kernel(Family):
    name = "kernel"
    grown = "detail"
    fewest_steps = 8
    turns_per_trial = 3
    libraries = ("scipy.linalg", "scipy.optimize")
    tunables = MappingProxyType(
        {
            "detail": Tunable(
                12,
                Range(1, 100_000, integer=True),
                Range(2, 2000, True, True),
                "higher follows the rows more closely",
            ),
            "width": Tunable(0.7, Range(0.01, 100), Range(0.3, 2.0, True), "a kernel's reach"),
            "scaling_steps": Tunable(
                20,
                Range(0, 1000, integer=True),
                Range(4, 40, True, True),
                "of learning how much each column counts",
            ),
            "centres": Tunable(
                500, Range(1, 10_000, integer=True), Choice((500,)), "the most kernels"
            ),
            "ramps": replace(RAMPS, default=4, searched=Choice((0, 4))),
            "derived": DERIVED,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def can_fit(self, loss: Loss) -> bool:
        return not isinstance(loss, Quantile | Tweedie)

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(12, squash=True, ramps=values["ramps"], derived=values["derived"])

    def fit(
        self, examples: Examples, values: Hyperparameters, seed: int, threads: int
    ) -> KernelMachine:
        return _Ridge(examples, values, seed).solved(values["detail"])

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        ridge = _Ridge(examples, values, seed)
        coefficients = [ridge.coefficients(detail) for detail in steps]
        # Every step's sums take far less memory than the kernels that they come from.
        sums = [[chunk @ one for one in coefficients] for chunk in ridge.unsolved.kernels(inputs)]
        for detail, chunks in zip(steps, zip(*sums, strict=True), strict=True):
            yield ridge.solved(detail).head(np.concatenate(chunks))
