"""Simulated annealing."""

import math
from collections.abc import Sequence

import numpy as np

from tuneline.arrays import Array
from tuneline.search.optimisers.optimiser import Optimiser

# Temperatures are in units of the usual change in loss, so they suit any metric.
FIRST_TEMPERATURE = 0.3
COOLING = 0.95
FIRST_RADIUS, LAST_RADIUS = 0.35, 0.05
SHRINKING = 0.975
AXES_MOVED = 0.4
STEPS_BEFORE_RESTART = 8


class Annealing(Optimiser):
    def __init__(self, options: Sequence[int], random: np.random.Generator) -> None:
        super().__init__(options, random)
        self.current = self.best = (math.inf, self.anywhere())
        self.changes: list[float] = []
        self.steps = self.steps_since_best = 0

    def ask(self) -> Array:
        return self.neighbour(self.current[1]) if self.best[0] < math.inf else self.anywhere()

    def tell(self, point: Array, loss: float) -> None:
        self.steps += 1
        self.steps_since_best += 1
        if loss < math.inf and self.accept(loss - self.current[0]):
            self.current = loss, point
        if loss < self.best[0]:
            self.best, self.steps_since_best = (loss, point), 0
        if self.steps_since_best >= STEPS_BEFORE_RESTART:
            self.current, self.steps_since_best = self.best, 0

    def neighbour(self, point: Array) -> Array:
        radius = LAST_RADIUS + (FIRST_RADIUS - LAST_RADIUS) * SHRINKING**self.steps
        return self.moved(point, self.some_axes(AXES_MOVED), radius)

    @property
    def temperature(self) -> float:
        return FIRST_TEMPERATURE * COOLING**self.steps * float(np.median(self.changes[-20:]))

    def accept(self, worsening: float) -> bool:
        """Metropolis: always a better point, and a worse one with chance exp(-worsening / T)."""
        if math.isfinite(worsening):
            self.changes.append(abs(worsening))
        return worsening <= 0 or worsening < self.temperature * self.random.exponential()
