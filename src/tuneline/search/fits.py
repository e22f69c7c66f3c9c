"""The unit of work: one fit, described so fully that any worker gives the same result."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, Arrays, from_bytes, scramble
from tuneline.data.dataset import TrainingRows
from tuneline.metrics.probabilities import log_losses
from tuneline.models.encoding import Style
from tuneline.models.family import Family
from tuneline.models.fitting import Encoded
from tuneline.models.space import Hyperparameters

STEP_GROWTH = 1.3
FIRST_STEP = 2
# Growth stops after this many scored steps with no real gain: 1.7 times the best step.
PATIENCE = 2
REAL_GAIN = 0.0005
KEPT_STEPS = 7
MOST_VALIDATION_CELLS = 100_000
FEWEST_VALIDATION_ROWS = 3000
KEPT_ENCODED_BYTES = 300_000_000


@dataclass(frozen=True)
class Fit:
    family: Family
    values: Hyperparameters
    seed: int
    # The fold to predict. With none, fit all the training rows and return the model's state.
    fold: int | None = None
    # Train on a sample of at most this many rows.
    rows: int | None = None
    # Score the grown hyperparameter at rising steps, and stop once that no longer helps.
    stop_early: bool = False


def validation_rows(rows: TrainingRows, fold: int) -> Array:
    """A fold's rows, or a sample of them that is large enough to judge by."""
    most = max(FEWEST_VALIDATION_ROWS, MOST_VALIDATION_CELLS // max(2, len(rows.schema.classes)))
    return _sample(rows, rows.folds == fold, most)


def _sample(rows: TrainingRows, among: Array, most: int | None) -> Array:
    """Samples of rising size hold each other."""
    chosen = np.flatnonzero(among)
    if most is None or len(chosen) <= most:
        return chosen
    return np.sort(chosen[np.argpartition(scramble(chosen, 0), most)[:most]])


def steps_up_to(most: int) -> list[int]:
    count = max(0, int(np.log(most / FIRST_STEP) / np.log(STEP_GROWTH)))
    return sorted({round(FIRST_STEP * STEP_GROWTH**power) for power in range(count)} | {most})


def _smooth_loss(truth: Array, predictions: Array, balanced: bool) -> float:
    """What stopping watches: unlike AUC or accuracy, it moves with every step."""
    if predictions.ndim == 1:
        return float(np.square(truth - predictions).mean())
    weights = 1 / np.bincount(truth)[truth] if balanced else None
    return float(np.average(log_losses(truth, predictions), weights=weights))


class Fitter:
    """Runs fits on one table, and encodes each fold once."""

    def __init__(self, rows: TrainingRows) -> None:
        self._rows = rows
        # Threads of a Dask worker must not share LightGBM's datasets.
        self._local = threading.local()

    def __call__(self, fit: Fit, threads: int = 1) -> Arrays:
        """A fit that fails returns its reason under "error"."""
        try:
            with np.errstate(all="ignore"):
                encoded = self._encoded(fit.fold, fit.rows, fit.family.style(fit.values))
                if fit.fold is None:
                    return encoded.fit(fit.family, fit.values, fit.seed, threads)
                return self._validated(fit, encoded, validation_rows(self._rows, fit.fold))
        except Exception as error:  # A library or the user's estimator may raise anything.
            if isinstance(error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            reason = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            return {"error": from_bytes(reason.encode())}

    def _encoded(self, fold: int | None, most: int | None, style: Style) -> Encoded:
        rows = self._rows
        kept: OrderedDict[object, Encoded] = vars(self._local).setdefault("kept", OrderedDict())
        key = fold, most, style
        if key not in kept:
            while sum(one.examples.inputs.nbytes for one in kept.values()) > KEPT_ENCODED_BYTES:
                kept.popitem(last=False)
            chosen: Array | slice = slice(None)
            if fold is not None:
                chosen = _sample(
                    rows, rows.folds < fold if rows.ordered else rows.folds != fold, most
                )
            kept[key] = Encoded.of(rows, chosen, style)
        kept.move_to_end(key)
        return kept[key]

    def _validated(self, fit: Fit, encoded: Encoded, held: Array) -> Arrays:
        most = fit.values[fit.family.grown] if fit.family.grown else 1
        steps = steps_up_to(most) if fit.stop_early else [most]
        truth, balanced = self._rows.target[held], fit.values.get("class_weight") == "balanced"
        losses: list[float] = []
        recent: list[Array] = []
        for predictions in encoded.grow(
            fit.family, fit.values, fit.seed, self._rows.features[held], steps
        ):
            if not np.isfinite(predictions).all():
                raise ValueError("the predictions are not finite")
            recent = [*recent[1 - KEPT_STEPS :], predictions]
            losses.append(_smooth_loss(truth, predictions, balanced))
            before = min(losses[:-PATIENCE], default=np.inf)
            if steps[len(losses) - 1] >= fit.family.fewest_steps and min(
                losses[-PATIENCE:]
            ) > before * (1 - REAL_GAIN):
                break
        return {
            "steps": np.array(steps[: len(losses)]),
            "losses": np.array(losses),
            "predictions": np.stack(recent),
        }


def failure(result: Arrays) -> str | None:
    return result["error"].tobytes().decode() if "error" in result else None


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
