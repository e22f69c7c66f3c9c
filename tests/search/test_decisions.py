"""Each decision of the search, on a case whose answer is known."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import made_up, prepared

from tuneline.execution.stopping import Curve, at_best_step, stop_early
from tuneline.families import FAMILIES
from tuneline.metrics.objective import Regression, Terms
from tuneline.metrics.table import METRICS
from tuneline.search.blending import voted
from tuneline.search.optimisers.annealing import STEPS_BEFORE_RESTART, Annealing
from tuneline.search.optimisers.genetic import POPULATION, Genetic
from tuneline.search.proposals import most_promising
from tuneline.search.racing import Judge, Standing, Trial
from tuneline.search.repeats import remembering_share
from tuneline.search.running_blend import RunningBlend
from tuneline.search.search import Search

# Replicates whose jackknife standard error is 1.
NOISE = np.array([1, -1] * 4) / math.sqrt(7)


def trial(family, loss, noise=0):
    standing = Standing(loss, loss + noise * NOISE, 1, {}, None)
    return Trial(1, FAMILIES[family], np.zeros(0), {}, [], standings=[standing])


@pytest.mark.parametrize(
    ("family", "behind", "is_dropped"),
    [
        ("linear", -5, False),
        ("linear", 0.4, False),
        ("linear", 0.6, True),
        ("mlp", 1.9, False),
        ("mlp", 2.1, True),
    ],
)
def test_racing_drops_a_trial_that_is_clearly_behind(family, behind, is_dropped):
    own, rival = trial(family, 10 + behind, noise=1), trial("linear", 10)
    assert own.gap_to(rival) == pytest.approx((behind, 1))
    assert Judge.is_beaten(own, rival) == is_dropped


def grown(losses, fewest=1):
    steps = list(range(1, len(losses) + 1))
    return stop_early((np.array([one]) for one in losses), steps, lambda one: one[0], fewest)


def test_growth_stops_two_steps_after_the_last_real_gain():
    assert grown([9, 5, 3, 4, 3, 1]).steps.tolist() == [1, 2, 3, 4, 5]
    assert grown([9, 5, 3, 2.9999, 2.9998, 1]).steps[-1] == 5
    assert grown([9, 5, 6, 4, 5, 3]).steps[-1] == 6
    assert grown([1, 2, 3, 4, 5, 6], fewest=5).steps[-1] == 5


def curve(losses, fold):
    steps = 10 * np.arange(1, len(losses) + 1)
    return Curve(steps, np.array(losses, float), (steps + fold)[:, None])


def test_the_step_with_the_least_mean_loss_is_chosen():
    step, predictions = at_best_step([curve([9, 2, 3, 8], 1), curve([9, 7, 4, 3], 2)])
    assert (step, np.ravel(predictions).tolist()) == (30, [31, 32])


def test_a_fold_that_stopped_counts_as_still_getting_worse():
    assert at_best_step([curve([1, 2], 1), curve([9, 7, 6.5, 6], 2)])[0] == 20


def test_the_next_trial_goes_to_the_family_near_the_leader():
    def contender(behind, tries):
        best = trial("boosting", 10 + behind, noise=1)
        return SimpleNamespace(family=best.family, best=best, tries=tries)

    leader, near, far, new = (
        trial("boosting", 10),
        contender(0, 5),
        contender(3, 4),
        contender(9, 0),
    )
    assert most_promising([far, near], leader, {}) is near
    assert most_promising([far, near, new], leader, {}) is new
    assert most_promising([far, near], leader, {"boosting": 0.3}) is far


TRUTH = np.zeros(400)
ERRORS = np.linalg.qr(np.random.default_rng(0).normal(size=(400, 3)))[0].T * 20
SQUARED = Regression.of(METRICS["rmse"], Terms())


def erring(errors, family="linear"):
    """A finished trial. The rows of ERRORS are at right angles, each with a mean square of 1."""
    out_of_fold = SQUARED.out_of_fold(TRUTH, errors, None, np.zeros(400, int))
    standing = Standing(float(np.sqrt(np.mean(errors**2))), NOISE, 1, {}, out_of_fold)
    return Trial(1, FAMILIES[family], np.zeros(0), {}, [], standings=[standing])


def test_votes_weigh_independent_errors_by_their_inverse_variance():
    winner, other, twin = erring(ERRORS[0]), erring(ERRORS[1] * 3**0.5), erring(ERRORS[0] * 1.1)
    assert voted(SQUARED, winner, [twin, other], 2) == {winner: 0.75, other: 0.25}
    assert voted(SQUARED, winner, [twin], 4) == {winner: 1}
    # Three votes suit this one better than the four that are cast.
    closer = erring(ERRORS[1] * 2**0.5)
    assert voted(SQUARED, winner, [closer], 2) == {winner: 2 / 3, closer: 1 / 3}
    assert len(voted(SQUARED, winner, [other, erring(ERRORS[2])], 2)) == 2


def test_a_trial_is_worth_what_it_adds_to_the_blend():
    blend = RunningBlend(SQUARED.loss).joined_by(erring(ERRORS[0]))
    twin, other = erring(ERRORS[0] * 1.1), erring(ERRORS[1] * 2, "mlp")
    assert blend.loss_with(twin) == pytest.approx(1.025**2)
    assert blend.loss_with(other) == pytest.approx(0.75**2 + 0.5**2)
    assert blend.joined_by(twin) is blend
    assert blend.joined_by(other).family_shares == pytest.approx({"linear": 0.8, "mlp": 0.2})
    assert blend.joined_by(other).loss == pytest.approx(0.8)
    assert (blend.is_helped_by(twin), blend.is_helped_by(other)) == (False, True)


@pytest.fixture
def search(tmp_path):
    """One with no fits, whose optimiser keeps the losses that it is told."""
    told = []
    optimiser = SimpleNamespace(told=told, tell=lambda point, loss: told.append(loss))
    linear = SimpleNamespace(family=FAMILIES["linear"], best=None, first=None, optimiser=optimiser)
    workers = SimpleNamespace(rows=prepared(tmp_path, made_up("regression")).training)
    return Search(workers, [linear], SQUARED, seed=0, for_blend=True)


def heard(search, errors):
    finished = erring(errors)
    finished.state, search._blend_before[finished] = "complete", search._blend
    search.trials.append(finished)
    search._hear(finished)
    return finished


def test_the_lowest_loss_leads_and_the_optimiser_hears_the_blends(search):
    first, worse = heard(search, ERRORS[0]), heard(search, ERRORS[1] * 2)
    assert search.leader is first is not worse
    assert search.contenders["linear"].optimiser.told == pytest.approx([1, 0.75**2 + 0.5**2])
    assert heard(search, ERRORS[2] / 2) is search.leader


def test_a_trial_that_trails_goes_on_only_if_it_helps_the_blend(search):
    rival = heard(search, ERRORS[0])
    for errors, state in [(ERRORS[0] * 2, "dropped"), (ERRORS[1] * 2, "running")]:
        trailing = erring(errors)
        trailing.rivals, search._blend_before[trailing] = [rival], search._blend
        search._may_go_on(trailing)
        assert trailing.state == state


def test_remembering_takes_no_share_that_harms_new_rows():
    def share(forest, of_copies):
        return remembering_share(lambda one: np.mean(one**2), ERRORS[0], forest, of_copies)

    # At a share of s, the loss on new rows is (1 - s)² + (2s)², which is 1 again at 0.4.
    assert share(2 * ERRORS[1], TRUTH) == 0.4
    assert share(1.5 * ERRORS[0], TRUTH) == 0
    assert share(ERRORS[0], 2 * ERRORS[0]) == 0


def test_the_population_keeps_the_best_and_tournaments_favour_them():
    genetic = Genetic([0], np.random.default_rng(0))
    for loss in np.random.default_rng(1).permutation(20):
        genetic.tell(np.array([loss / 20]), loss)
    assert [loss for loss, _ in genetic.population] == list(range(POPULATION))
    wins = np.bincount([genetic.select(list(range(6))) for _ in range(3000)], minlength=6) / 3000
    # The least of three draws.
    assert wins == pytest.approx(-np.diff((np.arange(6, -1, -1) / 6) ** 3), abs=0.025)


def test_annealing_accepts_by_metropolis_rule():
    annealing = Annealing([0], np.random.default_rng(0))
    annealing.changes = [1.0] * 20
    hot = annealing.temperature

    def share_accepted(worsening):
        accepted = 0
        for _ in range(2000):
            annealing.changes = [1.0] * 20
            accepted += annealing.accept(worsening)
        return accepted / 2000

    assert share_accepted(-1) == 1
    assert share_accepted(hot) == pytest.approx(math.exp(-1), abs=0.03)
    annealing.steps = 30
    assert share_accepted(hot) < 0.1


def test_annealing_returns_to_its_best_after_idle_steps(monkeypatch):
    annealing = Annealing([0], np.random.default_rng(0))
    monkeypatch.setattr(annealing, "accept", lambda worsening: True)
    annealing.tell(np.array([0.1]), 1.0)
    visited = []
    for _ in range(STEPS_BEFORE_RESTART):
        annealing.tell(np.array([0.9]), 2.0)
        visited.append(annealing.current[0])
    assert visited == [2.0] * (STEPS_BEFORE_RESTART - 1) + [1.0]
