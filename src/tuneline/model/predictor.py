"""A model applied to raw cells: what `predict`, the estimators and an exported package share."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.features import Cells, FeatureReader, reader_for
from tuneline.data.own_features.applying import FeatureFunction
from tuneline.errors import TunelineError
from tuneline.io.table import column_names
from tuneline.metrics.thresholds import predicted_classes
from tuneline.model.effects import Explanation, explanation
from tuneline.model.intervals import Intervals
from tuneline.model.model import Model
from tuneline.model.saved import load_model, refusing_damage

TRIAL_CELLS = {"text": "some words", "date": "2020-01-02"}
FROM_OLDER_VERSION = (
    "This model was saved by a tuneline older than 0.3.0, and cannot give {}. "
    "Fit it again: `tuneline upgrade`, then `dvc repro`."
)


def as_matrix(rows: Any) -> Array:
    if hasattr(rows, "toarray"):
        raise TunelineError("Sparse input is not supported. Pass a frame, or X.toarray().")
    try:
        # Rows of numbers beside words would otherwise all become text.
        matrix = np.asarray(rows, object if isinstance(rows, list) else None)
    except ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise TunelineError(
            f"X must be a frame, or a 2-dimensional array, and this {type(rows).__name__} has the "
            f"shape {matrix.shape}. Reshape your data, so that it has a row for each example."
        )
    if matrix.dtype.kind == "c":
        raise TunelineError("Complex data not supported. Pass real numbers.")
    return matrix


def as_frame(rows: Any) -> pd.DataFrame | None:
    """Rows whose columns have names, such as a Polars frame or a list of dicts, as a frame."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if hasattr(rows, "to_pandas"):
        return pd.DataFrame(rows.to_pandas())
    return pd.DataFrame(rows) if _are_records(rows) else None


def _are_records(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and isinstance(rows[0], Mapping)


def load_for_cells(path: Path, trusted: Iterable[str] = ()) -> Model:
    """A saved model, once it has shown that it can also read cells and name its classes."""
    model = load_model(path, trusted)
    with refusing_damage(path):
        for columns in (model.schema.inputs, model.schema.columns):
            row = {one.name: TRIAL_CELLS.get(one.kind) for one in columns}
            features = FeatureReader(columns).read(row).features
        model.member_features(features)
        if len(labels := np.sort(model.schema.labels())):
            predicted_classes(np.ones((1, len(labels))), model.threshold)
    return model


class Predictor:
    """Threads may share one."""

    def __init__(self, model: Model, function: FeatureFunction | None = None) -> None:
        """`function` is the user's feature function, if the model was fitted with one."""
        self.model, self.reader = model, reader_for(model.schema, function)
        self._labels = model.schema.labels()
        self._order = np.arange(len(self._labels))
        if model.sorts_classes:
            self._order = np.argsort(self._labels, kind="stable")
        #: The labels, in the order of `predict_proba`'s columns.
        self.classes_ = self._labels[self._order]
        self.positive_class_ = self._labels[1] if len(self._labels) == 2 else None

    def _cells(self, rows: Any) -> Cells:
        if isinstance(rows, Mapping) or _are_records(rows):
            return rows  # type: ignore[no-any-return]
        if (frame := as_frame(rows)) is not None:
            return frame
        matrix, names = as_matrix(rows), self.model.inputs
        if names is None:
            raise TunelineError("This model knows its columns by name. Pass a frame, or dicts.")
        if matrix.shape[1] != len(names):
            kind = "Classifier" if len(self.classes_) else "Regressor"
            raise TunelineError(
                f"X has {matrix.shape[1]} features, but {kind} is expecting {len(names)} features "
                "as input. Pass the columns that it was fitted on."
            )
        return pd.DataFrame(matrix, columns=names).infer_objects()

    def features(self, rows: Any) -> Array:
        reading = self.reader.read(self._cells(rows))
        for note in reading.notes:
            warnings.warn(note, stacklevel=4)
        return reading.features

    def decisions(self, outputs: Array) -> Array:
        """Each row's place among the schema's classes, under the saved threshold."""
        return predicted_classes(outputs, self.model.threshold)

    def predict(self, rows: Any) -> Array:
        """A number for each row, or its label under the saved threshold."""
        outputs = self.model.outputs(self.features(rows))
        return self._labels[self.decisions(outputs)] if len(self._labels) else outputs

    def predict_proba(self, rows: Any) -> Array:
        """One column for each of `classes_`."""
        if not len(self.classes_):
            raise TunelineError("This is a regression model, with no probabilities. Use predict().")
        return self.model.outputs(self.features(rows))[:, self._order]

    def intervals_at(self, level: float) -> Intervals:
        """The model's intervals, if it can give them at this level."""
        if len(self.classes_):
            raise TunelineError(
                "Intervals are for a numeric target. This model predicts classes, and its "
                "probabilities say how sure it is."
            )
        if self.model.intervals is None:
            raise TunelineError(FROM_OLDER_VERSION.format("intervals"))
        self.model.intervals.check(level)
        return self.model.intervals

    def predict_interval(self, rows: Any, level: float = 0.9) -> Array:
        """A low and a high for each row, which hold this share of new rows' true values."""
        intervals, features = self.intervals_at(level), self.features(rows)
        return intervals(features, self.model.outputs(features), level)

    def explanation(self, features: Array, outputs: Array) -> Explanation:
        """Of the number, the positive class's probability, or of many the predicted class's."""
        if self.model.background is None:
            raise TunelineError(FROM_OLDER_VERSION.format("reasons"))
        explained = np.full(len(features), int(len(self.classes_) == 2))
        if len(self.classes_) > 2:
            explained = self.decisions(outputs)
        return explanation(self.model, self.model.background, features, outputs, explained)

    def explain(self, rows: Any) -> pd.DataFrame:
        """A frame of `base` and each column's effect. A row of it sums to the prediction."""
        features, schema = self.features(rows), self.model.schema
        found = self.explanation(features, self.model.outputs(features))
        effects = pd.DataFrame(found.effects, columns=[column.name for column in schema.columns])
        if self.model.inputs is not None and schema.own_features is None:
            # A column that the fit left out, such as an id, has no effect.
            names = column_names(self.model.inputs, "X", list(effects.columns))
            effects = effects.reindex(columns=names, fill_value=0.0)
            effects.columns = pd.Index(self.model.inputs)
        effects = effects.rename(columns={"base": "base (column)"})
        effects.insert(0, "base", found.base)
        return effects.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else effects
