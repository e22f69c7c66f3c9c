"""What fitting shares across families: encoding, absent classes and the target's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, Arrays, prefixed, under
from tuneline.data.dataset import Dataset
from tuneline.families.family import Examples, Family
from tuneline.families.space import Hyperparameters
from tuneline.model.encoding import Encoder, Style

CHUNK_CELLS = 1 << 21


def _decoded(outputs: Array, target: Arrays) -> Array:
    """A family's outputs as numbers in the target's units, or as a column for every class."""
    if "counts" not in target:
        return np.asarray(
            outputs.reshape(-1).astype(np.float64) * target["deviation"] + target["mean"]
        )
    present = target["counts"] > 0
    if present.all():
        return outputs
    # A class that these rows lack is rare, not impossible.
    probabilities = np.full((len(outputs), len(present)), 0.5 / target["counts"].sum())
    probabilities[:, present] = outputs
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Encoded:
    """Some training rows, ready for any family of one style to fit again and again."""

    encoder: Encoder
    examples: Examples
    target: Arrays

    @classmethod
    def of(cls, rows: Dataset, chosen: Array | slice, style: Style) -> "Encoded":
        truth = rows.target[chosen]
        if rows.schema.classes:
            counts = np.bincount(truth, minlength=len(rows.schema.classes))
            target, classes = {"counts": counts}, int(np.count_nonzero(counts))
            truth = (np.cumsum(counts > 0) - 1)[truth]
        else:
            deviation = truth.std() if style.scaled_target else 1.0
            mean = truth.mean() if style.scaled_target else 0.0
            target, classes = {"mean": np.array(mean), "deviation": np.array(deviation or 1.0)}, 0
            truth = (truth - target["mean"]) / target["deviation"]
        encoder, inputs = Encoder.fit(
            style,
            rows.schema.levels,
            rows.features[chosen],
            truth,
            classes,
            rows.row_groups[chosen],
        )
        return cls(encoder, Examples(inputs, truth, classes, encoder.categorical), target)

    def fit(self, family: Family, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        state = family.fit(self.examples, values, seed, threads)
        return (
            prefixed("encoder.", self.encoder.state)
            | prefixed("target.", self.target)
            | prefixed("family.", state)
        )

    def grow(
        self,
        family: Family,
        values: Hyperparameters,
        seed: int,
        features: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        outputs: Iterator[Array] = iter([np.ones((len(features), 1))] * len(steps))
        if self.examples.classes != 1:
            outputs = family.grow(self.examples, values, seed, self.encoder(features), steps)
        return (_decoded(output, self.target) for output in outputs)


class Fitted:
    """Predicts from the state that `Encoded.fit` returned."""

    def __init__(self, family: Family, state: Arrays, threads: int) -> None:
        self._encoder = Encoder(under("encoder.", state))
        self._target = under("target.", state)
        self._predict = family.restore(under("family.", state), threads)

    def __call__(self, features: Array) -> Array:
        chunks = np.array_split(features, min(len(features), features.size // CHUNK_CELLS + 1))
        return np.concatenate(
            [_decoded(self._predict(self._encoder(chunk)), self._target) for chunk in chunks]
        )
