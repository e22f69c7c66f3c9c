"""Fitting what follows a blend, from its out-of-fold outputs."""

from collections.abc import Callable

from tuneline.arrays import Array, weighted_quantile
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import Validated
from tuneline.metrics.losses import Quantile
from tuneline.metrics.objective import Objective
from tuneline.model.adjustments import Adjustment, QuantileShift


def adjustments_for(
    objective: Objective, rows: Dataset, out_of_fold: Callable[[], tuple[Validated, Array]]
) -> list[Adjustment]:
    """`out_of_fold` runs fits, so it is called only where they are of use."""
    loss = objective.loss
    if not isinstance(loss, Quantile) or loss.quantile == 0.5:
        return []
    validated, outputs = out_of_fold()
    shift = weighted_quantile(validated.truth - outputs, loss.quantile, validated.weights)
    return [QuantileShift(shift, 0.0 if rows.target.min() >= 0 else None)]
