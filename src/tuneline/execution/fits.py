"""The unit of work: one fit, described so fully that any worker gives the same result."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, Arrays, from_bytes
from tuneline.data.dataset import Dataset
from tuneline.execution.stopping import steps_up_to, stop_early
from tuneline.families.family import Family
from tuneline.families.fitting import Encoded
from tuneline.families.space import Hyperparameters
from tuneline.hashing import scramble
from tuneline.model.encoding import Style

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
    # Score the grown hyperparameter at rising steps from this one, until that no longer helps.
    earliest: int | None = None


def validation_rows(rows: Dataset, fold: int) -> Array:
    """A fold's rows, or a sample of them that is large enough to judge by."""
    most = max(FEWEST_VALIDATION_ROWS, MOST_VALIDATION_CELLS // max(2, len(rows.schema.classes)))
    return _sample(rows, rows.fold_ids == fold, most)


def _sample(rows: Dataset, among: Array, most: int | None) -> Array:
    """Samples of rising size hold each other."""
    chosen = np.flatnonzero(among)
    if most is None or len(chosen) <= most:
        return chosen
    return np.sort(chosen[np.argpartition(scramble(chosen, 0), most)[:most]])


class Fitter:
    """Runs fits on one table, and encodes each fold once."""

    def __init__(self, rows: Dataset) -> None:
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
                chosen = _sample(rows, rows.trained_in(fold), most)
            kept[key] = Encoded.of(rows, chosen, style)
        kept.move_to_end(key)
        return kept[key]

    def _validated(self, fit: Fit, encoded: Encoded, held: Array) -> Arrays:
        most = fit.values[fit.family.grown] if fit.family.grown else 1
        steps = [step for step in steps_up_to(most) if step >= (fit.earliest or most)]
        features, truth = self._rows.features[held], self._rows.target[held]
        growth = encoded.grow(fit.family, fit.values, fit.seed, features, steps)
        balanced = fit.values.get("class_weight") == "balanced"
        return stop_early(growth, steps, truth, balanced, fit.family.fewest_steps)


def failure(result: Arrays) -> str | None:
    return result["error"].tobytes().decode() if "error" in result else None
