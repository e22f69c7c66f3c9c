"""Text columns are fitted once for each fold, here and not in the workers, whatever the trials."""

from dataclasses import replace

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import Dataset
from tuneline.data.schema import Column
from tuneline.execution.folds import validation_rows
from tuneline.families.text_model import FittedText, fit_text, responses_of
from tuneline.model.model import Model
from tuneline.model.text_scores import narrowed, with_scores
from tuneline.model.transforms.transform import FitRows

# For each text column, a row for each of the table's. One that the fold does not use is NaN.
TextScores = dict[str, Array]


def with_text_scores(rows: Dataset, scores: TextScores | None) -> Dataset:
    """The rows as the families see them."""
    if not scores:
        return rows
    schema = narrowed(rows.schema, {name: one.shape[1] for name, one in scores.items()})
    return replace(rows, schema=schema, features=with_scores(rows.schema, rows.features, scores))


class TextFits:
    def __init__(self, rows: Dataset) -> None:
        self._rows, slices = rows, rows.schema.text_slices()
        self._slots = {name: rows.features[:, place] for name, place in slices.items()}
        self._scores: dict[int, TextScores] = {}
        self._whole: dict[str, FittedText] = {}

    def _fitted(self, chosen: Array | slice) -> dict[str, FittedText]:
        if not self._slots:
            return {}
        rows = self._rows
        is_other = np.array([one.kind != "text" for one in rows.schema.columns])
        is_other = np.repeat(is_other, [one.width for one in rows.schema.columns])
        others = FitRows(
            rows.features[:, is_other][chosen],
            np.array(rows.schema.levels)[is_other],
            rows.target[chosen],
            len(rows.schema.classes),
            rows.row_groups[chosen],
            rows_of(rows.weights, chosen),
        )
        responses = responses_of(others)
        return {name: fit_text(one[chosen], others, responses) for name, one in self._slots.items()}

    def _on_all_rows(self) -> dict[str, FittedText]:
        self._whole = self._whole or self._fitted(slice(None))
        return self._whole

    def scores(self, fold: int | None) -> TextScores | None:
        if not self._slots:
            return None
        if fold is None:
            return {name: one.out_of_fold for name, one in self._on_all_rows().items()}
        if fold not in self._scores:
            trains, held = self._rows.trained_in(fold), validation_rows(self._rows, fold)
            found = {}
            for name, fitted in self._fitted(trains).items():
                found[name] = np.full((len(trains), fitted.scorer.width), np.nan, np.float32)
                found[name][trains] = fitted.out_of_fold
                found[name][held] = fitted.scorer(self._slots[name][held])
            self._scores[fold] = found
        return self._scores[fold]

    def scored(self) -> Dataset:
        """All the rows, as a model's members were fitted on them."""
        return with_text_scores(self._rows, self.scores(None))

    def added_to(self, model: Model) -> Model:
        """A model whose members were fitted on all the rows, with the scorers that they share."""
        fitted, schema = self._on_all_rows(), model.schema

        def weighed(columns: list[Column]) -> list[Column]:
            return [
                replace(one, strength=fitted[one.name].strength) if one.name in fitted else one
                for one in columns
            ]

        own = schema.own_features and replace(schema.own_features, inputs=weighed(schema.inputs))
        return replace(
            model,
            schema=replace(schema, columns=weighed(schema.columns), own_features=own),
            texts={name: one.scorer for name, one in fitted.items()},
        )
