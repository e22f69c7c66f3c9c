"""Cross-validating the small forest on a sample, and judging how far its score falls."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.forest import forest_predictions
from tuneline.hashing import scramble

SAMPLE_ROWS = 2400
FOLDS = 4
MOST_FEATURES = 20
MOST_OUTPUTS = 6
# The share of each end of a number target that is clipped, so that no outlier decides.
CLIPPED_SHARE = 0.01
RELEVANCE_BINS = 10
# Skill is r², or 2 AUC - 1. A large fall counts anywhere, and a small one if the error grows.
LARGE_FALL = 0.08
SMALL_FALL = 0.02
ERROR_GROWTH = 1.7
# A score this near chance flatters nobody.
LEAST_SKILL = 0.05
STANDARD_ERRORS = 2.8

# For each fold, masks of the rows to learn from and the rows to predict.
Folds = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Fall:
    """The quick model's score as things stand, and with the suspected help taken away."""

    metric: str
    before: float
    after: float
    is_material: bool


def target_outputs(rows: Dataset) -> Array:
    """What the forest predicts: the number, or indicators of classes, pooled if there are many."""
    target = rows.target
    if not rows.schema.classes:
        low, high = np.quantile(
            target[spread(len(target), 10 * SAMPLE_ROWS)], [CLIPPED_SHARE, 1 - CLIPPED_SHARE]
        )
        clipped = np.clip(target, low, high) if low < high else target
        centred = clipped - clipped.mean()
        return np.asarray(centred / (np.abs(centred).max() or 1))[:, None]
    if len(rows.schema.classes) == 2:
        return target.astype(np.float64)[:, None]
    pools = np.argsort(np.argsort(-np.bincount(target), kind="stable")) % MOST_OUTPUTS
    return np.asarray(np.eye(pools.max() + 1)[pools[target]])


def folds_by(groups: Array) -> Folds:
    """Folds that keep each group whole."""
    codes, distinct = pd.factorize(groups)
    fold_ids = np.argsort(np.argsort(scramble(distinct, 1)))[codes] % FOLDS
    return [(fold_ids != fold, fold_ids == fold) for fold in range(FOLDS)]


def own_folds(rows: Dataset, sample: Array) -> Folds:
    """The project's last folds, which follow split.group and split.time."""
    fold_ids = rows.fold_ids[sample]
    last = np.unique(fold_ids[fold_ids >= 0])[-FOLDS - 1 :]
    return [(rows.trained_in(int(fold))[sample], fold_ids == fold) for fold in last]


def _category_means(codes: Array, outputs: Array, trains: Array) -> Array:
    """Target encoding. A training row gets the mean of other parts, so never sees its own."""
    parts = np.where(trains, np.arange(len(codes)) % FOLDS, FOLDS)
    cells, size = codes * (FOLDS + 1) + parts, (codes.max() + 1) * (FOLDS + 1)

    def others(amounts: Array) -> Array:
        sums = np.bincount(cells, amounts * trains, size)
        return np.asarray(sums.reshape(-1, FOLDS + 1).sum(axis=1)[codes] - sums[cells])

    counts = others(np.ones(len(codes)))
    centred = outputs - outputs[trains].mean(axis=0)
    return np.column_stack([others(output) / (counts + 1) for output in centred.T])


def _relevance(values: Array, is_category: bool, outputs: Array) -> float:
    """The variance between a feature's bins, beyond what chance gives so many bins."""
    if not is_category:
        values = np.searchsorted(np.sort(values)[spread(len(values), RELEVANCE_BINS)], values)
    codes = pd.factorize(values)[0]
    sizes, centred = np.bincount(codes), outputs - outputs.mean(axis=0)
    between = sum((np.bincount(codes, output) ** 2 / sizes).sum() for output in centred.T)
    return float(between - (len(sizes) - 1) * centred.var(axis=0).sum())


def auc(is_positive: Array, scores: Array) -> float:
    ranks, positives = pd.Series(scores).rank().to_numpy(), int(is_positive.sum())
    pairs = positives * (len(scores) - positives)
    return float(ranks[is_positive].sum() - positives * (positives + 1) / 2) / pairs


class QuickModel:
    """The forest on some shuffled rows, with the most relevant features of the columns allowed."""

    def __init__(
        self, rows: Dataset, outputs: Array, sample: Array, without: Collection[str] = ()
    ) -> None:
        self._rows, self._sample, self._outputs = rows, sample, outputs[sample]
        self._levels, self._slices = rows.schema.levels, rows.schema.feature_slices()
        self._places = self._most_relevant(
            [one.name for one in rows.schema.columns if one.name not in without]
        )

    def _values(self, place: int) -> Array:
        values = self._rows.features[self._sample, place]
        return np.where(np.isfinite(values), values, -np.inf)

    def _most_relevant(self, names: Collection[str]) -> list[int]:
        places = [
            place
            for column in self._rows.schema.columns
            if column.name in names
            for place in range(self._slices[column.name].start, self._slices[column.name].stop)
        ]
        if len(places) > MOST_FEATURES:
            places.sort(
                key=lambda one: -_relevance(self._values(one), self._levels[one] > 0, self._outputs)
            )
        return places[:MOST_FEATURES]

    def traits(self, groups: Array) -> Array:
        """A code for each combination of the features that never vary within a group.

        A tuned model learns to recognise an entity by these, which so small a forest would not.
        """
        _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        combined = np.zeros(len(groups), np.intp)
        for place in self._places:
            codes = pd.factorize(self._values(place))[0]
            if (codes == codes[firsts][group_of_row]).all():
                combined = pd.factorize(combined * len(groups) + codes)[0]
        return combined

    def predict(
        self,
        folds: Folds,
        adding: Collection[str] = (),
        derived: Array | None = None,
        codes: Array | None = None,
    ) -> Array:
        """Out-of-fold predictions, and NaN for rows that no fold tests.

        Further features are the columns in `adding`, a `derived` number for each row of the table,
        and a category's `codes` for each row of the sample.
        """
        numbers: list[Array] = []
        categories = [] if codes is None else [codes]
        for place in self._places + self._most_relevant(adding):
            ranks = np.unique(self._values(place), return_inverse=True)[1]
            if self._levels[place] > 2:
                categories.append(ranks)
            elif ranks.any():
                numbers.append(ranks)
        if derived is not None:
            numbers.append(np.unique(derived[self._sample], return_inverse=True)[1])
        predictions = np.full(self._outputs.shape, np.nan)
        for trains, tests in folds:
            if trains.any() and tests.any():
                means = [_category_means(one, self._outputs, trains) for one in categories]
                features = np.column_stack(numbers + means or [np.zeros(len(trains))])
                predictions[tests] = forest_predictions(
                    features, self._outputs, np.flatnonzero(trains), np.flatnonzero(tests)
                )
        return predictions

    def fall(self, before: Array, after: Array, large: float = LARGE_FALL) -> Fall:
        """Compare two sets of predictions on the rows that both cover."""
        metric = "roc_auc" if self._rows.schema.classes else "r2"
        both = ~np.isnan(before[:, 0] + after[:, 0])
        actual, before, after = self._outputs[both], before[both], after[both]
        varying = np.flatnonzero((actual != actual[:1]).any(axis=0))
        if not len(varying):
            return Fall(metric, np.nan, np.nan, is_material=False)
        errors = [np.square(actual - one).sum(axis=1) for one in (before, after)]
        if self._rows.schema.classes:
            scores = [
                float(np.mean([auc(actual[:, k] == 1, one[:, k]) for k in varying]))
                for one in (before, after)
            ]
            high, low = (2 * score - 1 for score in scores)
        else:
            scores = [float(1 - error.mean() / actual.var()) for error in errors]
            high, low = scores
        is_large = high - low >= large or (
            high - low >= SMALL_FALL and 1 - low >= ERROR_GROWTH * (1 - high)
        )
        losses = errors[1] - errors[0]
        is_sure = losses.mean() > STANDARD_ERRORS * losses.std() / np.sqrt(len(losses))
        return Fall(
            metric, scores[0], scores[1], bool(high >= LEAST_SKILL and is_large and is_sure)
        )
