"""Metrics of predicted probabilities."""

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.information import cross_entropy
from tuneline.metrics.outcomes import Classified, Sweep


def _area_under_roc(sweep: Sweep) -> float:
    # Trapezoids make a tied pair count half.
    tp, fp = np.append(0.0, sweep.true_positives), np.append(0.0, sweep.false_positives)
    return float((np.diff(fp) * (tp[1:] + tp[:-1])).sum() / (2 * tp[-1] * fp[-1]))


def _area_under_precision(sweep: Sweep) -> float:
    tp = sweep.true_positives
    return float((np.diff(tp, prepend=0) * (tp / (tp + sweep.false_positives))).sum() / tp[-1])


def roc_auc(outcome: Classified) -> float:
    return float(np.mean([_area_under_roc(sweep) for sweep in outcome.sweeps.values()]))


def average_precision(outcome: Classified) -> float:
    return float(np.mean([_area_under_precision(sweep) for sweep in outcome.sweeps.values()]))


def _given_to_truth(truth: Array, probabilities: Array) -> Array:
    return np.asarray(probabilities[np.arange(len(truth)), truth])


def log_losses(truth: Array, probabilities: Array) -> Array:
    """Each row's cross-entropy between its true class and its predicted distribution."""
    # The truth is certain of one class, so no other class adds to the sum.
    return np.asarray(cross_entropy([1], _given_to_truth(truth, probabilities)[:, None]))


def log_loss(outcome: Classified) -> float:
    return float(np.average(log_losses(outcome.truth, outcome.scored), weights=outcome.weights))


def brier(outcome: Classified) -> float:
    scored = outcome.scored
    if outcome.classes == 2:
        errors = np.square(scored[:, 1] - outcome.truth)
    else:
        squares = np.einsum("ij,ij->i", scored, scored)
        errors = squares - 2 * _given_to_truth(outcome.truth, scored) + 1
    return float(np.average(errors, weights=outcome.weights))
