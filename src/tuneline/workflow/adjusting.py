"""Fitting what follows a blend, from its out-of-fold outputs."""

from collections.abc import Sequence

from tuneline.arrays import Array, weighted_quantile
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import Validated
from tuneline.metrics.losses import Quantile
from tuneline.metrics.objective import Objective
from tuneline.metrics.thresholds import Threshold
from tuneline.model.adjustments import Adjustment, QuantileShift
from tuneline.workflow.calibrating import calibration_for


def adjustments_for(
    objective: Objective, rows: Dataset, validated: Validated, outputs: Array, weighs_classes: bool
) -> list[Adjustment]:
    loss, truth, weights = objective.loss, validated.truth, validated.weights
    if loss.classes:
        groups = rows.row_groups[validated.positions]
        calibration = calibration_for(truth, outputs, weights, groups, weighs_classes)
        return [calibration] if calibration else []
    if not isinstance(loss, Quantile) or loss.quantile == 0.5:
        return []
    shift = weighted_quantile(truth - outputs, loss.quantile, weights)
    return [QuantileShift(shift, 0.0 if rows.target.min() >= 0 else None)]


def fixed_threshold(objective: Objective, adjustments: Sequence[Adjustment]) -> Threshold | None:
    """None if a rule is to choose it."""
    if objective.rule.name:
        return None
    threshold: Threshold = objective.rule.number
    for adjustment in adjustments:
        threshold = adjustment.moved(threshold)
    return threshold
