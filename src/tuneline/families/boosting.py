"""Gradient-boosted trees, by LightGBM."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from tuneline.arrays import Array, from_bytes
from tuneline.families.family import CLASS_WEIGHT, DERIVED, LOG_SCALE, Examples, Family, Tunable
from tuneline.families.linear_start import fit_start
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.information import linked
from tuneline.model.learners.boosted_trees import END, BoostedTrees
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.lightgbm_import import load_lightgbm
from tuneline.model.learners.linear import LinearStart
from tuneline.model.transforms.transform import EncodingSpec

ROUNDS, RATES = Range(20, 3000, True, True), Range(0.02, 0.06, True)
# On a large table, small steps cost minutes and gain little, so it takes fewer and larger ones.
WORK_PER_SHORTENING, MOST_SHORTENING = 1_200_000, 4
# So it does with many classes, since a round has a tree for each.
CLASSES_PER_SHORTENING = 6
# A draft learns this many times faster, in as many times fewer rounds.
HASTE = 4
FASTEST_DRAFT = 0.25
# The final model sees more rows than a fold does, and can use a few more rounds.
EXTRA_ROUNDS = 1.15
FEWEST_ROWS_FOR_THREADS = 20_000
# Every split scans every bin, which on a wide table costs more than its rows do.
BINS_IN_ALL_COLUMNS, FEWEST_BINS, MOST_BINS = 32_000, 32, 255
LIGHTGBMS = (
    "learning_rate",
    "num_leaves",
    "min_child_samples",
    "colsample_bytree",
    "subsample",
    "reg_lambda",
    "extra_trees",
)
FIXED = {
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    # Enough to place 255 bins. Its own 200,000 rows take three times the memory of their cells.
    "bin_construct_sample_cnt": 50_000,
    "min_data_per_group": 20,
    "cat_l2": 5,
    "max_cat_to_onehot": 8,
    "metric": "none",
    "subsample_freq": 1,
}


class Boosting(Family):
    name = "boosting"
    grown = "n_estimators"
    fewest_steps = 20
    packages = ("lightgbm",)
    tunables = MappingProxyType(
        {
            "n_estimators": Tunable(300, Range(1, 100_000, integer=True), ROUNDS, "rounds"),
            "learning_rate": Tunable(
                0.03,
                Range(1e-9, 10),
                RATES,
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
            "log_scale": LOG_SCALE,
            "derived": DERIVED,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(most_levels=32, native=True, derived=values["derived"])

    def load_libraries(self) -> None:
        super().load_libraries()
        load_lightgbm()

    def _booster(
        self, examples: Examples, values: Hyperparameters, seed: int, threads: int
    ) -> tuple[Any, LinearStart | None]:
        """An empty booster, and the linear model that it starts from, if any."""
        lightgbm = load_lightgbm()
        bins = min(MOST_BINS, max(FEWEST_BINS, BINS_IN_ALL_COLUMNS // examples.inputs.shape[1]))
        settings = FIXED | examples.loss.lightgbm | {"num_threads": threads, "max_bin": bins}
        key = self.name, values["class_weight"], values["linear_start"]
        if key not in examples.memo:
            start = fit_start(examples, values["class_weight"]) if values["linear_start"] else None
            rows = lightgbm.Dataset(
                examples.inputs,
                examples.target,
                weight=examples.weights(values),
                init_score=start.raw(examples.inputs).ravel(order="F") if start else None,
                categorical_feature=examples.categorical,
                params=settings | {"data_random_seed": 0},
            )
            examples.memo[key] = rows.construct(), start
        rows, start = examples.memo[key]
        own = {name: values[name] for name in LIGHTGBMS}
        return lightgbm.Booster(settings | own | {"seed": seed}, rows), start

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Learner:
        threads = threads if len(examples.target) >= FEWEST_ROWS_FOR_THREADS else 1
        booster, start = self._booster(examples, values, seed, threads)
        for _ in range(values["n_estimators"]):
            booster.update()
        # What follows the trees lists the thread count, which must not change the bytes.
        trees, end, _ = booster.model_to_string().partition(END)
        return BoostedTrees(from_bytes((trees + end).encode()), examples.loss.link, start)

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        booster, start = self._booster(examples, values, seed, 1)
        raw = start.raw(inputs) if start else np.zeros((len(inputs), examples.loss.width))
        done = scored = 0
        for rounds in steps:
            for _ in range(rounds - done):
                booster.update()
            # A round that finds no split adds no trees.
            done, grown = rounds, booster.current_iteration()
            if grown > scored:
                added = booster.predict(
                    inputs, scored, grown - scored, raw_score=True, num_threads=1
                )
                raw = raw + added.reshape(raw.shape)
            scored = grown
            yield linked(examples.loss.link, raw)

    def ranges_for(self, cells: int, outputs: int) -> dict[str, Dimension]:
        times = max(cells * outputs // WORK_PER_SHORTENING, outputs // CLASSES_PER_SHORTENING)
        if (times := min(MOST_SHORTENING, times)) < 2:
            return {}
        return {
            "learning_rate": replace(RATES, low=RATES.low * times, high=RATES.high * times),
            "n_estimators": replace(ROUNDS, high=ROUNDS.high // times),
        }

    def _haste(self, rate: float) -> float:
        return max(1.0, min(HASTE, FASTEST_DRAFT / rate))

    def search_params(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        most = bounds(space["n_estimators"]).high
        return self.quick_params(values | {"n_estimators": most}, rows)

    def quick_params(self, values: Hyperparameters, rows: int) -> Hyperparameters:
        haste = self._haste(values["learning_rate"])
        rounds = max(1, round(values["n_estimators"] / haste / EXTRA_ROUNDS))
        return values | {"learning_rate": values["learning_rate"] * haste, "n_estimators": rounds}

    def final_params(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        rounds = steps * self._haste(values["learning_rate"]) * EXTRA_ROUNDS
        return values | {"n_estimators": nearest(space["n_estimators"], rounds)}
