"""A saved model applied to tables: what `tuneline.load` returns and `tuneline predict` uses."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.cores import usable_cores
from tuneline.data.features import FeatureReader
from tuneline.data.header import column_names
from tuneline.data.reader import Table
from tuneline.errors import TunelineError
from tuneline.families.family import Predict
from tuneline.families.saved import SavedModel, load_model
from tuneline.metrics.thresholds import predicted_classes


class Predictor:
    def __init__(self, model: SavedModel, fitted: Predict) -> None:
        self._fitted = fitted
        self.schema = model.schema
        self.reader = FeatureReader(model.schema.columns)
        #: The labels, as the training table wrote them, in the order of `predict_proba`'s columns.
        self.classes_ = np.array(model.schema.classes, dtype=object)
        self.threshold = model.threshold

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: Iterable[str] = ()) -> "Predictor":
        return cls(*load_model(Path(path), trusted, usable_cores()))

    def outputs(self, table: Table, notes: list[str]) -> Array:
        if not len(table.frame):
            return np.empty((0, len(self.classes_)) if len(self.classes_) else 0)
        reading = self.reader.read(table)
        notes += reading.notes
        return self._fitted(reading.features)

    def decisions(self, outputs: Array) -> Array:
        if outputs.ndim == 1:
            return outputs
        return np.asarray(self.classes_[predicted_classes(outputs, self.threshold)])

    def _outputs_for(self, frame: pd.DataFrame) -> Array:
        if not isinstance(frame, pd.DataFrame):
            raise TunelineError(f"Pass a pandas DataFrame, not {type(frame).__name__}.")
        named = frame.set_axis(column_names(list(frame.columns), "The frame"), axis=1)
        notes: list[str] = []
        outputs = self.outputs(Table(named, "The frame", self.schema.decimal_comma), notes)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return outputs

    def predict(self, frame: pd.DataFrame) -> Array:
        """A number for each row, or its label under the saved threshold."""
        return self.decisions(self._outputs_for(frame))

    def predict_proba(self, frame: pd.DataFrame) -> Array:
        """One column for each of `classes_`. Of two classes, the second is the positive one."""
        if not len(self.classes_):
            raise TunelineError("This is a regression model, with no probabilities. Use predict().")
        return self._outputs_for(frame)
