"""Early stopping: one growing fit scores many numbers of rounds, trees or epochs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array
from tuneline.families.family import Family
from tuneline.families.space import Dimension, Hyperparameters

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
    shipped = [family.final_params(values, step, space)[family.grown] for step in steps]
    return steps[shipped.count(shipped[0]) - 1]


@dataclass(frozen=True, eq=False)
class Curve:
    """The loss at each step that a fit reached on its fold, and the predictions at the last few."""

    steps: Array
    losses: Array
    predictions: Array

    def ending_at(self, step: int) -> "Curve | None":
        """That step alone, if its predictions are here."""
        recent = slice(-len(self.predictions), None)
        if not (is_asked := self.steps[recent] == step).any():
            return None
        return Curve(
            self.steps[recent][is_asked], self.losses[recent][is_asked], self.predictions[is_asked]
        )


def stop_early(
    staged: Iterator[Array], steps: list[int], loss: Callable[[Array], float], fewest: int
) -> Curve:
    losses: list[float] = []
    recent: list[Array] = []
    for step, predictions in zip(steps, staged, strict=True):
        if not np.isfinite(predictions).all():
            raise ValueError("the predictions are not finite")
        recent = [*recent[1 - KEPT_STEPS :], predictions]
        losses.append(loss(predictions))
        before = min(losses[:-PATIENCE], default=np.inf)
        if step >= fewest and min(losses[-PATIENCE:]) > before * (1 - REAL_GAIN):
            break
    return Curve(np.array(steps[: len(losses)]), np.array(losses), np.stack(recent))


def at_best_step(curves: Sequence[Curve]) -> tuple[int, list[Array]]:
    """The step with the lowest mean loss over the folds, and each fold's predictions there."""
    steps = max((curve.steps for curve in curves), key=len)
    total = np.zeros(len(steps))
    for losses in (curve.losses for curve in curves):
        # A fold that stopped sooner would have gone on getting worse.
        slope = max(0.0, losses[-1] - losses[-2]) if len(losses) > 1 else 0.0
        total += np.append(losses, losses[-1] + slope * np.arange(1, len(steps) - len(losses) + 1))
    best = int(total.argmin())
    return int(steps[best]), [
        curve.predictions[np.clip(best - len(curve.losses), -len(curve.predictions), -1)]
        for curve in curves
    ]
