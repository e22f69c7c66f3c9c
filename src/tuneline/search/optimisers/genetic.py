"""A steady-state genetic algorithm for small budgets."""

from collections.abc import Sequence

import numpy as np

from tuneline.arrays import Array
from tuneline.search.optimisers.optimiser import Optimiser

POPULATION = 6
FOUNDERS = 3
TOURNAMENT = 3
MUTATION_RATE = 0.35
# How far past its parents a child may land, as a share of the gap between them.
OVERSHOOT = 0.25
FIRST_STEP, LAST_STEP = 0.25, 0.04
BIRTHS_TO_HALVE_STEP = 30


class Genetic(Optimiser):
    def __init__(self, options: Sequence[int], random: np.random.Generator) -> None:
        super().__init__(options, random)
        self.population: list[tuple[float, Array]] = []
        self.births = 0

    def ask(self) -> Array:
        if len(self.population) < FOUNDERS:
            return self.anywhere()
        mother = self.select(list(range(len(self.population))))
        father = self.select([rank for rank in range(len(self.population)) if rank != mother])
        return self.mutate(self.crossover(self.population[mother][1], self.population[father][1]))

    def tell(self, point: Array, loss: float) -> None:
        """Elitism: a child enters only by beating the worst, so the best are never lost."""
        self.births += 1
        self.population.append((loss, point))
        self.population = sorted(self.population, key=lambda member: member[0])[:POPULATION]

    def select(self, ranks: list[int]) -> int:
        """A tournament: the best of a few members drawn at random."""
        return int(self.random.choice(ranks, TOURNAMENT).min())

    def crossover(self, mother: Array, father: Array) -> Array:
        """Ranges blend the parents, and each choice comes from one of them."""
        share = self.random.uniform(-OVERSHOOT, 1 + OVERSHOOT, len(mother))
        share = np.where(self.options, share > 0.5, share)
        return np.asarray(mother + share * (father - mother)).clip(0, 1)

    def mutate(self, child: Array) -> Array:
        step = LAST_STEP + (FIRST_STEP - LAST_STEP) * 0.5 ** (self.births / BIRTHS_TO_HALVE_STEP)
        return self.moved(child, self.some_axes(MUTATION_RATE), step)
