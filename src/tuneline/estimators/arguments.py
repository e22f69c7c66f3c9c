"""From an estimator's arguments to the params and rows that the workflow takes."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from tuneline.errors import TunelineError
from tuneline.layout import PARAMS
from tuneline.model.predictor import as_frame, as_matrix
from tuneline.params import Params, validate_params

# Each keyword is the param of its name in one of these sections, or else at the top.
SECTIONS = ("data", "split", "objective", "tune")
# The params that take a number or a word, and keep it as text.
TEXTS = ("threshold", "positive")


class InputError(TunelineError, ValueError):
    """scikit-learn, and code written for it, expects a ValueError."""


@contextmanager
def in_pythons_words() -> Iterator[None]:
    """A message about a key of params.yaml names the keyword."""
    try:
        yield
    except TunelineError as error:
        message = re.sub(rf"^{re.escape(str(PARAMS))}: (({'|'.join(SECTIONS)})\.)?", "", str(error))
        raise InputError(message) from None


def _plain(value: Any) -> Any:
    """A grid of values, or a frame's columns, comes in NumPy's and pandas' types."""
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [_plain(one) for one in value]
    return value.item() if isinstance(value, np.generic) else value


def params_of(keywords: Mapping[str, Any], target: str, task: str) -> Params:
    tree: dict[str, Any] = {"data": {"path": "", "target": target, "task": task}}
    for name, value in keywords.items():
        if value is None:
            continue
        if callable(value):
            value = f"python.{getattr(value, '__name__', name).strip('<>')}"
        value = str(value) if name in TEXTS else _plain(value)
        homes = [one for one in SECTIONS if name in _keys(one) and name not in Params.model_fields]
        (tree.setdefault(homes[0], {}) if homes else tree)[name] = value
    return validate_params(tree)


def _keys(section: str) -> Any:
    return getattr(Params.model_fields[section].annotation, "model_fields", {})


def frame_of(rows: Any) -> pd.DataFrame:
    """An array's columns are named by their places, as a frame of it would name them."""
    frame = as_frame(rows)
    if frame is None:
        frame = pd.DataFrame(as_matrix(rows)).infer_objects()
    if not frame.shape[1]:
        raise TunelineError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    return frame


def target_of(target: Any) -> pd.Series:
    if target is None:
        raise TunelineError("fit requires y to be passed, but the target y is None.")
    if isinstance(target, pd.DataFrame) and target.shape[1] == 1:
        target = target.iloc[:, 0]
    if isinstance(target, pd.Series):
        return target
    values = np.asarray(target, object if isinstance(target, list) else None)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
        values = values[:, 0]
    if values.ndim != 1:
        raise TunelineError(f"y has the shape {values.shape}. Give one target for each row.")
    return pd.Series(values).infer_objects()
