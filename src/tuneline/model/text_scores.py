"""A text column as the few numbers that a model's members see in the place of its tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array
from tuneline.data.schema import Schema
from tuneline.model.terms import Vocabulary, term_counts


def with_lengths(scores: Array, lengths: Array) -> Array:
    """An empty text has no scores."""
    scores = np.where(lengths[:, None] > 0, scores, np.nan)
    return np.column_stack([scores, np.log1p(lengths)]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TextScorer:
    """Linear scores of a text's TF-IDF, one for each response, and then its length."""

    vocabulary: Vocabulary
    # A row for each response.
    coefficients: Array
    intercepts: Array

    @property
    def width(self) -> int:
        return len(self.intercepts) + 1

    def __call__(self, slots: Array) -> Array:
        parts = [np.empty((0, self.width), np.float32)]
        for found in term_counts(slots):
            rows, columns, values = self.vocabulary.weighted(found)
            count = len(found.lengths)
            sums = [np.bincount(rows, values * one[columns], count) for one in self.coefficients]
            parts.append(with_lengths(np.column_stack(sums) + self.intercepts, found.lengths))
        return np.concatenate(parts)


def narrowed(schema: Schema, widths: Mapping[str, int]) -> Schema:
    columns = [replace(one, slots=widths.get(one.name, one.slots)) for one in schema.columns]
    return replace(schema, columns=columns)


def with_scores(schema: Schema, features: Array, scores: Mapping[str, Array]) -> Array:
    """The features, with each of these columns' scores in the place of its tokens."""
    if not scores:
        return features
    slices = schema.feature_slices().items()
    return np.hstack([scores.get(name, features[:, place]) for name, place in slices])
