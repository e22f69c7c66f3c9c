"""The interface of an optimiser, and the simplest one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from tuneline.arrays import Array


class Optimiser(ABC):
    """Proposes points in the unit cube and hears their losses.

    `options` gives each axis's number of unordered choices, or 0 for a range. It may be asked
    several times before it is told, and told of points that it never proposed. It is not told the
    budget, so a longer search begins with the shorter one.
    """

    def __init__(self, options: Sequence[int], random: np.random.Generator) -> None:
        self.options = np.array(options, np.intp)
        self.random = random

    @abstractmethod
    def ask(self) -> Array: ...

    @abstractmethod
    def tell(self, point: Array, loss: float) -> None:
        """Lower is better. A failed trial's loss is infinite."""

    def anywhere(self) -> Array:
        return self.random.random(len(self.options))

    def moved(self, point: Array, axes: Array, distance: float) -> Array:
        """Take a normal step along the ranges among `axes`, and redraw the choices."""
        stepped = point + distance * self.random.standard_normal(len(point))
        # Clipping, unlike reflecting, lets a search rest on a bound, where optima often lie.
        return np.where(axes, np.where(self.options, self.anywhere(), stepped.clip(0, 1)), point)

    def some_axes(self, share: float) -> Array:
        """Each axis with this chance, and always at least one."""
        draws = self.anywhere()
        return np.asarray((draws < share) | (draws == draws.min(initial=1)))


class RandomSearch(Optimiser):
    def ask(self) -> Array:
        return self.anywhere()

    def tell(self, point: Array, loss: float) -> None:
        pass
