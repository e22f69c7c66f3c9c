"""Dimensions of a search space. Optimisers see each one as the interval from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tuneline.arrays import Array
from tuneline.errors import choices

Hyperparameters = dict[str, Any]


@dataclass(frozen=True)
class Range:
    """Real numbers, or integers, spread evenly or on a log scale."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def _scaled(self, value: float) -> float:
        return math.log(value) if self.log else value

    @property
    def _ends(self) -> tuple[float, float]:
        # Half a step beyond each end gives the end integers their full share.
        margin = 0.499 if self.integer else 0
        return self._scaled(self.low - margin), self._scaled(self.high + margin)

    def nearest(self, value: float) -> float:
        # Three digits are all that a search can tell apart, and they keep params.yaml legible.
        narrow = self.high - self.low < 0.05 * abs(self.high)
        value = round(value) if self.integer else float(f"{value:.{12 if narrow else 3}g}")
        return min(max(value, self.low), self.high)

    def value_at(self, position: float) -> float:
        start, end = self._ends
        scaled = start + position * (end - start)
        return self.nearest(math.exp(scaled) if self.log else scaled)

    def position_of(self, value: float) -> float:
        start, end = self._ends
        return (self._scaled(self.nearest(value)) - start) / (end - start) if end > start else 0.5

    def checked(self, value: Any) -> float:
        is_usable = isinstance(value, int | float) and not isinstance(value, bool)
        if is_usable and self.low <= value <= self.high and not (self.integer and value % 1):
            return int(value) if self.integer else float(value)
        kind = "a whole number" if self.integer else "a number"
        raise ValueError(f"must be {kind} from {self.low:g} to {self.high:g}, not {value!r}.")


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]

    def value_at(self, position: float) -> Any:
        return self.options[min(int(position * len(self.options)), len(self.options) - 1)]

    def position_of(self, value: object) -> float:
        place = self.options.index(value) if value in self.options else 0
        return (place + 0.5) / len(self.options)

    def checked(self, value: object) -> Any:
        if value not in self.options:
            names = ["null" if one is None else str(one).lower() for one in self.options]
            raise ValueError(f"{value!r} is not allowed. {choices(str(value), names)}")
        return self.options[self.options.index(value)]


Dimension = Range | Choice


def parse_dimension(spec: object, allowed: Dimension | None, log: bool = False) -> Dimension:
    """Read `{low, high, log}`, a list of choices, or one fixed value."""
    if isinstance(spec, dict) and set(spec) == {"choices"}:
        spec = spec["choices"]
    if not isinstance(spec, dict):
        options = spec if isinstance(spec, list) else [spec]
        if not options:
            raise ValueError("needs at least one choice.")
        return Choice(tuple(allowed.checked(one) if allowed else one for one in options))
    if isinstance(allowed, Choice):
        raise ValueError(f"takes a list of choices, such as {list(allowed.options)}.")
    if unknown := [key for key in spec if key not in ("low", "high", "log")]:
        raise ValueError(
            f"unknown key {unknown[0]!r}. {choices(str(unknown[0]), ['low', 'high', 'log'])}"
        )
    if "low" not in spec or "high" not in spec:
        raise ValueError("needs both `low` and `high`.")
    if allowed is None:
        integer = isinstance(spec["low"], int) and isinstance(spec["high"], int)
        allowed = Range(-1e300, 1e300, integer=integer)
    low, high = allowed.checked(spec["low"]), allowed.checked(spec["high"])
    log = Choice((True, False)).checked(spec.get("log", log and low > 0))
    if low > high:
        raise ValueError(f"low ({low:g}) is above high ({high:g}).")
    if log and low <= 0:
        raise ValueError("a log scale needs `low` above 0. Raise it, or set `log: false`.")
    return Range(low, high, log, allowed.integer)


def bounds(dimension: Dimension) -> Range:
    """The range that a dimension of numbers spans."""
    if isinstance(dimension, Range):
        return dimension
    integer = isinstance(dimension.options[0], int)
    return Range(min(dimension.options), max(dimension.options), integer=integer)


def nearest(dimension: Dimension, value: float) -> float:
    """The value within a dimension of numbers that is closest to this one."""
    if isinstance(dimension, Range):
        return dimension.nearest(value)
    closest: float = min(dimension.options, key=lambda option: abs(option - value))
    return closest


class Space:
    """Maps points of the unit cube, one axis for each dimension that varies, to values."""

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        self.varied = {
            name: one
            for name, one in dimensions.items()
            if (len(one.options) > 1 if isinstance(one, Choice) else one.low < one.high)
        }
        self._fixed = {name: one.value_at(0.5) for name, one in dimensions.items()}

    @property
    def options(self) -> list[int]:
        """For each axis, how many unordered choices it has, or 0 if it is a range."""
        return [len(one.options) if isinstance(one, Choice) else 0 for one in self.varied.values()]

    def values_at(self, point: Array | Sequence[float]) -> Hyperparameters:
        axes = zip(self.varied.items(), point, strict=True)
        return self._fixed | {name: one.value_at(float(at)) for (name, one), at in axes}

    def point_of(self, values: Hyperparameters) -> list[float]:
        """The point nearest to these values. Missing ones take the middle."""
        return [
            0.5
            if values.get(name) is None and isinstance(one, Range)
            else one.position_of(values.get(name))  # type: ignore[arg-type]
            for name, one in self.varied.items()
        ]
