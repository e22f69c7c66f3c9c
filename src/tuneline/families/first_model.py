"""A small model whose residuals show which derived features would add something."""

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.hashing import scramble
from tuneline.model.encoder import Encoder
from tuneline.model.learners.lightgbm_import import load_lightgbm
from tuneline.model.transforms.transform import EncodingSpec, FitRows, Residuals

MOST_ROWS, MOST_CELLS = 16_000, 400_000
MOST_RESPONSES = 3
# With fewer groups than this, one row of each would be too few.
ENOUGH_GROUPS = 400
# Small enough that its residuals on its own rows are nearly those on new ones.
ROUNDS, ROWS_PER_LEAF = 40, 500
SETTINGS: dict[str, object] = {
    "learning_rate": 0.25,
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "lambda_l2": 5,
    "verbosity": -1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
}


def _sample(rows: FitRows) -> Array:
    """Shuffled. Rows of one group agree for no reason that new rows share, so one stands for it."""
    sample = np.unique(rows.row_groups, return_index=True)[1]
    if len(sample) < min(ENOUGH_GROUPS, len(rows.target) // 2):
        sample = np.arange(len(rows.target))
    most = min(MOST_ROWS, max(MOST_CELLS // len(rows.levels), MOST_ROWS // 8))
    return np.asarray(sample[np.argsort(scramble(sample, 1))[:most]])


def residuals_of(rows: FitRows) -> Residuals:
    lightgbm, sample = load_lightgbm(), _sample(rows)
    encoder, inputs = Encoder.fit(rows, EncodingSpec(most_levels=8, native=True))
    inputs, weights = inputs[sample], rows_of(rows.weights, sample)
    settings = SETTINGS | {"num_leaves": int(np.clip(len(sample) // ROWS_PER_LEAF, 3, 12))}
    settings["objective"] = "binary" if rows.classes else "regression"
    gains, gradients, curvatures = np.zeros(encoder.width), [], []
    for response in rows.responses[sample, :MOST_RESPONSES].T:
        table = lightgbm.Dataset(
            inputs, response, weight=weights, categorical_feature=encoder.categorical
        )
        booster = lightgbm.train(settings, table, ROUNDS, keep_training_booster=True)
        fitted = booster.predict(inputs, num_threads=1)
        gains += booster.feature_importance("gain")
        gradient = response - fitted
        curvature = fitted * (1 - fitted) if rows.classes else np.ones(len(fitted))
        if weights is not None:
            gradient, curvature = gradient * weights, curvature * np.square(weights)
        gradients.append(gradient * np.sqrt(curvature.sum() / max(gradient @ gradient, 1e-12)))
        curvatures.append(curvature)
    pairs = zip(encoder.transforms, encoder.widths, strict=True)
    sources = np.concatenate([np.resize(one.sources, width) for one, width in pairs])
    ranking = np.argsort(-np.bincount(sources, gains, len(rows.levels)), kind="stable")
    slopes = (np.column_stack(one).astype(np.float32) for one in (gradients, curvatures))
    return Residuals(rows.features[sample], next(slopes), next(slopes), ranking)
