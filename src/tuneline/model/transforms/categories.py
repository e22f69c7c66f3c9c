"""Categories: as codes, one-hot, or as the mean of the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Learnt, Transform

SMOOTHING_ROWS = 10.0


def with_few_levels(levels: Array, most: int) -> Array:
    return np.flatnonzero((levels > 0) & (levels <= most))


@dataclass(frozen=True, eq=False)
class Codes(Transform):
    gives_codes = True

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if spec.native:
            yield cls(with_few_levels(rows.levels, spec.most_levels)), None

    def __call__(self, features: Array) -> Array:
        return features[:, self.sources]


@dataclass(frozen=True, eq=False)
class OneHot(Transform):
    levels: Array

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        if not spec.native:
            sources = with_few_levels(rows.levels, spec.most_levels)
            yield cls(sources, rows.levels[sources]), None

    @cached_property
    def _columns(self) -> tuple[Array, Array]:
        """Each output's feature and code. Of two levels, one column says it all."""
        counts = np.where(self.levels == 2, 1, self.levels)
        codes = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - self.levels, counts)
        return np.repeat(self.sources, counts), codes.astype(np.float32)

    def __call__(self, features: Array) -> Array:
        sources, codes = self._columns
        return np.asarray(features[:, sources] == codes)


def slots_of(codes: Array, levels: int) -> Array:
    """Gaps and unseen categories take the slot after the last."""
    return np.asarray(np.fmin(codes, levels).astype(np.intp))


def _means(slots: Array, responses: Array, weights: Array | None, levels: int) -> Array:
    """Shrunk towards the overall mean, and standardised."""
    centred = responses - np.average(responses, 0, weights)
    centred /= np.maximum(np.sqrt(np.average(np.square(centred), 0, weights)), 1e-12)
    if weights is not None:
        centred *= weights[:, None]
    sums = np.column_stack([np.bincount(slots, one, levels + 1) for one in centred.T])
    counts = np.bincount(slots, weights, levels + 1)[:, None]
    return np.asarray(sums / (counts + SMOOTHING_ROWS), np.float32)


def target_means(rows: FitRows, slots: Array, levels: int) -> tuple[Array, Array]:
    """Each slot's mean, and each row's mean from the other inner folds."""
    out_of_fold = np.zeros(rows.responses.shape, np.float32)
    for held in rows.inner_folds:
        others = _means(slots[~held], rows.responses[~held], rows_of(rows.weights, ~held), levels)
        out_of_fold[held] = others[slots[held]]
    return _means(slots, rows.responses, rows.weights, levels), out_of_fold


@dataclass(frozen=True, eq=False)
class TargetMeans(Transform):
    """Of one column."""

    means: Array

    @classmethod
    def fit(cls, rows: FitRows, spec: EncodingSpec) -> Iterator[Learnt]:
        for source in np.flatnonzero(rows.levels > spec.most_levels):
            levels = int(rows.levels[source])
            means, out_of_fold = target_means(
                rows, slots_of(rows.features[:, source], levels), levels
            )
            yield cls(np.array([source]), means), out_of_fold

    def __call__(self, features: Array) -> Array:
        return np.asarray(self.means[slots_of(features[:, self.sources[0]], len(self.means) - 1)])
