"""From prepared features to what a family can fit. Every statistic comes from training rows."""

from dataclasses import asdict, dataclass

import numpy as np

from tuneline.arrays import Array, Arrays, spread

INNER_FOLDS = 5
SMOOTHING_ROWS = 10.0
MOST_ENCODED_CLASSES = 8
STATISTICS_ROWS = 20_000
MOST_RAMPS = 512
CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Style:
    """Categories with up to `most_levels` are coded or one-hot, the rest become target means."""

    most_levels: int
    # Leave numbers, gaps and category codes as they are, for a learner that handles them.
    native: bool = False
    # Pull far values in, as a network needs.
    squash: bool = False
    # Also cut each number into this many ramps between its quantiles, so that it can bend.
    ramps: int = 0
    scaled_target: bool = True


def _slots(codes: Array, levels: int) -> Array:
    """Unseen categories take the slot after the last."""
    return np.nan_to_num(codes, nan=levels).astype(np.intp)


def _responses(target: Array, classes: int) -> Array:
    """What is averaged for each category: the number, or membership of the largest classes."""
    if classes <= 2:
        return target[:, None].astype(np.float64)
    largest = np.argsort(-np.bincount(target), kind="stable")[:MOST_ENCODED_CLASSES]
    return np.asarray(target[:, None] == largest, np.float64)


def _category_means(slots: Array, responses: Array, levels: int) -> Array:
    """Shrunk towards the overall mean, and standardised."""
    centred = (responses - responses.mean(0)) / np.maximum(responses.std(0), 1e-12)
    sums = np.column_stack([np.bincount(slots, one, levels + 1) for one in centred.T])
    counts = np.bincount(slots, minlength=levels + 1)[:, None]
    return np.asarray(sums / (counts + SMOOTHING_ROWS), np.float32)


def _number_statistics(numbers: Array, ramps: int) -> Arrays:
    sample = numbers[spread(len(numbers), STATISTICS_ROWS)].astype(np.float64)
    gappy = np.isnan(sample).any(axis=0)
    sample[0, np.isnan(sample).all(axis=0)] = 0
    ordered, known = np.sort(sample, axis=0), (~np.isnan(sample)).sum(axis=0)

    def quantiles(shares: Array) -> Array:
        places = np.round(shares[:, None] * (known - 1)).astype(np.intp)
        return np.take_along_axis(ordered, places, axis=0)

    lowest, low, middle, high, highest = quantiles(np.array([0, 0.02, 0.5, 0.98, 1]))
    # Wild values are cut off well beyond the rest, or one of them would set the scale.
    reach = 10 * np.where(high > low, high - low, highest - lowest)
    floor, ceiling = low - reach, high + reach
    sample = np.clip(np.where(np.isnan(sample), middle, sample), floor, ceiling)
    deviation = sample.std(axis=0)
    ramps = min(ramps, MOST_RAMPS // max(1, numbers.shape[1]))
    knots = quantiles(np.linspace(0, 1, ramps + 1))
    rises = np.diff(knots, axis=0) > 0
    rises &= rises.sum(axis=0) > 1
    statistics = {
        "middle": middle,
        "floor": floor,
        "ceiling": ceiling,
        "mean": sample.mean(axis=0),
        "deviation": np.where(deviation > 0, deviation, 1),
        "ramp_start": knots[:-1][rises],
        "ramp_width": np.diff(knots, axis=0)[rises],
    }
    return {name: values.astype(np.float32) for name, values in statistics.items()} | {
        "gappy": np.flatnonzero(gappy),
        "ramp_column": np.nonzero(rises)[1],
    }


class Encoder:
    """A fitted encoding. `state` is all that it needs, as plain arrays."""

    def __init__(self, state: Arrays) -> None:
        self.state = state
        self._levels = state["levels"]
        self._numbers = np.flatnonzero(self._levels == 0)
        self._few = np.flatnonzero((self._levels > 0) & (self._levels <= state["most_levels"]))
        self._many = np.flatnonzero(self._levels > state["most_levels"])

    @classmethod
    def fit(
        cls,
        style: Style,
        levels: list[int],
        features: Array,
        target: Array,
        classes: int,
        row_groups: Array,
    ) -> tuple["Encoder", Array]:
        """The encoder, and the training rows as a model may see them."""
        state = {name: np.array(value) for name, value in asdict(style).items()}
        encoder = cls(state | {"levels": np.array(levels)})
        if not style.native:
            encoder.state |= _number_statistics(features[:, encoder._numbers], style.ramps)
        # A row's own target must not reach its encoding, nor must its copies' or its group's.
        inner = row_groups % np.uint64(INNER_FOLDS)
        means = []
        for column in encoder._many:
            slots, responses = (
                _slots(features[:, column], levels[column]),
                _responses(target, classes),
            )
            encoder.state[f"means_{column}"] = _category_means(slots, responses, levels[column])
            means.append(np.zeros(responses.shape, np.float32))
            for held in (inner == fold for fold in range(INNER_FOLDS)):
                if not held.all():
                    others = _category_means(slots[~held], responses[~held], levels[column])
                    means[-1][held] = others[slots[held]]
        return encoder, encoder._joined(features, means)

    @property
    def categorical(self) -> list[int]:
        """Which encoded columns hold category codes."""
        count = len(self._few) if self.state["native"] else 0
        return list(range(len(self._numbers), len(self._numbers) + count))

    def __call__(self, features: Array) -> Array:
        means = [
            self.state[f"means_{column}"][_slots(features[:, column], self._levels[column])]
            for column in self._many
        ]
        return self._joined(features, means)

    def _joined(self, features: Array, means: list[Array]) -> Array:
        """A piece at a time, since the steps between take several times the result's memory."""
        width = sum(block.shape[1] for block in self._blocks(features[:0], means))
        joined = np.empty((len(features), width), np.float32)
        step = CELLS_AT_ONCE // width + 1
        for rows in (slice(start, start + step) for start in range(0, len(features), step)):
            blocks = self._blocks(features[rows], [one[rows] for one in means])
            np.concatenate(blocks, axis=1, out=joined[rows])
        return joined

    def _blocks(self, features: Array, means: list[Array]) -> list[Array]:
        numbers = features[:, self._numbers]
        if self.state["native"]:
            blocks = [numbers, features[:, self._few]]
        else:
            blocks = self._scaled(numbers) + [
                # Of two levels, one column says it all.
                features[:, [column]] == np.arange(self._levels[column] == 2, self._levels[column])
                for column in self._few
            ]
        return blocks + means

    def _scaled(self, numbers: Array) -> list[Array]:
        state, gaps = self.state, np.isnan(numbers)
        filled = np.clip(np.where(gaps, state["middle"], numbers), state["floor"], state["ceiling"])
        scaled = (filled - state["mean"]) / state["deviation"]
        if state["squash"]:
            scaled /= np.sqrt(1 + np.square(scaled / 4))
        ramps = (filled[:, state["ramp_column"]] - state["ramp_start"]) / state["ramp_width"]
        return [scaled, gaps[:, state["gappy"]], np.clip(ramps, 0, 1) - 0.5]
