"""The user's own scikit-learn estimator, as a skops file inside ours."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuneline.arrays import Array
from tuneline.errors import TunelineError
from tuneline.layout import ESTIMATORS
from tuneline.metrics.information import class_probabilities
from tuneline.model import skops_files
from tuneline.model.learners.learner import Learner
from tuneline.user_code import find_project_code


def outputs_of(estimator: Any, inputs: Array) -> Array:
    inputs = inputs.astype(np.float64)
    if not hasattr(estimator, "classes_"):
        return np.asarray(estimator.predict(inputs), np.float64)
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs), np.float64)
    return class_probabilities(estimator.decision_function(inputs))


@dataclass(frozen=True, eq=False)
class OwnEstimator(Learner):
    archive: Array
    # The types that may be built from it. A file is never asked for these.
    trusted: tuple[str, ...] = field(default=(), metadata={"saved": False})

    @cached_property
    def _estimator(self) -> Any:
        find_project_code()
        try:
            return skops_files.loads(self.archive.tobytes(), self.trusted)
        except (ImportError, AttributeError, OSError) as error:
            raise TunelineError(
                f"The model needs code that cannot be imported: {error}. "
                f"Run this in the folder that holds {ESTIMATORS}/, or install that package."
            ) from None

    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        return outputs_of(self._estimator, inputs)
