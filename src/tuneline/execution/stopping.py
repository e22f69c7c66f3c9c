"""Early stopping: one growing fit scores many numbers of rounds, trees or epochs."""

from collections.abc import Iterator, Mapping

import numpy as np

from tuneline.arrays import Array, Arrays
from tuneline.families.family import Family
from tuneline.families.space import Dimension, Hyperparameters
from tuneline.metrics.probabilities import log_losses

STEP_GROWTH = 1.3
FIRST_STEP = 2
# Growth stops after this many scored steps with no real gain: 1.7 times the best step.
PATIENCE = 2
REAL_GAIN = 0.0005
KEPT_STEPS = 7


def steps_up_to(most: int) -> list[int]:
    count = max(0, int(np.log(most / FIRST_STEP) / np.log(STEP_GROWTH)))
    return sorted({round(FIRST_STEP * STEP_GROWTH**power) for power in range(count)} | {most})


def earliest_step(
    family: Family, values: Hyperparameters, draft: Hyperparameters, space: Mapping[str, Dimension]
) -> int:
    """Steps before this one would score a smaller model than the space lets anyone ship."""
    if family.grown is None:
        return 1
    steps = steps_up_to(draft[family.grown])
    shipped = [family.final(values, step, space)[family.grown] for step in steps]
    return steps[shipped.count(shipped[0]) - 1]


def smooth_loss(truth: Array, predictions: Array, balanced: bool) -> float:
    """What stopping and blending watch: unlike AUC or accuracy, it moves with every step."""
    if predictions.ndim == 1:
        return float(np.square(truth - predictions).mean())
    weights = 1 / np.bincount(truth)[truth] if balanced else None
    return float(np.average(log_losses(truth, predictions), weights=weights))


def stop_early(
    growth: Iterator[Array], steps: list[int], truth: Array, balanced: bool, fewest: int
) -> Arrays:
    """The loss at each step that was reached, and the predictions at the last few."""
    losses: list[float] = []
    recent: list[Array] = []
    for step, predictions in zip(steps, growth, strict=True):
        if not np.isfinite(predictions).all():
            raise ValueError("the predictions are not finite")
        recent = [*recent[1 - KEPT_STEPS :], predictions]
        losses.append(smooth_loss(truth, predictions, balanced))
        before = min(losses[:-PATIENCE], default=np.inf)
        if step >= fewest and min(losses[-PATIENCE:]) > before * (1 - REAL_GAIN):
            break
    reached = np.array(steps[: len(losses)])
    return {"steps": reached, "losses": np.array(losses), "predictions": np.stack(recent)}


def at_best_step(results: list[Arrays]) -> tuple[int, list[Array]]:
    """The step with the lowest mean loss over the folds, and each fold's predictions there."""
    steps = max((result["steps"] for result in results), key=len)
    total = np.zeros(len(steps))
    for losses in (result["losses"] for result in results):
        # A fold that stopped sooner would have gone on getting worse.
        slope = max(0.0, losses[-1] - losses[-2]) if len(losses) > 1 else 0.0
        total += np.append(losses, losses[-1] + slope * np.arange(1, len(steps) - len(losses) + 1))
    best = int(total.argmin())
    return int(steps[best]), [
        result["predictions"][
            np.clip(best - len(result["losses"]), -len(result["predictions"]), -1)
        ]
        for result in results
    ]
