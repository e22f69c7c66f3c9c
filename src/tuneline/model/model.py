"""A fitted model: prepared features in, and numbers or class probabilities out."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from tuneline.arrays import Array
from tuneline.cores import usable_cores
from tuneline.data.schema import Schema
from tuneline.metrics.thresholds import DEFAULT_THRESHOLD, Threshold
from tuneline.model.adjustments import Adjustment
from tuneline.model.blend_spec import BlendSpec
from tuneline.model.decoders import Decoder
from tuneline.model.encoder import Encoder
from tuneline.model.intervals import Intervals
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.own_estimator import OwnEstimator
from tuneline.model.text_scores import TextScorer, narrowed, with_scores

CHUNK_ROWS, CHUNK_CELLS = 4096, 1 << 21
FEWEST_ROWS_FOR_THREADS = 500


@dataclass(frozen=True, eq=False)
class Member:
    encoder: Encoder
    learner: Learner
    decoder: Decoder

    def __call__(self, features: Array, threads: int = 1) -> Array:
        def outputs(chunk: Array, threads: int = 1) -> Array:
            return self.decoder(self.learner(self.encoder(chunk), threads))

        # The chunks do not depend on the threads, so neither does the rounding.
        step = min(CHUNK_ROWS, CHUNK_CELLS // max(features.shape[1], self.encoder.width) + 1)
        if len(features) <= step:
            return outputs(features, threads)
        chunks = np.array_split(features, math.ceil(len(features) / step))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(outputs, chunks)))


def threads_for(features: Array) -> int:
    return usable_cores() if len(features) >= FEWEST_ROWS_FOR_THREADS else 1


@dataclass(frozen=True, eq=False)
class Background:
    """Made-up member features that effects are measured from, each with an order of the columns."""

    rows: Array
    orders: Array


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    spec: BlendSpec
    # In the order of the spec's, which holds their shares.
    members: list[Member]
    threshold: Threshold
    # The fingerprint of the training rows, so that the model is never tested on them.
    trained_on: str
    adjustments: list[Adjustment] = field(default_factory=list)
    # The digest of a ready-made test file whose rows it has learnt from too.
    seen_test_file: str | None = None
    # The columns of a fit from Python in their order, by which an array's are known.
    inputs: list[str] | None = None
    # Models in formats 1 and 2 list the positive class second.
    sorts_classes: bool = True
    # Models in formats 1 and 2 have neither, and only a regression has intervals.
    intervals: Intervals | None = None
    background: Background | None = None
    # The members share these, and see their scores in the place of each text column's tokens.
    texts: dict[str, TextScorer] = field(default_factory=dict)

    def member_features(self, features: Array) -> Array:
        """The features as the members take them, and as `after_texts` does."""
        if not self.texts:
            return features
        slices = self.schema.text_slices()
        scores = {name: one(features[:, slices[name]]) for name, one in self.texts.items()}
        return with_scores(self.schema, features, scores)

    def after_texts(self) -> "Model":
        """The rest of the model, so that predicting many mixes of rows scores each text once."""
        widths = {name: one.width for name, one in self.texts.items()}
        return replace(self, schema=narrowed(self.schema, widths), texts={})

    def outputs(self, features: Array) -> Array:
        """Classes are in the order of the schema's."""
        if not len(features):
            return np.empty((0, len(self.schema.classes)) if self.schema.classes else 0)
        threads, features = threads_for(features), self.member_features(features)
        return self.blended(member(features, threads) for member in self.members)

    def blended(self, member_outputs: Iterable[Array]) -> Array:
        return self.adjusted(self.spec.mean(member_outputs))

    def adjusted(self, outputs: Array) -> Array:
        for adjustment in self.adjustments:
            outputs = adjustment(outputs)
        return outputs

    @property
    def binary_threshold(self) -> float:
        """The one number that decides between two classes. No other task has a use for it."""
        return DEFAULT_THRESHOLD if isinstance(self.threshold, np.ndarray) else self.threshold

    @property
    def own_estimators(self) -> list[OwnEstimator]:
        return [one.learner for one in self.members if isinstance(one.learner, OwnEstimator)]

    def trusting(self, types: Iterable[str]) -> "Model":
        """Let the user's own estimators hold these types. No other model reads them."""
        if not self.own_estimators:
            return self
        named = tuple(types)
        members = [
            replace(one, learner=replace(one.learner, trusted=one.learner.trusted + named))
            if isinstance(one.learner, OwnEstimator)
            else one
            for one in self.members
        ]
        return replace(self, members=members)
