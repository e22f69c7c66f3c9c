"""Which family tries which point next."""

import pkgutil
import zlib
from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import numpy as np

from tuneline.arrays import Array
from tuneline.families.family import Family
from tuneline.families.space import Dimension, Hyperparameters, Space
from tuneline.search.optimisers import OPTIMISERS
from tuneline.search.optimisers.optimiser import Optimiser
from tuneline.search.racing import Trial

# A family with this share of the blend counts as level with the leader.
USEFUL_SHARE = 0.1
# A family one standard error behind the leader misses this many turns.
TURNS_PER_STANDARD_ERROR = 6
ASKS_BEFORE_RANDOM = 20
DRAWS_BEFORE_GIVING_UP = 2000


class Contender:
    """One family's share of the search: its starts, its optimiser and its best trial."""

    def __init__(
        self,
        family: Family,
        dimensions: Mapping[str, Dimension],
        starts: Sequence[Hyperparameters],
        method: str,
        seed: int,
    ) -> None:
        self.family, self.dimensions = family, dimensions
        self._space = Space(
            {name: one for name, one in dimensions.items() if name not in family.settled}
        )
        random = np.random.default_rng([seed, zlib.crc32(family.name.encode())])
        self.optimiser: Optimiser = pkgutil.resolve_name(OPTIMISERS[method])(
            self._space.options, random
        )
        self._starts = iter([self.nearest(start)[0] for start in starts])
        self._tried: set[str] = set()
        self.best: Trial | None = None
        self.first: Trial | None = None

    @property
    def tries(self) -> int:
        return len(self._tried)

    def nearest(self, values: Hyperparameters) -> tuple[Array, Hyperparameters]:
        point = np.array(self._space.point_of(self.family.defaults | values))
        return point, self._space.values_at(point)

    def propose(self) -> tuple[Array, Hyperparameters] | None:
        """A point that has not been tried, or None once the space is used up."""
        sources = chain(
            repeat(self.optimiser.ask, ASKS_BEFORE_RANDOM),
            repeat(self.optimiser.anywhere, DRAWS_BEFORE_GIVING_UP),
        )
        for point in chain(self._starts, (source() for source in sources)):
            values = self._space.values_at(point)
            if repr(values) not in self._tried:
                self._tried.add(repr(values))
                return point, values
        return None


def most_promising(
    contenders: Sequence[Contender], leader: Trial | None, shares: Mapping[str, float]
) -> Contender:
    """Each family gets a first look. After that, the trials go to those that lead or blend."""

    def behind(contender: Contender) -> float:
        """The leader, in standard errors."""
        if leader is None or shares.get(contender.family.name, 0) >= USEFUL_SHARE:
            return 0.0
        if contender.best is None:
            return np.inf if contender.first and contender.first.heard else 0.0
        gap, noise = contender.best.gap_to(leader)
        if not noise:
            return np.inf if gap else 0.0
        return gap / noise

    def handicap(contender: Contender) -> tuple[int, float]:
        turns = contender.tries * contender.family.turns_per_trial
        return min(contender.tries, 1), turns + TURNS_PER_STANDARD_ERROR * behind(contender)

    return min(contenders, key=handicap)
