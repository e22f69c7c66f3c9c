"""Probing the user's own metric, for its direction and the training loss that suits it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tuneline import user_code
from tuneline.arrays import Array, rows_of, spread
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import shuffled
from tuneline.data.leaks.quick_model import SAMPLE_ROWS, QuickModel, folds_by
from tuneline.data.leaks.texts import with_texts_as_labels
from tuneline.metrics.objective import Objective, Regression
from tuneline.metrics.own_metric import own_metric
from tuneline.metrics.table import METRICS

# Enough to learn which way the user's own metric runs.
PROBED_ROWS = 20_000
# Enough to tell a quantile of 0.95 from one of 0.98.
ALIKE_ROWS = 50
Function = Callable[..., Any]


def _probes(truth: Array, classes: int) -> tuple[Array, Array]:
    """Predictions that are nearly right, and the same ones for other rows."""
    good = 0.98 * truth + 0.02 * truth.mean()
    if classes:
        good = np.full((len(truth), classes), 0.02 / classes)
        good[np.arange(len(truth)), truth] += 0.98
    return good, np.random.default_rng(0).permutation(good)


def _alike_rows(rows: Dataset) -> list[Array]:
    """Sets of rows that a quick model predicts alike, so that what varies within one is noise."""
    rows = with_texts_as_labels(rows)
    sample = shuffled(np.arange(len(rows.target)), SAMPLE_ROWS)
    ranks = np.unique(rows.target, return_inverse=True)[1]
    model = QuickModel(rows, (ranks / len(ranks))[:, None], sample)
    order = np.argsort(model.predict(folds_by(sample))[:, 0], kind="stable")
    return np.array_split(sample[order], max(1, len(sample) // ALIKE_ROWS))


def with_own_metric(usual: Objective, path: str, function: Function, rows: Dataset) -> Objective:
    name = user_code.name_parts(path)[-1]
    if name in [*METRICS, "tp", "fp", "tn", "fn"]:
        name = f"own_{name}"
    sample = spread(len(rows.target), PROBED_ROWS)
    truth, weights = rows.target[sample], rows_of(rows.weights, sample)
    good, poor = (usual.outcome(truth, one, weights) for one in _probes(truth, usual.loss.classes))
    terms = replace(usual.terms, code=user_code.function_digest(path))
    objective = replace(usual, metric=own_metric(function, name, good, poor), terms=terms)
    if isinstance(objective, Regression):
        return objective.suited_to(rows.target, rows.weights, _alike_rows(rows))
    return objective
