"""Tune models on tables and keep every result under DVC."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

from tuneline.errors import TunelineError

if TYPE_CHECKING:
    from tuneline.families.predictor import Predictor

__version__ = "0.3.0"
__all__ = ["TunelineError", "__version__", "load"]


def load(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Predictor:
    """Open a saved model. `trusted` names the extra types that your own estimator holds."""
    from tuneline.families.predictor import Predictor

    return Predictor.load(path, trusted)
