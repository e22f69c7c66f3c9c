"""What a model is made from: a blend of one or more families' hyperparameters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuneline.arrays import Array


@dataclass(frozen=True)
class MemberSpec:
    family: str
    values: dict[str, Any]
    share: float = 1.0


@dataclass(frozen=True)
class BlendSpec:
    members: list[MemberSpec]
    seed: int

    @classmethod
    def of(
        cls, family: str, values: dict[str, Any], others: Sequence[MemberSpec], seed: int
    ) -> "BlendSpec":
        """The main model takes the share that the others leave."""
        share = 1.0 - sum(other.share for other in others)
        return cls([MemberSpec(family, values, share), *others], seed)

    @property
    def main(self) -> MemberSpec:
        return self.members[0]

    @property
    def blend(self) -> list[dict[str, Any]]:
        """The other members, as params.yaml and the metrics list them."""
        return [
            {"model": one.family, "share": one.share, "hyperparameters": one.values}
            for one in self.members[1:]
        ]

    def __str__(self) -> str:
        """Such as `boosting`, or `boosting 75% + mlp 25%`."""
        if len(self.members) == 1:
            return self.main.family
        return " + ".join(f"{member.family} {member.share:.0%}" for member in self.members)

    def mean(self, outputs: Iterable[Array]) -> Array:
        pairs = zip(self.members, outputs, strict=True)
        return np.asarray(sum(member.share * one for member, one in pairs))
