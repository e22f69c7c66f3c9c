"""The user's own scikit-learn estimator, named in params.yaml, as a family."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import distributions
from typing import Any

import numpy as np

from tuneline.arrays import Array, from_bytes
from tuneline.errors import choices
from tuneline.families.family import Examples, Family
from tuneline.families.space import Hyperparameters
from tuneline.hashing import digest
from tuneline.model import skops_files
from tuneline.model.learners.learner import Learner
from tuneline.model.learners.own_estimator import OwnEstimator, outputs_of
from tuneline.model.transforms.transform import EncodingSpec
from tuneline.user_code import described_error, imported, project_code_digest, refuse_untracked

# What scikit-learn, LightGBM, XGBoost and CatBoost call a preference among the classes.
CLASS_WEIGHTINGS = (
    *("class_weight", "class_weights", "scale_pos_weight", "is_unbalance"),
    *("priors", "class_prior"),
)


def _weight_keywords(estimator: Any) -> list[str]:
    """How `fit` takes row weights: none if it cannot, and in a pipeline one for each step."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if not isinstance(estimator, Pipeline):
        return ["sample_weight"] if has_fit_parameter(estimator, "sample_weight") else []
    if not _weight_keywords(estimator.steps[-1][1]):
        return []
    steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
    return [f"{name}__{keyword}" for name, step in steps for keyword in _weight_keywords(step)]


class Custom(Family):
    # It would make a built-in winner's file need trust, and the user's code.
    joins_others = False

    def __init__(
        self, name: str, estimator: str, arguments: Hyperparameters, trusted: Iterable[str]
    ) -> None:
        self.name, self.estimator, self.arguments = name, estimator, arguments
        self._named_types = list(trusted)
        self.tunables = {}

    def check(
        self, names: Iterable[str], is_classifier: bool | None, is_weighted: bool = False
    ) -> None:
        """Raise ValueError unless the estimator builds, suits the rows and takes these names."""
        refuse_untracked(self.estimator)
        try:
            estimator = self._built({}, 0)
        except Exception as error:  # The user's code may raise anything.
            raise ValueError(f"cannot build {self.estimator}: {described_error(error)}") from None
        from sklearn import base

        if is_classifier is not None and base.is_classifier(estimator) != is_classifier:
            raise ValueError(
                f"this target needs a {'classifier' if is_classifier else 'regressor'}."
            )
        if is_classifier and not any(
            hasattr(estimator, one) for one in ("predict_proba", "decision_function")
        ):
            raise ValueError("a classifier needs predict_proba or decision_function.")
        if is_weighted and not _weight_keywords(estimator):
            raise ValueError(
                f"the rows have weights, and {self.estimator} takes no `sample_weight` in its fit. "
                "Use an estimator that does, or leave the weights out."
            )
        known = estimator.get_params()
        for name in names:
            if name not in known:
                raise ValueError(
                    f"{self.estimator} has no parameter {name!r}. {choices(name, known)}"
                )

    @cached_property
    def identity(self) -> str:
        # The user's code may call any package that is installed.
        packages = sorted(f"{one.name} {one.version}" for one in distributions())
        return digest(self.estimator, repr(self.arguments), project_code_digest(), *packages)

    @property
    def trusted(self) -> list[str]:
        """The types that the user vouched for, by listing them or by naming the estimator."""
        self.check([], None)
        named = imported(self.estimator)
        return [*self._named_types, f"{named.__module__}.{named.__qualname__}"]

    def _built(self, values: Hyperparameters, seed: int) -> Any:
        estimator = imported(self.estimator)(**self.arguments)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed) | values)

    def weighs_classes(self, values: Hyperparameters) -> bool:
        return any(
            name.endswith(CLASS_WEIGHTINGS) and value is not None and value is not False
            for name, value in self._built(values, 0).get_params().items()
        )

    def encoding(self, values: Hyperparameters) -> EncodingSpec:
        return EncodingSpec(most_levels=32, scaled_target=False)

    def _fitted(self, examples: Examples, values: Hyperparameters, seed: int) -> Any:
        estimator, extras = self._built(values, seed), {}
        if examples.row_weights is not None:
            extras = dict.fromkeys(_weight_keywords(estimator), examples.row_weights)
        return estimator.fit(examples.inputs.astype(np.float64), examples.target, **extras)

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Learner:
        content = skops_files.dumps(self._fitted(examples, values, seed))
        return OwnEstimator(from_bytes(content), tuple(sorted(skops_files.held_types(content))))

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        yield outputs_of(self._fitted(examples, values, seed), inputs)
