"""How often a model's prediction intervals hold the truth, and how wide they are."""

import numpy as np

from tuneline.arrays import Array
from tuneline.console import number
from tuneline.data.dataset import HeldOutRows
from tuneline.model.model import Model

LEVEL = 0.9
COVERAGE, WIDTH = "interval_coverage", "interval_width"


def interval_scores(model: Model, test: HeldOutRows, predictions: Array) -> dict[str, float]:
    """Empty for a model of classes, or of too few rows."""
    if model.intervals is None or model.intervals.highest_level < LEVEL:
        return {}
    low, high = model.intervals(test.features, predictions, LEVEL).T
    is_covered = (low <= test.target) & (test.target <= high)
    return {
        COVERAGE: float(np.average(is_covered, weights=test.weights)),
        WIDTH: float(np.average(high - low, weights=test.weights)),
    }


def coverage_sentence(name: str, scores: dict[str, float]) -> str:
    return (
        f"{name}'s {LEVEL:.0%} prediction intervals cover {scores[COVERAGE]:.1%} of the test rows, "
        f"and are {number(scores[WIDTH])} wide on average."
    )
