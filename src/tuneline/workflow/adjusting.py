"""Fitting what follows a blend, from its out-of-fold outputs."""

from collections.abc import Sequence
from dataclasses import replace

from tuneline.arrays import Array, weighted_quantile
from tuneline.data.dataset import Dataset
from tuneline.execution.folds import Validated
from tuneline.metrics.losses import Quantile
from tuneline.metrics.objective import Objective
from tuneline.metrics.thresholds import Threshold
from tuneline.model.adjustments import Adjustment, QuantileShift
from tuneline.model.model import Model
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
    return [QuantileShift(shift, rows.floor)]


def fixed_threshold(objective: Objective, adjustments: Sequence[Adjustment]) -> Threshold | None:
    """None if a rule is to choose it."""
    if objective.rule.name:
        return None
    threshold: Threshold = objective.rule.number
    for adjustment in adjustments:
        threshold = adjustment.moved(threshold)
    return threshold


def carried_over(model: Model, rows: Dataset, objective: Objective) -> Model:
    """Keep what was chosen out of fold, for rows with perhaps a new class or a negative target."""
    adjustments = [one.widened(len(rows.schema.classes), rows.floor) for one in model.adjustments]
    threshold, intervals = fixed_threshold(objective, adjustments), model.intervals
    if intervals and rows.floor is None:
        intervals = intervals.without_floor()
    threshold = model.threshold if threshold is None else threshold
    return replace(model, adjustments=adjustments, threshold=threshold, intervals=intervals)
