"""The user's own scikit-learn estimator, named in params.yaml, as a family."""

import pkgutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from tuneline.arrays import Array, Arrays, from_bytes
from tuneline.errors import TunelineError, choices
from tuneline.families.family import Examples, Family, Predict
from tuneline.families.space import Hyperparameters
from tuneline.hashing import digest
from tuneline.layout import ESTIMATORS
from tuneline.metrics.information import class_probabilities
from tuneline.model import storage
from tuneline.model.encoding import Style


def _find_project_code() -> None:
    """The `tuneline` script, unlike `python -m`, does not look in the current folder."""
    if ESTIMATORS.is_dir() and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def project_code() -> dict[str, bytes]:
    """The files in the project's estimators folder, by path."""
    paths = [path for path in ESTIMATORS.rglob("*") if "__pycache__" not in path.parts]
    return {path.as_posix(): path.read_bytes() for path in sorted(paths) if path.is_file()}


def project_code_digest() -> str:
    return digest(*(part for name, content in project_code().items() for part in (name, content)))


def _imported(path: str) -> Any:
    _find_project_code()
    return pkgutil.resolve_name(path)


class Custom(Family):
    # It would make a built-in winner's file need trust, and the user's code.
    joins_others = False

    def __init__(
        self, name: str, estimator: str, arguments: Hyperparameters, trusted: Iterable[str]
    ) -> None:
        self.name, self.estimator, self.arguments = name, estimator, arguments
        self._named_types = list(trusted)
        self.tunables = {}

    @classmethod
    def for_loading(cls, trusted: Iterable[str]) -> "Custom":
        """A saved estimator needs no definition, and its file is never asked for one."""
        _find_project_code()
        return cls("custom", "", {}, trusted)

    def check(self, names: Iterable[str], is_classifier: bool | None) -> None:
        """Raise ValueError unless the estimator builds, suits the task and takes these names."""
        top = self.estimator.replace(":", ".").partition(".")[0]
        if top != ESTIMATORS.name and (Path(f"{top}.py").exists() or any(Path(top).glob("*.py"))):
            raise ValueError(
                f"DVC would miss edits to {top}. Move it into {ESTIMATORS}/, "
                f"and name it {ESTIMATORS}.{self.estimator}."
            )
        try:
            estimator = self._built({}, 0)
        except Exception as error:  # The user's code may raise anything.
            raise ValueError(
                f"cannot build {self.estimator}: {type(error).__name__}: {error}"
            ) from None
        from sklearn import base

        if is_classifier is not None and base.is_classifier(estimator) != is_classifier:
            raise ValueError(
                f"this target needs a {'classifier' if is_classifier else 'regressor'}."
            )
        if is_classifier and not any(
            hasattr(estimator, one) for one in ("predict_proba", "decision_function")
        ):
            raise ValueError("a classifier needs predict_proba or decision_function.")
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
        if not self.estimator:
            return self._named_types
        self.check([], None)
        named = _imported(self.estimator)
        return [*self._named_types, f"{named.__module__}.{named.__qualname__}"]

    def _built(self, values: Hyperparameters, seed: int) -> Any:
        estimator = _imported(self.estimator)(**self.arguments)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed) | values)

    def style(self, values: Hyperparameters) -> Style:
        return Style(most_levels=32, scaled_target=False)

    def _fitted(self, examples: Examples, values: Hyperparameters, seed: int) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._built(values, seed).fit(
                examples.inputs.astype(np.float64), examples.target
            )

    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Arrays:
        return {"estimator": from_bytes(storage.dumps(self._fitted(examples, values, seed)))}

    def grow(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        yield _outputs(self._fitted(examples, values, seed), inputs)

    def restore(self, state: Arrays, threads: int) -> Predict:
        try:
            estimator = storage.loads(state["estimator"].tobytes(), self.trusted)
        except (ImportError, AttributeError) as error:
            raise TunelineError(
                f"The model needs code that cannot be imported: {error}. "
                f"Run this in the folder that holds {ESTIMATORS}/, or install that package."
            ) from None
        return lambda inputs: _outputs(estimator, inputs)


def _outputs(estimator: Any, inputs: Array) -> Array:
    inputs = inputs.astype(np.float64)
    if not hasattr(estimator, "classes_"):
        return np.asarray(estimator.predict(inputs), np.float64)
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs), np.float64)
    return class_probabilities(estimator.decision_function(inputs))
