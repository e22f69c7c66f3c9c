"""Numbers: as they are, or filled, clipped and standardised."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, Arrays, weighted_spread
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Learnt, Transform

STATISTICS_ROWS = 20_000
MOST_RAMPS = 512
# In standard deviations.
LEAST_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Numbers(Transform):
    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if spec.native:
            yield cls(np.flatnonzero(rows.levels == 0)), None

    def __call__(self, features: Array) -> Array:
        return features[:, self.sources]


def typical_rows(rows: FitRows) -> Array:
    return weighted_spread(len(rows.target), STATISTICS_ROWS, rows.weights)


def _compressed(numbers: Array, middle: Array, scale: Array | None) -> Array:
    """Straight near the middle and logarithmic far from it, so that a long tail leaves room."""
    return numbers if scale is None else np.arcsinh((numbers - middle) / scale)


def _statistics(sample: Array, ramps: int, compress: bool) -> Arrays:
    gappy = np.isnan(sample).any(axis=0)
    sample[0, np.isnan(sample).all(axis=0)] = 0
    ordered, known = np.sort(sample, axis=0), (~np.isnan(sample)).sum(axis=0)

    def quantiles(shares: Array) -> Array:
        places = np.round(shares[:, None] * (known - 1)).astype(np.intp)
        return np.take_along_axis(ordered, places, axis=0)

    lowest, low, middle, high, highest = quantiles(np.array([0, 0.02, 0.5, 0.98, 1]))
    # Wild values are cut off well beyond the rest, or one of them would set the scale.
    reach = 10 * np.where(high > low, high - low, highest - lowest)
    floor, ceiling = low - reach, high + reach
    sample = np.clip(np.where(np.isnan(sample), middle, sample), floor, ceiling)
    scale = None
    if compress:
        middle_half = np.diff(quantiles(np.array([0.25, 0.75])), axis=0)[0]
        # The floor is for a column that mostly has one value.
        scale = np.maximum(middle_half, np.maximum(LEAST_SCALE * sample.std(axis=0), 1e-30))
    sample = _compressed(sample, middle, scale)
    deviation = sample.std(axis=0)
    ramps = min(ramps, MOST_RAMPS // max(1, sample.shape[1]))
    knots = quantiles(np.linspace(0, 1, ramps + 1))
    rises = np.diff(knots, axis=0) > 0
    rises &= rises.sum(axis=0) > 1
    statistics = {
        "middle": middle,
        "floor": floor,
        "ceiling": ceiling,
        "mean": sample.mean(axis=0),
        "deviation": np.where(deviation > 0, deviation, 1),
        "ramp_start": knots[:-1][rises],
        "ramp_width": np.diff(knots, axis=0)[rises],
    }
    if scale is not None:
        statistics["scale"] = scale
    return {name: values.astype(np.float32) for name, values in statistics.items()} | {
        "gappy": np.flatnonzero(gappy),
        "ramp_column": np.nonzero(rises)[1],
    }


@dataclass(frozen=True, eq=False)
class ScaledNumbers(Transform):
    """Each number, then a 0/1 column for each that has gaps, then the ramps."""

    squash: bool
    middle: Array
    floor: Array
    ceiling: Array
    mean: Array
    deviation: Array
    gappy: Array
    ramp_column: Array
    ramp_start: Array
    ramp_width: Array
    scale: Array | None = None

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if not spec.native:
            sources = np.flatnonzero(rows.levels == 0)
            sample = rows.features[np.ix_(typical_rows(rows), sources)].astype(np.float64)
            yield cls(sources, spec.squash, **_statistics(sample, spec.ramps, spec.compress)), None

    def __call__(self, features: Array) -> Array:
        numbers = features[:, self.sources]
        gaps = np.isnan(numbers)
        filled = np.minimum(
            np.maximum(np.where(gaps, self.middle, numbers), self.floor), self.ceiling
        )
        scaled = (_compressed(filled, self.middle, self.scale) - self.mean) / self.deviation
        if self.squash:
            scaled /= np.sqrt(1 + np.square(scaled / 4))
        ramps = (filled[:, self.ramp_column] - self.ramp_start) / self.ramp_width
        ramps = np.minimum(np.maximum(ramps, 0), 1) - 0.5
        return np.concatenate([scaled, gaps[:, self.gappy], ramps], axis=1)
