"""What fitting shares across families: encoding, absent classes and the target's scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import Dataset
from tuneline.families.family import Examples, Family
from tuneline.families.first_model import residuals_of
from tuneline.families.space import Hyperparameters
from tuneline.metrics.losses import CrossEntropy, Loss, Tweedie
from tuneline.model.decoders import ClassDecoder, Decoder, NumberDecoder
from tuneline.model.encoder import Encoder
from tuneline.model.model import Member
from tuneline.model.transforms import DERIVED
from tuneline.model.transforms.transform import EncodingSpec, FitRows

# A count's deviance is infinite at 0, so no prediction is below this share of the mean.
LEAST_RATE = 1e-3
# On a log scale a wild input gives a wild power, so none goes above this multiple of the largest.
MOST_GROWTH = 3.0
# Derived features are the same for every family.
ANY = EncodingSpec(0)
# What derives them, and the training rows' values.
Derived = tuple[Encoder, Array]


def training_loss(loss: Loss, values: Hyperparameters, target: Array) -> Loss:
    """The objective's loss or, under `log_scale`, its twin for a skewed target."""
    if values.get("log_scale") and target.min() >= 0:
        return loss.on_log_scale() or loss
    return loss


def _numbers(
    truth: Array, weights: Array | None, loss: Loss, is_scaled: bool
) -> tuple[Array, NumberDecoder]:
    floor = 0.0 if truth.min() >= 0 else None
    if loss == Tweedie(1.0):
        floor = LEAST_RATE * (float(np.average(truth, weights=weights)) or 1.0)
    if not is_scaled:
        return truth, NumberDecoder(0.0, 1.0, floor=floor)
    unit = loss.log_unit(truth)
    is_logged = unit is not None or loss.link == "log"
    ceiling = max(MOST_GROWTH * float(truth.max()), floor or 0.0) if is_logged else None
    target = truth if unit is None else np.log1p(truth / unit)
    mean = float(np.average(target, weights=weights))
    deviation = float(np.sqrt(np.average(np.square(target - mean), weights=weights)))
    if loss.link == "log":
        mean, deviation = 0.0, mean
    decoder = NumberDecoder(mean, deviation or 1.0, unit, floor, ceiling)
    return (target - mean) / decoder.deviation, decoder


@dataclass(frozen=True)
class Sample:
    """Some training rows, with the target as families fit it."""

    rows: FitRows
    loss: Loss
    decoder: Decoder

    @classmethod
    def of(cls, rows: Dataset, chosen: Array | slice, loss: Loss, is_scaled: bool) -> "Sample":
        truth, weights = rows.target[chosen], rows_of(rows.weights, chosen)
        if weights is not None:
            weights = weights / weights.mean()
        decoder: Decoder
        if loss.classes:
            counts = np.bincount(truth, minlength=loss.classes)
            target, decoder = (np.cumsum(counts > 0) - 1)[truth], ClassDecoder(counts)
            loss = CrossEntropy(int(np.count_nonzero(counts)))
        else:
            target, decoder = _numbers(truth, weights, loss, is_scaled)
        levels, groups = np.array(rows.schema.levels), rows.row_groups[chosen]
        seen = FitRows(rows.features[chosen], levels, target, loss.classes, groups, weights)
        return cls(seen, loss, decoder)

    def derive(self) -> Derived:
        """Chosen on these rows alone, so that a fold's score is not flattered by the choice."""
        return Encoder.fit(replace(self.rows, residuals=residuals_of(self.rows)), ANY, DERIVED)

    def encoded(self, spec: EncodingSpec, derived: Derived | None = None) -> "Encoded":
        rows, first = self.rows, None
        if derived and derived[0].width:
            first, values = derived
            levels = np.append(rows.levels, [0] * first.width)
            rows = replace(rows, features=np.hstack([rows.features, values]), levels=levels)
        encoder, inputs = Encoder.fit(rows, spec)
        examples = Examples(inputs, rows.target, self.loss, encoder.categorical, rows.weights)
        return Encoded(replace(encoder, derived=first), examples, self.decoder)


@dataclass(frozen=True)
class Encoded:
    """A sample that any family with one encoding can fit again and again."""

    encoder: Encoder
    examples: Examples
    decoder: Decoder

    def fit(self, family: Family, values: Hyperparameters, seed: int, threads: int) -> Member:
        return Member(self.encoder, family.fit(self.examples, values, seed, threads), self.decoder)

    def staged(
        self,
        family: Family,
        values: Hyperparameters,
        seed: int,
        features: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        outputs: Iterator[Array] = iter([np.ones((len(features), 1))] * len(steps))
        if np.ptp(self.examples.target) > 0:
            outputs = family.staged(self.examples, values, seed, self.encoder(features), steps)
        elif not self.examples.classes:
            outputs = iter([np.full(len(features), self.examples.target[0])] * len(steps))
        return map(self.decoder, outputs)
