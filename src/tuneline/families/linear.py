"""Logistic and linear regression with an L2 penalty."""

import warnings
from types import MappingProxyType

import numpy as np

from tuneline.arrays import Array, Arrays
from tuneline.families.family import CLASS_WEIGHT, RAMPS, Examples, Family, Predict, Tunable
from tuneline.families.space import Hyperparameters, Range
from tuneline.metrics.information import class_probabilities
from tuneline.model.encoding import Style

# Newton's method needs few steps, but each costs the square of the number of coefficients.
MOST_COEFFICIENTS_FOR_NEWTON = 200


class Linear(Family):
    name = "linear"
    depends_on_seed = False
    turns_per_trial = 2
    libraries = ("sklearn.linear_model",)
    tunables = MappingProxyType(
        {
            "alpha": Tunable(
                1.0, Range(1e-12, 1e12), Range(0.01, 1000.0, True), "L2 penalty (1/C)"
            ),
            "ramps": RAMPS,
            "class_weight": CLASS_WEIGHT,
        }
    )

    def style(self, values: Hyperparameters) -> Style:
        return Style(most_levels=64, ramps=values["ramps"])

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        from sklearn.linear_model import LogisticRegression, Ridge

        learner = Ridge(values["alpha"])
        if examples.classes:
            small = (
                examples.inputs.shape[1] * (examples.classes - 1) <= MOST_COEFFICIENTS_FOR_NEWTON
            )
            solver = "newton-cholesky" if small else "lbfgs"
            learner = LogisticRegression(C=1 / values["alpha"], solver=solver, max_iter=200)
        with warnings.catch_warnings():
            # A fit that stops short of converging is still scored as it stands.
            warnings.simplefilter("ignore")
            learner.fit(
                examples.inputs.astype(np.float64), examples.target, examples.weights(values)
            )
        return {
            "coefficients": np.ascontiguousarray(learner.coef_.T),
            "intercept": np.asarray(learner.intercept_),
            "is_classifier": np.array(examples.classes > 0),
        }

    def restore(self, state: Arrays, threads: int) -> Predict:
        def predict(inputs: Array) -> Array:
            raw: Array = inputs @ state["coefficients"] + state["intercept"]
            return class_probabilities(raw) if state["is_classifier"] else raw

        return predict
