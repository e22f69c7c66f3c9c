"""Estimates on the cross-validated rows, of which there are four for each test row."""

from collections.abc import Mapping

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.jackknife import Estimate, estimates
from tuneline.metrics.objective import Objective
from tuneline.metrics.out_of_fold import OutOfFold


def validated_estimates(
    out_of_fold: OutOfFold,
    buckets: Array,
    objective: Objective,
    tested: Mapping[str, Estimate],
    test_rows: int,
) -> dict[str, Estimate]:
    """Each value is the mean over the folds, and its replicates vary as the pooled rows' do."""
    # A threshold that was chosen on these rows cannot be judged on them.
    metrics = {
        name: metric
        for name, metric in objective.metrics.items()
        if name in tested and (metric.ignores_threshold or not objective.rule.name)
    }
    # The luck of a fit averages out over the rows, and over the folds' models.
    luck = max(test_rows / len(buckets), 1 / len(np.unique(out_of_fold.fold_of_row)))
    found = {}
    for name, pooled in estimates(out_of_fold.pooled, buckets, metrics=metrics).items():
        value = out_of_fold.value(metrics[name])
        replicates = {
            bucket: one - pooled.value + value for bucket, one in (pooled.replicates or {}).items()
        }
        found[name] = Estimate(value, replicates or None, luck * tested[name].retraining_variance)
    return found
