"""Conformal prediction intervals: quantiles of out-of-fold errors, times each row's spread."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from tuneline.arrays import Array
from tuneline.errors import TunelineError

# The shares at which the errors' quantiles are kept: closer together in the tails.
SHARES = 1 / (1 + np.exp(-np.linspace(-10, 10, 201)))


@dataclass(frozen=True, eq=False)
class Factor:
    """How the logarithm of the usual error moves with one feature, or with the prediction."""

    # None for the prediction.
    source: int | None
    is_category: bool
    # Numbers to interpolate between, or the codes of the commonest categories.
    knots: Array
    # One for each knot, then one for a missing value or any other category.
    logs: Array

    def __call__(self, features: Array, predictions: Array) -> Array:
        values = predictions if self.source is None else features[:, self.source]
        if self.is_category:
            return np.asarray(self.logs[place_among(self.knots, values)])
        between = np.interp(values, self.knots, self.logs[:-1])
        return np.where(np.isnan(values), self.logs[-1], between)


def place_among(codes: Array, values: Array) -> Array:
    """Each value's place among the sorted codes, or the place after the last."""
    places = np.minimum(np.searchsorted(codes, values), len(codes) - 1)
    return np.where(codes[places] == values, places, len(codes))


def spread_of(factors: list[Factor], features: Array, predictions: Array) -> Array:
    """Each row's usual error, as a multiple of the mean."""
    return np.exp(sum((one(features, predictions) for one in factors), np.zeros(len(features))))


@dataclass(frozen=True, eq=False)
class Band:
    """The out-of-fold errors of the rows whose predictions lie in one range."""

    # Of (truth - prediction) / spread, at SHARES.
    quantiles: Array
    # So many of its rows have a target of 0, the least, that every interval starts there.
    starts_at_zero: bool

    def ends(self, level: float) -> tuple[float, float]:
        """The tails are equal, unless the interval would then leave out the prediction."""
        below = 0.0
        if not self.starts_at_zero:
            under_prediction = np.interp(0, self.quantiles, SHARES)
            below = float(np.clip((1 - level) / 2, under_prediction - level, under_prediction))
        low, high = np.interp([below, below + level], SHARES, self.quantiles)
        return -math.inf if self.starts_at_zero else min(low, 0), max(high, 0)


@dataclass(frozen=True, eq=False)
class Intervals:
    factors: list[Factor]
    # The predictions at which one band ends and the next begins.
    edges: Array
    bands: list[Band]
    # 0 if the training target was never negative.
    floor: float | None
    # Beyond this, the largest errors seen say too little of the largest to come.
    highest_level: float

    def without_floor(self) -> "Intervals":
        bands = [replace(band, starts_at_zero=False) for band in self.bands]
        return replace(self, bands=bands, floor=None)

    def check(self, level: object) -> None:
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            raise TunelineError(
                f"An interval's level is a share between 0 and 1, such as 0.9, and not {level!r}."
            )
        if float(level) > self.highest_level:
            raise TunelineError(
                f"The model had too few training rows for an interval of {level}. "
                f"Ask for at most {self.highest_level:g}, or train on more rows."
            )

    def __call__(self, features: Array, predictions: Array, level: float) -> Array:
        """A low and a high for each row."""
        self.check(level)
        ends = np.array([band.ends(level) for band in self.bands])
        errors = ends[np.searchsorted(self.edges, predictions)]
        spread = spread_of(self.factors, features, predictions)
        bounds = predictions[:, None] + spread[:, None] * errors
        return np.asarray(bounds if self.floor is None else np.maximum(bounds, self.floor))
