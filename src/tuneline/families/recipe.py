"""A model is a blend: the weighted mean of one or more members' predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays, prefixed, under
from tuneline.families.family import Family, Predict
from tuneline.families.fitting import Fitted
from tuneline.families.space import Hyperparameters

Families = Mapping[str, Family]


@dataclass(frozen=True)
class Member:
    family: str
    values: Hyperparameters
    share: float = 1.0


@dataclass(frozen=True)
class Recipe:
    members: Sequence[Member]
    seed: int

    @classmethod
    def of(
        cls, family: str, values: Hyperparameters, others: Sequence[Member], seed: int
    ) -> "Recipe":
        """The main model takes the share that the others leave."""
        share = 1.0 - sum(other.share for other in others)
        return cls([Member(family, values, share), *others], seed)

    @property
    def main(self) -> Member:
        return self.members[0]

    @property
    def blend(self) -> list[dict[str, Any]]:
        """The other members, as params.yaml and the metrics list them."""
        return [
            {"model": one.family, "share": one.share, "hyperparameters": one.values}
            for one in self.members[1:]
        ]

    def mean(self, predictions: Iterable[Array]) -> Array:
        pairs = zip(self.members, predictions, strict=True)
        return np.asarray(sum(member.share * one for member, one in pairs))


def joined(states: Iterable[Arrays]) -> Arrays:
    """The members' states as one."""
    parts = (prefixed(f"{place}.", state) for place, state in enumerate(states))
    # skops stores an array that two members share once, and the bytes must not depend on that.
    return {name: one.view() for part in parts for name, one in part.items()}


def restored(recipe: Recipe, families: Families, state: Arrays, threads: int) -> Predict:
    """Prepared features in, and numbers or class probabilities out."""
    fitted = [
        Fitted(families[member.family], under(f"{place}.", state), threads)
        for place, member in enumerate(recipe.members)
    ]
    return lambda features: recipe.mean(one(features) for one in fitted)
