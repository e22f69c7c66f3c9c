"""Gradient-boosted trees, by LightGBM."""

import math
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays, from_bytes, prefixed, under
from tuneline.families.family import CLASS_WEIGHT, Examples, Family, Predict, Tunable
from tuneline.families.linear_start import fit_start, start_scores
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import class_probabilities
from tuneline.model.encoding import Style

# A draft learns this many times faster, in as many times fewer rounds.
HASTE = 4
FASTEST_DRAFT = 0.25
# The final model sees more rows than a fold does, and can use a few more rounds.
EXTRA_ROUNDS = 1.15
FEWEST_ROWS_FOR_THREADS = 20_000
# Every split scans every bin, which on a wide table costs more than its rows do.
BINS_IN_ALL_COLUMNS, FEWEST_BINS, MOST_BINS = 32_000, 32, 255
NOT_LIGHTGBMS = ("n_estimators", "class_weight", "linear_start")
FIXED = {
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "min_data_per_group": 20,
    "cat_l2": 5,
    "max_cat_to_onehot": 8,
    "metric": "none",
    "subsample_freq": 1,
}


def _outputs(raw: Array, is_classifier: bool) -> Array:
    return class_probabilities(raw) if is_classifier else raw


class Boosting(Family):
    name = "boosting"
    grown = "n_estimators"
    fewest_steps = 20
    packages = ("lightgbm", "scikit-learn")
    libraries = ("lightgbm", "sklearn.linear_model")
    tunables = MappingProxyType(
        {
            "n_estimators": Tunable(
                300, Range(1, 100_000, integer=True), Range(20, 3000, True, True), "rounds"
            ),
            "learning_rate": Tunable(
                0.03,
                Range(1e-9, 10),
                Range(0.02, 0.06, True),
                "the share of each tree that is kept",
            ),
            "num_leaves": Tunable(
                16, Range(2, 100_000, integer=True), Range(3, 96, True, True), "leaves in a tree"
            ),
            "min_child_samples": Tunable(
                20, Range(1, 1e7, integer=True), Range(2, 80, True, True), "fewest rows in a leaf"
            ),
            "colsample_bytree": Tunable(
                0.6, Range(1e-3, 1), Range(0.15, 1.0), "share of the columns that a tree sees"
            ),
            "subsample": Tunable(
                0.8, Range(0.01, 1), Range(0.5, 1.0), "share of the rows that a tree sees"
            ),
            "reg_lambda": Tunable(
                1.0, Range(0, 1e9), Range(0.01, 30.0, True), "L2 penalty on leaf values"
            ),
            "extra_trees": Tunable(
                False, Choice((False, True)), Choice((False, True)), "random cut points: smoother"
            ),
            "linear_start": Tunable(
                False, Choice((False, True)), Choice((False, True)), "trees correct a linear model"
            ),
            "class_weight": CLASS_WEIGHT,
        }
    )

    def style(self, values: Hyperparameters) -> Style:
        return Style(most_levels=32, native=True)

    def _booster(
        self, examples: Examples, values: Hyperparameters, seed: int, threads: int
    ) -> tuple[Any, Arrays]:
        """An empty booster, and the linear model that it starts from, if any."""
        import lightgbm

        bins = min(MOST_BINS, max(FEWEST_BINS, BINS_IN_ALL_COLUMNS // examples.inputs.shape[1]))
        settings = FIXED | {"num_threads": threads, "objective": "regression", "max_bin": bins}
        if examples.classes:
            # Without a cap, a leaf that holds a rare class takes a wild step.
            settings |= {"objective": "binary", "max_delta_step": 5}
        if examples.classes > 2:
            settings |= {"objective": "multiclass", "num_class": examples.classes}
        key = self.name, values["class_weight"], values["linear_start"]
        if key not in examples.memo:
            balanced = values["class_weight"] is not None
            start = fit_start(examples, balanced) if values["linear_start"] else {}
            rows = lightgbm.Dataset(
                examples.inputs,
                examples.target,
                weight=examples.weights(values),
                init_score=start_scores(start, examples.inputs) if start else None,
                categorical_feature=examples.categorical,
                params=settings | {"data_random_seed": 0},
            )
            examples.memo[key] = rows.construct(), start
        rows, start = examples.memo[key]
        own = {name: one for name, one in values.items() if name not in NOT_LIGHTGBMS}
        return lightgbm.Booster(settings | own | {"seed": seed}, rows), start

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        threads = threads if len(examples.target) >= FEWEST_ROWS_FOR_THREADS else 1
        booster, start = self._booster(examples, values, seed, threads)
        for _ in range(values["n_estimators"]):
            booster.update()
        # What follows the trees lists the thread count, which must not change the bytes.
        trees, end, _ = booster.model_to_string().partition("end of trees\n")
        return {"trees": from_bytes((trees + end).encode())} | prefixed("start.", start)

    def restore(self, state: Arrays, threads: int) -> Predict:
        import lightgbm

        text = state["trees"].tobytes().decode()
        booster = lightgbm.Booster(model_str=text)
        is_classifier = "\nobjective=regression" not in text
        start = under("start.", state)

        def predict(inputs: Array) -> Array:
            raw = np.asarray(booster.predict(inputs, raw_score=True, num_threads=threads))
            return _outputs(raw + start_scores(start, inputs) if start else raw, is_classifier)

        return predict

    def grow(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        booster, start = self._booster(examples, values, seed, 1)
        raw: Any = start_scores(start, inputs) if start else 0.0
        done = scored = 0
        for rounds in steps:
            for _ in range(rounds - done):
                booster.update()
            # A round that finds no split adds no trees.
            done, grown = rounds, booster.current_iteration()
            if grown > scored:
                raw = raw + booster.predict(
                    inputs, scored, grown - scored, raw_score=True, num_threads=1
                )
            scored = grown
            yield _outputs(raw, examples.classes > 0)

    def _haste(self, rate: float) -> float:
        return max(1.0, min(HASTE, FASTEST_DRAFT / rate))

    def draft(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        haste = self._haste(values["learning_rate"])
        most = math.ceil(bounds(space["n_estimators"]).high / haste / EXTRA_ROUNDS)
        return values | {"learning_rate": values["learning_rate"] * haste, "n_estimators": most}

    def final(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        rounds = steps * self._haste(values["learning_rate"]) * EXTRA_ROUNDS
        return values | {"n_estimators": nearest(space["n_estimators"], rounds)}
