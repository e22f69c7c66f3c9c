"""Tune models on tables and keep every result under DVC."""

import importlib
from typing import TYPE_CHECKING, Any

from tuneline.errors import TunelineError

if TYPE_CHECKING:
    from tuneline.estimators import Classifier, Regressor, load

__version__ = "0.3.0"
__all__ = ["Classifier", "Regressor", "TunelineError", "__version__", "load"]


def __getattr__(name: str) -> Any:
    """The estimators take a second to import, which no command should wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'tuneline' has no attribute {name!r}")
    return getattr(importlib.import_module("tuneline.estimators"), name)


def __dir__() -> list[str]:
    return __all__
