"""A random forest of scikit-learn's trees, grown one by one so that each size can be scored."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays
from tuneline.families.family import CLASS_WEIGHT, DERIVED, Examples, Family, Tunable
from tuneline.families.linear_start import fit_start
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import softmax
from tuneline.metrics.losses import Quantile
from tuneline.model.learners.forest_trees import ForestTrees, Shares, Votes, rounded_down, widened
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.linear import LinearStart
from tuneline.model.transforms.transform import EncodingSpec

FEWEST_DRAFT_TREES, MOST_DRAFT_TREES, ROWS_FOR_MOST_TREES = 10, 32, 3000
# These two bound a tree's time and size on large tables.
MOST_ROWS_PER_TREE = 60_000
MOST_LEAF_VALUES_PER_TREE = 16_000
QUANTILE_KNOTS = 20


@dataclass(frozen=True)
class _Plan:
    """What every tree of a forest is grown from."""

    inputs: Array
    # What the splits separate: classes, numbers, or for a quantile the place among the knots.
    target: Array
    classes: int
    weights: Array | None
    start: LinearStart | None
    reading: Votes | Shares | None

    @property
    def width(self) -> int:
        return len(self.reading.knots) if isinstance(self.reading, Shares) else self.classes or 1


def _knots(target: Array, quantile: float) -> Array:
    distinct = np.unique(target)
    if len(distinct) <= QUANTILE_KNOTS:
        # A knot just below each value makes the quantile of counts a count.
        return np.union1d(distinct, np.nextafter(distinct[1:], -np.inf))
    nearby = [quantile * 0.2, quantile * 0.5, quantile, 0.5 + quantile / 2, 0.8 + quantile / 5]
    shares = np.append(np.linspace(0, 1, QUANTILE_KNOTS + 1), nearby)
    return np.unique(np.quantile(target, shares, method="inverted_cdf"))


def _plan(examples: Examples, values: Hyperparameters) -> _Plan:
    inputs, target, start = examples.inputs, examples.target, None
    if values["linear_start"]:
        if "forest" not in examples.memo:
            start = fit_start(examples, None)
            examples.memo["forest"] = widened(start, inputs), start
        inputs, start = examples.memo["forest"]
    reading: Votes | Shares | None = Votes(values["sharpness"]) if examples.classes else None
    if isinstance(examples.loss, Quantile):
        reading = Shares(_knots(target, examples.loss.quantile), examples.loss.quantile)
        target = np.searchsorted(reading.knots, target)
    return _Plan(inputs, target, examples.classes, examples.weights(values), start, reading)


def _tree(plan: _Plan, values: Hyperparameters, seed: int, number: int) -> tuple[Any, Array]:
    """A tree, and the values of its nodes."""
    import sklearn
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    random, rows = np.random.default_rng([seed, number]), len(plan.target)
    drawn = max(1, round(values["max_samples"] * min(rows, MOST_ROWS_PER_TREE)))
    # Random cut points make trees differ enough without drawing a row twice.
    sample = random.choice(rows, drawn, replace=values["splitter"] == "best", shuffle=False)
    sample, weights = np.unique(sample, return_counts=True)
    if plan.weights is not None:
        weights = weights * plan.weights[sample]
    most_leaves = MOST_LEAF_VALUES_PER_TREE // max(2, plan.width)
    is_capped = len(sample) > most_leaves * values["min_samples_leaf"]
    learner = (DecisionTreeClassifier if plan.classes else DecisionTreeRegressor)(
        splitter=values["splitter"],
        max_features=values["max_features"],
        max_depth=values["max_depth"],
        min_samples_leaf=values["min_samples_leaf"],
        max_leaf_nodes=most_leaves if is_capped else None,
        random_state=np.random.RandomState(random.bit_generator),
    )
    inputs, target = plan.inputs[sample], plan.target[sample]
    with sklearn.config_context(skip_parameter_validation=True):
        learner.fit(inputs, target, weights, check_input=False)
    tree = learner.tree_
    node_values = tree.value[:, 0]
    if plan.classes:
        node_values = np.zeros((tree.node_count, plan.classes))
        node_values[:, learner.classes_] = tree.value[:, 0]
    elif isinstance(plan.reading, Shares):
        cells = tree.apply(inputs) * plan.width + target
        counts = np.bincount(cells, weights, tree.node_count * plan.width)
        node_values = counts.reshape(-1, plan.width).cumsum(axis=1)
        node_values /= np.maximum(node_values[:, -1:], 1e-300)
    return tree, node_values.astype(np.float32)


def _packed(tree: Any, node_values: Array) -> Arrays:
    """Only what predicting needs, which is a fifth of the tree's size."""
    return {
        "size": np.array([tree.node_count]),
        "children": np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
        "feature": tree.feature.astype(np.int32),
        "threshold": rounded_down(tree.threshold),
        "leaf_values": node_values[tree.children_left < 0],
    }


def _draft_trees(rows: int) -> int:
    """A tree of many rows costs more, and is less noisy."""
    trees = round(MOST_DRAFT_TREES * min(1, math.sqrt(ROWS_FOR_MOST_TREES / rows)))
    return max(trees, FEWEST_DRAFT_TREES)


class Forest(Family):
    name = "forest"
    grown = averaged = "n_estimators"
    fewest_steps = 16
    settled = ("n_estimators", "sharpness")
    turns_per_trial = 3
    packages = ("scikit-learn",)
    libraries = ("scipy.optimize", "sklearn.tree")
    tunables = MappingProxyType(
        {
            "n_estimators": Tunable(
                300, Range(1, 100_000, integer=True), Range(50, 320, integer=True), "trees"
            ),
            "max_features": Tunable(
                0.33, Range(1e-4, 1), Range(0.1, 1.0), "share of the columns that a split sees"
            ),
            "min_samples_leaf": Tunable(
                3, Range(1, 1e7, integer=True), Range(1, 30, True, True), "fewest rows in a leaf"
            ),
            "max_depth": Tunable(
                64, Range(1, 10_000, integer=True), Choice((64,)), "most splits above a leaf"
            ),
            "max_samples": Tunable(
                1.0, Range(1e-3, 1), Range(0.3, 1.0), "share of the rows that a tree draws"
            ),
            "splitter": Tunable(
                "best",
                Choice(("best", "random")),
                Choice(("best", "random")),
                "best, or random for extra trees",
            ),
            "sharpness": Tunable(
                1.0, Range(0.1, 10), Range(0.8, 2.5, True), "above 1, pushes probabilities apart"
            ),
            "linear_start": Tunable(
                False, Choice((False, True)), Choice((False, True)), "also split on a linear model"
            ),
            "derived": DERIVED,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(most_levels=8, squash=True, derived=values["derived"])

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Learner:
        plan = _plan(examples, values)

        def grown(number: int) -> Arrays:
            return _packed(*_tree(plan, values, seed, number))

        with ThreadPoolExecutor(threads) as pool:
            trees = list(pool.map(grown, range(values["n_estimators"])))
        joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
        return ForestTrees(**joined, reading=plan.reading, start=plan.start)

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        plan = _plan(examples, values)
        inputs, total = widened(plan.start, inputs), np.zeros((len(inputs), plan.width))
        for number in range(steps[-1]):
            tree, node_values = _tree(plan, values, seed, number)
            total += node_values[tree.apply(inputs)]
            if number + 1 in steps:
                mean = total / (number + 1)
                yield plan.reading(mean) if plan.reading else mean

    def search_params(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        trees = min(_draft_trees(rows), int(bounds(space["n_estimators"]).high))
        return values | {"n_estimators": trees, "sharpness": 1.0}

    def quick_params(self, values: Hyperparameters, rows: int) -> Hyperparameters:
        return values | {"n_estimators": min(values["n_estimators"], _draft_trees(rows))}

    def tune_after_fit(
        self, predictions: Array, loss: Callable[[Array], float], space: Mapping[str, Dimension]
    ) -> tuple[Array, Hyperparameters]:
        """Averaging votes leaves a forest unsure of itself, so find the sharpness that fits."""
        if predictions.ndim == 1:
            return predictions, {"sharpness": nearest(space["sharpness"], 1.0)}
        # Drafts have sharpness 1, so their floor is already in.
        logs = np.log(predictions)
        best = min(
            (space["sharpness"].value_at(position) for position in np.linspace(0, 1, 11)),
            key=lambda sharpness: loss(softmax(sharpness * logs)),
        )
        return softmax(best * logs), {"sharpness": best}

    def final_params(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        share, allowed = steps / MOST_DRAFT_TREES, space["n_estimators"]
        trees = nearest(allowed, max(steps, share * bounds(allowed).high))
        return values | {"n_estimators": trees}
