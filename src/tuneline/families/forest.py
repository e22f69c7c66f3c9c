"""A random forest of scikit-learn's trees, grown one by one so that each size can be scored."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays, prefixed, under
from tuneline.families.family import CLASS_WEIGHT, Examples, Family, Predict, Tunable
from tuneline.families.linear_start import fit_start, start_scores
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import softmax
from tuneline.metrics.probabilities import log_losses
from tuneline.model.encoding import Style

FEWEST_DRAFT_TREES, MOST_DRAFT_TREES, ROWS_FOR_MOST_TREES = 10, 32, 3000
# These two bound a tree's time and size on large tables.
MOST_ROWS_PER_TREE = 60_000
MOST_LEAF_VALUES_PER_TREE = 16_000
FEWEST_ROWS_FOR_THREADS = 500
# Keeps a class that no tree voted for possible.
VOTE_FLOOR = 0.002


def _sharpened(votes: Array, sharpness: float) -> Array:
    return softmax(sharpness * np.log(votes + VOTE_FLOOR / votes.shape[1]))


def _widened(start: Arrays, inputs: Array) -> Array:
    if not start:
        return inputs
    return np.column_stack([inputs, start_scores(start, inputs).astype(np.float32)])


def _started(examples: Examples, values: Hyperparameters) -> tuple[Examples, Arrays]:
    """With a linear model's scores as further columns, one split can cut across many."""
    if not values["linear_start"]:
        return examples, {}
    if "forest" not in examples.memo:
        start = fit_start(examples, balanced=False)
        inputs = _widened(start, examples.inputs)
        examples.memo["forest"] = replace(examples, inputs=inputs, memo={}), start
    started: tuple[Examples, Arrays] = examples.memo["forest"]
    return started


def _tree(examples: Examples, values: Hyperparameters, seed: int, number: int) -> Any:
    import sklearn
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    random, rows = np.random.default_rng([seed, number]), len(examples.target)
    drawn = max(1, round(values["max_samples"] * min(rows, MOST_ROWS_PER_TREE)))
    # Random cut points make trees differ enough without drawing a row twice.
    sample = random.choice(rows, drawn, replace=values["splitter"] == "best", shuffle=False)
    sample, weights = np.unique(sample, return_counts=True)
    if (class_weights := examples.weights(values)) is not None:
        weights = weights * class_weights[sample]
    most_leaves = MOST_LEAF_VALUES_PER_TREE // max(2, examples.classes)
    learner = (DecisionTreeClassifier if examples.classes else DecisionTreeRegressor)(
        splitter=values["splitter"],
        max_features=values["max_features"],
        max_depth=values["max_depth"],
        min_samples_leaf=values["min_samples_leaf"],
        max_leaf_nodes=most_leaves
        if len(sample) > most_leaves * values["min_samples_leaf"]
        else None,
        random_state=np.random.RandomState(random.bit_generator),
    )
    with sklearn.config_context(skip_parameter_validation=True):
        learner.fit(examples.inputs[sample], examples.target[sample], weights, check_input=False)
    node_values = learner.tree_.value[:, 0]
    if examples.classes:
        node_values = np.zeros((len(node_values), examples.classes))
        node_values[:, learner.classes_] = learner.tree_.value[:, 0]
    return learner.tree_, node_values.astype(np.float32)


def _packed(tree: Any, node_values: Array) -> Arrays:
    """Only what predicting needs, which is a fifth of the tree's size."""
    return {
        "size": np.array([tree.node_count]),
        "children": np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
        "feature": tree.feature.astype(np.int32),
        "threshold": tree.threshold.copy(),
        "leaf_values": node_values[tree.children_left < 0],
    }


def _unpacked(state: Arrays, start: int, end: int) -> Any:
    from sklearn.tree._tree import NODE_DTYPE, Tree

    children, feature = state["children"][start:end], state["feature"][start:end]
    splits = np.flatnonzero(children[:, 0] != -1)
    # scikit-learn follows these numbers unchecked.
    onward = (children[splits] > splits[:, None]) & (children[splits] < end - start)
    if (
        end <= start
        or not onward.all()
        or not np.isin(feature[splits], range(state["width"])).all()
    ):
        raise ValueError("a tree points outside itself")
    nodes = np.zeros(end - start, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = children.T
    nodes["feature"], nodes["threshold"] = feature, state["threshold"][start:end]
    tree = Tree(int(state["width"]), np.ones(1, np.intp), 1)
    blank = np.zeros((len(nodes), 1, 1))
    tree.__setstate__({"max_depth": 0, "node_count": len(nodes), "nodes": nodes, "values": blank})
    return tree


def _outputs(mean: Array, sharpness: float) -> Array:
    return _sharpened(mean, sharpness) if mean.shape[1] > 1 else mean


class Forest(Family):
    name = "forest"
    grown = averaged = "n_estimators"
    fewest_steps = 16
    settled = ("n_estimators", "sharpness")
    turns_per_trial = 2
    libraries = ("sklearn.linear_model", "sklearn.tree")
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
            "class_weight": CLASS_WEIGHT,
        }
    )

    def style(self, values: Hyperparameters) -> Style:
        return Style(most_levels=8, squash=True)

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        examples, start = _started(examples, values)
        with ThreadPoolExecutor(threads) as pool:
            trees = list(
                pool.map(
                    lambda number: _packed(*_tree(examples, values, seed, number)),
                    range(values["n_estimators"]),
                )
            )
        return {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]} | {
            "width": np.array(examples.inputs.shape[1]),
            "sharpness": np.array(values["sharpness"]),
            **prefixed("start.", start),
        }

    def restore(self, state: Arrays, threads: int) -> Predict:
        ends = np.cumsum(state["size"])
        starts = ends - state["size"]
        trees = list(map(partial(_unpacked, state), starts, ends))
        leaf_of_node = np.cumsum(state["children"][:, 0] == -1) - 1
        line = under("start.", state)

        def mean(inputs: Array) -> Array:
            total = np.zeros((len(inputs), state["leaf_values"].shape[1]))
            for tree, start in zip(trees, starts, strict=True):
                total += state["leaf_values"].take(leaf_of_node[start + tree.apply(inputs)], axis=0)
            return total / len(trees)

        def predict(inputs: Array) -> Array:
            inputs = _widened(line, inputs)
            if inputs.shape[1] != state["width"]:
                raise ValueError("the trees were grown on other columns")
            shares = min(threads, len(inputs) // FEWEST_ROWS_FOR_THREADS + 1)
            with ThreadPoolExecutor(shares) as pool:
                means = np.concatenate(list(pool.map(mean, np.array_split(inputs, shares))))
            return _outputs(means, float(state["sharpness"]))

        return predict

    def grow(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        examples, start = _started(examples, values)
        inputs = _widened(start, inputs)
        total = np.zeros((len(inputs), max(1, examples.classes)))
        for number in range(steps[-1]):
            tree, node_values = _tree(examples, values, seed, number)
            total += node_values[tree.apply(inputs)]
            if number + 1 in steps:
                yield _outputs(total / (number + 1), values["sharpness"])

    def draft(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        # A tree of many rows costs more, and is less noisy.
        trees = round(MOST_DRAFT_TREES * min(1, (ROWS_FOR_MOST_TREES / rows) ** 0.5))
        trees = min(max(trees, FEWEST_DRAFT_TREES), int(bounds(space["n_estimators"]).high))
        return values | {"n_estimators": trees, "sharpness": 1.0}

    def review(
        self, predictions: list[Array], truths: list[Array], space: Mapping[str, Dimension]
    ) -> tuple[list[Array], Hyperparameters]:
        """Averaging votes leaves a forest unsure of itself, so find the sharpness that fits."""
        if predictions[0].ndim == 1:
            return predictions, {"sharpness": nearest(space["sharpness"], 1.0)}
        # Drafts have sharpness 1, so their floor is already in.
        logs, truth = [np.log(one) for one in predictions], np.concatenate(truths)
        joined = np.concatenate(logs)
        best = min(
            (space["sharpness"].value_at(position) for position in np.linspace(0, 1, 11)),
            key=lambda sharpness: log_losses(truth, softmax(sharpness * joined)).mean(),
        )
        return [softmax(best * one) for one in logs], {"sharpness": best}

    def final(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        share, allowed = steps / MOST_DRAFT_TREES, space["n_estimators"]
        trees = nearest(allowed, max(steps, share * bounds(allowed).high))
        return values | {"n_estimators": trees}
