"""What a transform is. To add one, subclass `Transform` and list it in TRANSFORMS."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from tuneline.arrays import Array

INNER_FOLDS = 5
MOST_ENCODED_CLASSES = 8


@dataclass(frozen=True)
class EncodingSpec:
    """Categories with up to `most_levels` are coded or one-hot, the rest become target means."""

    most_levels: int
    # Leave numbers, gaps and category codes as they are, for a learner that handles them.
    native: bool = False
    # Pull far values in, as a network needs.
    squash: bool = False
    # Shorten long tails.
    compress: bool = False
    # Also cut each number into this many ramps between its quantiles, so that it can bend.
    ramps: int = 0
    scaled_target: bool = True
    # Add the features that are derived from pairs of columns.
    derived: bool = False


@dataclass(frozen=True)
class Residuals:
    """What a small first model leaves unexplained, on a sample of a fit's rows."""

    features: Array
    # A column for each response, scaled so that a set of rows' summed gradient has about the
    # variance of its summed curvature.
    gradients: Array
    curvatures: Array
    # The features, from the one that the model used most.
    ranking: Array


@dataclass(frozen=True)
class FitRows:
    """The rows of one fit: all that a transform may learn from."""

    features: Array
    # For each feature, its number of categories, or 0 for a number.
    levels: Array
    target: Array
    classes: int
    row_groups: Array
    weights: Array | None = None
    residuals: Residuals | None = None

    @cached_property
    def responses(self) -> Array:
        """The target as columns of numbers: itself, or membership of the largest classes."""
        if self.classes <= 2:
            return self.target[:, None].astype(np.float64)
        largest = np.argsort(-np.bincount(self.target), kind="stable")[:MOST_ENCODED_CLASSES]
        return np.asarray(self.target[:, None] == largest, np.float64)

    @cached_property
    def inner_folds(self) -> list[Array]:
        """A row's own target must not reach its encoding, nor must its copies' or its group's."""
        inner = self.row_groups % np.uint64(INNER_FOLDS)
        masks = (inner == fold for fold in range(INNER_FOLDS))
        return [held for held in masks if not held.all()]


# A fitted transform and, if it has learnt from the target, the training rows' out-of-fold values.
Learnt = tuple["Transform", Array | None]


@dataclass(frozen=True, eq=False)
class Transform(ABC):
    """Makes some of a learner's inputs. Its fields are arrays and plain values, and are saved."""

    # The features that it reads.
    sources: Array
    # Whether its outputs are category codes.
    gives_codes: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        """Those of this kind that the rows and the spec call for, which may be none."""

    @abstractmethod
    def __call__(self, features: Array) -> Array:
        """A matrix with a row for each row of all the features."""
