"""Choosing a calibration from out-of-fold probabilities, or none."""

from dataclasses import replace

import numpy as np

from tuneline.arrays import Array, effective_weights
from tuneline.metrics.losses import CrossEntropy
from tuneline.metrics.probabilities import log_losses
from tuneline.model.adjustments import Calibration, class_scores

# The larger ones suit a model that is sometimes certain and wrong, as nearest neighbours are.
SMOOTHINGS = (1e-5, 1e-3, 3e-2)
# Out-of-fold rows that are all right would ask for an endless slope. One of 0 would tie them all.
SLOPES = (0.02, 50.0)
# Holds the offset of a class with next to no rows near 0.
OFFSET_PENALTY = 0.05


def _fitted(
    truth: Array, outputs: Array, weights: Array, smoothing: float, with_offsets: bool
) -> Calibration:
    from scipy.optimize import minimize

    scores, classes = class_scores(outputs, smoothing), outputs.shape[1]
    # Centred scores keep the slope and the offsets apart, so that few steps are needed.
    scores -= scores.mean(axis=1, keepdims=True)
    loss, shares = CrossEntropy(max(classes, 3)), weights / weights.sum()
    penalty = OFFSET_PENALTY / len(truth)

    def cost(values: Array) -> tuple[float, Array]:
        slope, offsets = values[0], values[1:]
        losses, slopes = loss.slopes(truth, slope * scores + offsets)
        slopes *= shares[:, None]
        gradient = np.append((slopes * scores).sum(), slopes.sum(axis=0) + 2 * penalty * offsets)
        return float((shares * losses).sum() + penalty * np.square(offsets).sum()), gradient

    bounds = [SLOPES, *[(None, None) if with_offsets else (0, 0)] * classes]
    start = np.append(1.0, np.zeros(classes))
    found = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Calibration(smoothing, float(found[0]), found[1:])


def _sure_gain(gains: Array, groups: Array, parameters: int) -> float:
    """The fall in log loss, less what the parameters gain by chance, and less a standard error."""
    by_group = np.bincount(groups, gains)
    return float(gains.sum() - parameters - by_group.std() * np.sqrt(len(by_group)))


def calibration_for(
    truth: Array, outputs: Array, weights: Array | None, row_groups: Array, weighs_classes: bool
) -> Calibration | None:
    """One temperature, or one with an offset for each class, if it surely lowers the log loss."""
    weights = np.ones(len(truth)) if weights is None else effective_weights(weights)
    groups = np.unique(row_groups, return_inverse=True)[1]
    before = log_losses(truth, outputs)
    best, most = None, 0.0
    for with_offsets in (False, True):
        for smoothing in SMOOTHINGS:
            if smoothing > SMOOTHINGS[0] and outputs.min() > smoothing:
                continue
            tried = _fitted(truth, outputs, weights, smoothing, with_offsets)
            parameters = outputs.shape[1] if with_offsets else 1
            if smoothing > SMOOTHINGS[0]:
                parameters += 1
            gains = weights * (before - log_losses(truth, tried(outputs)))
            if (gain := _sure_gain(gains, groups, parameters)) > most:
                best, most = tried, gain
    return best and replace(best, keeps_decisions=weighs_classes)
