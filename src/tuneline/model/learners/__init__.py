"""The fitted learners. These only predict, and `families` fits them."""

from tuneline.model.learners.boosted_trees import BoostedTrees
from tuneline.model.learners.forest_trees import ForestTrees
from tuneline.model.learners.kernel_machine import KernelMachine
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.linear import LinearModel
from tuneline.model.learners.networks import Networks
from tuneline.model.learners.own_estimator import OwnEstimator

LEARNERS: list[type[Learner]] = [
    BoostedTrees,
    ForestTrees,
    LinearModel,
    Networks,
    KernelMachine,
    OwnEstimator,
]
