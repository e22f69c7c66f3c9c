"""The user's own metric: a function of the truth and the predictions."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tuneline.errors import TunelineError
from tuneline.metrics.outcomes import Classified, Outcome, UndefinedError
from tuneline.metrics.table import HIGHER, LOWER, Metric
from tuneline.user_code import described_error


def _formula(function: Callable[..., Any], name: str) -> Callable[[Outcome], float]:
    takes = inspect.signature(function).parameters

    def formula(outcome: Outcome) -> float:
        outputs, extras = outcome.outputs, {}
        if isinstance(outcome, Classified):
            outputs = outputs[:, 1] if outcome.classes == 2 else outputs
            if "decisions" in takes:
                extras["decisions"] = outcome.predicted.copy()
        if outcome.weights is not None:
            extras["sample_weight"] = outcome.weights.copy()
        try:
            with np.errstate(all="ignore"):
                # Copies, since the function may change what it is given.
                return float(function(outcome.truth.copy(), outputs.copy(), **extras))
        except ZeroDivisionError:
            return math.nan
        except Exception as error:  # The user's code may raise anything.
            raise TunelineError(
                f"The metric {name} failed: {described_error(error)}. It gets arrays of the truth "
                "and the predictions, and `sample_weight` if rows have weights. It must return "
                "one number, which may be NaN."
            ) from None

    return formula


def stored_metric(name: str, direction: int) -> Metric:
    """All but the function: enough to compare values that are already known."""
    reason = "the function returned no finite number"
    return Metric(
        name, lambda _: math.nan, Classified, direction, -math.inf, math.inf, reason, ("code",)
    )


def with_function(metric: Metric, function: Callable[..., Any], scores: type[Outcome]) -> Metric:
    return replace(metric, formula=_formula(function, metric.name), scores=scores)


def own_metric(function: Callable[..., Any], name: str, good: Outcome, poor: Outcome) -> Metric:
    """Its direction is `function.greater_is_better`, or that from a poor outcome to a good one."""
    metric = with_function(stored_metric(name, HIGHER), function, type(good))
    try:
        gain = metric(good) - metric(poor)
    except UndefinedError as reason:
        raise ValueError(f"on the training rows, {reason}. Check it against the data.") from None
    stated = getattr(function, "greater_is_better", None)
    if stated is None and not gain:
        raise ValueError(
            "it scores good and poor predictions alike, so its direction is unknown. "
            f"Below it, write `{name}.greater_is_better = True`, or False."
        )
    is_rising = gain > 0 if stated is None else stated
    return replace(metric, direction=HIGHER if is_rising else LOWER)
