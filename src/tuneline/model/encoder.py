"""The transforms of one fit, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.model.transforms import TRANSFORMS
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Learnt, Transform

# Few enough to stay in the processor's cache.
CELLS_AT_ONCE = 1 << 19


def _joined(parts: Sequence[Learnt], width: int, features: Array) -> Array:
    """A piece at a time, since the steps between take several times the result's memory."""
    joined = np.empty((len(features), width), np.float32)
    if not parts:
        return joined
    step = CELLS_AT_ONCE // width + 1
    for start in range(0, len(features), step):
        rows = slice(start, start + step)
        blocks = [one(features[rows]) if known is None else known[rows] for one, known in parts]
        np.concatenate(blocks, axis=1, out=joined[rows])
    return joined


@dataclass(frozen=True, eq=False)
class Encoder:
    transforms: list[Transform]
    widths: list[int]
    # Its outputs are appended to the features first.
    derived: "Encoder | None" = None

    @classmethod
    def of(cls, transforms: Sequence[Transform], features: int) -> "Encoder":
        blank = np.full((1, features), np.nan, np.float32)
        return cls(list(transforms), [one(blank).shape[1] for one in transforms])

    @classmethod
    def fit(
        cls, rows: FitRows, spec: EncodingSpec, kinds: Sequence[type[Transform]] = TRANSFORMS
    ) -> tuple["Encoder", Array]:
        """The encoder, and the training rows as a learner may see them."""
        parts = [part for kind in kinds for part in kind.fit(rows, spec)]
        parts = [part for part in parts if len(part[0].sources)]
        encoder = cls.of([transform for transform, _ in parts], len(rows.levels))
        return encoder, _joined(parts, encoder.width, rows.features)

    @property
    def width(self) -> int:
        return sum(self.widths)

    @property
    def categorical(self) -> list[int]:
        """Which outputs hold category codes."""
        codes = np.repeat([one.gives_codes for one in self.transforms], self.widths)
        return [int(one) for one in np.flatnonzero(codes)]

    def __call__(self, features: Array) -> Array:
        if self.derived:
            features = np.concatenate([features, self.derived(features)], axis=1)
        return _joined([(one, None) for one in self.transforms], self.width, features)
