"""The contract that every optimiser in OPTIMISERS keeps."""

import pkgutil

import numpy as np
import pytest

from tuneline.search.optimisers import OPTIMISERS

OPTIONS = [0, 0, 0, 0, 3]
BEST = np.array([0.2, 0.7, 0.45, 0.9])
# Each is 0 at BEST, with the last choice.
FUNCTIONS = {
    "sphere": lambda gap: np.square(gap).sum(),
    "valley": lambda gap: 20 * np.square(gap[1:] - gap[:-1]).sum() + abs(gap[0]),
    "rastrigin": lambda gap: (25 * gap**2 + 1 - np.cos(10 * np.pi * gap)).sum(),
}


def search(method, function, seed, trials, failing=False):
    optimiser = pkgutil.resolve_name(OPTIMISERS[method])(OPTIONS, np.random.default_rng(seed))
    points, losses = [], []
    for _ in range(trials // 4):
        for point in [optimiser.ask() for _ in range(4)]:
            points.append(point)
            loss = function(point[:4] - BEST) + 0.2 * (point[4] < 2 / 3)
            losses.append(np.inf if failing and point[0] > 0.5 else loss)
            optimiser.tell(point, losses[-1])
    return np.array(points), min(losses)


@pytest.mark.parametrize("method", OPTIMISERS)
def test_points_stay_in_the_cube_and_follow_from_the_seed(method):
    first, again, other = (
        search(method, FUNCTIONS["sphere"], seed, 24, True)[0] for seed in (0, 0, 1)
    )
    assert ((first >= 0) & (first <= 1)).all()
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("method", sorted(set(OPTIMISERS) - {"random", "tpe"}))
@pytest.mark.parametrize("function", FUNCTIONS)
def test_ours_beat_random_search_over_many_seeds(method, function):
    ours, random = (
        np.array([search(one, FUNCTIONS[function], seed, 60)[1] for seed in range(60)])
        for one in (method, "random")
    )
    assert (ours < random).mean() > 0.65
    assert ours.mean() < 0.85 * random.mean()
