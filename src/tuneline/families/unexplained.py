"""What the other columns leave of the target. A word's effect is far clearer in that."""

import numpy as np

from tuneline.arrays import Array, weighted_spread
from tuneline.model.encoder import Encoder
from tuneline.model.transforms.transform import EncodingSpec, FitRows

ENCODING = EncodingSpec(most_levels=32, ramps=4)
# With so few inputs for its rows, a fit's residuals are nearly those on new rows.
MOST_ROWS, MOST_INPUTS, ROWS_AN_INPUT = 10_000, 200, 20
PENALTY = 1.0
# If they explain a smaller share of the variance, what is left is much like the target.
LEAST_EXPLAINED = 0.15


def unexplained(others: FitRows, response: Array) -> Array | None:
    """The residuals of a ridge regression on the other columns, if those explain enough."""
    if not len(others.levels):
        return None
    inputs = Encoder.fit(others, ENCODING)[1]
    sample = weighted_spread(len(response), MOST_ROWS, others.weights)
    seen, centred = inputs[sample].astype(np.float64), response[sample] - response[sample].mean()
    seen -= seen.mean(axis=0)
    likeness = np.abs(centred @ seen) / np.sqrt(np.square(seen).sum(axis=0) + PENALTY)
    kept = np.argsort(-likeness, kind="stable")[: min(MOST_INPUTS, len(sample) // ROWS_AN_INPUT)]
    seen = seen[:, kept]
    slopes = np.linalg.solve(seen.T @ seen + PENALTY * np.eye(len(kept)), centred @ seen)
    left = response - inputs[:, kept] @ slopes
    return left if left[sample].var() < (1 - LEAST_EXPLAINED) * centred.var() else None
