"""Predictions on folds, and how they become one score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.outcomes import Outcome, UndefinedError
from tuneline.metrics.table import Metric
from tuneline.metrics.thresholds import Threshold


@dataclass(frozen=True)
class OutOfFold:
    """Predictions for rows that the model had not seen, joined fold after fold."""

    pooled: Outcome
    fold_of_row: Array
    threshold: Threshold

    @cached_property
    def _folds(self) -> list[Outcome]:
        return [
            self.pooled.subset(self.fold_of_row == fold) for fold in np.unique(self.fold_of_row)
        ]

    def value(self, metric: Metric) -> float:
        """The mean over the folds or, if some fold leaves it undefined, over the pooled rows."""
        try:
            return float(np.mean([metric(fold) for fold in self._folds]))
        except UndefinedError:
            return metric(self.pooled)
