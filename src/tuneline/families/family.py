"""What a model family declares and does. To add one, subclass `Family` and list it in FAMILIES."""

import importlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from tuneline.arrays import Array
from tuneline.families.space import Choice, Dimension, Hyperparameters, Range, bounds, nearest
from tuneline.metrics.losses import Loss, with_class_weight
from tuneline.model.learners.learner import Learner
from tuneline.model.transforms.transform import EncodingSpec


@dataclass(frozen=True)
class Tunable:
    default: Any
    allowed: Dimension
    searched: Dimension
    comment: str


CLASS_WEIGHT = Tunable(
    None, Choice((None, "balanced")), Choice((None,)), "null, or balanced to favour rare classes"
)
RAMPS = Tunable(
    0, Range(0, 64, integer=True), Choice((0, 4, 12)), "also cut each number into pieces"
)


DERIVED = Tunable(
    False, Choice((False, True)), Choice((False, True)), "add features from pairs of columns"
)
LOG_SCALE = Tunable(
    False,
    Choice((False, True)),
    Choice((False, True)),
    "for a skewed target that is never negative",
)


@dataclass(frozen=True)
class Examples:
    """Encoded training rows. Classes are numbered with no gaps, and numbers are scaled."""

    inputs: Array
    target: Array
    loss: Loss
    categorical: list[int]
    # The user's, with a mean of 1.
    row_weights: Array | None = None
    # For what a family builds from the rows and can use again, such as LightGBM's bins.
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def classes(self) -> int:
        return self.loss.classes

    def weights(self, values: Hyperparameters) -> Array | None:
        return with_class_weight(self.target, self.row_weights, values.get("class_weight"))


class Family(ABC):
    name: str
    tunables: Mapping[str, Tunable]
    # The hyperparameter that counts trees or epochs. One fit scores many values of it.
    grown: str | None = None
    # The hyperparameter that counts copies which are averaged.
    averaged: str | None = None
    # The first steps are too noisy to stop on.
    fewest_steps = 1
    depends_on_seed = True
    # Above 1 where another trial costs more, or gains less, than one of boosting.
    turns_per_trial = 1
    # Whether its trials may be blended with another family's winner.
    joins_others = True
    # Their versions decide a fit, beside NumPy's and SciPy's.
    packages: Sequence[str] = ()
    # Slow imports, made once before the workers fork.
    libraries: Sequence[str] = ()

    @abstractmethod
    def encoding(self, values: Hyperparameters) -> EncodingSpec: ...

    @abstractmethod
    def fit(self, examples: Examples, values: Hyperparameters, seed: int, threads: int) -> Learner:
        """The result must not depend on `threads`."""

    def can_fit(self, loss: Loss) -> bool:
        return True

    def weighs_classes(self, values: Hyperparameters) -> bool:
        """Whether the user asked that some classes count for more than their rows do."""
        return values.get("class_weight") is not None

    def load_libraries(self) -> None:
        for library in self.libraries:
            importlib.import_module(library)

    def staged(
        self,
        examples: Examples,
        values: Hyperparameters,
        seed: int,
        inputs: Array,
        steps: Sequence[int],
    ) -> Iterator[Array]:
        """Predictions for `inputs` at each of the rising `steps`. A grown family overrides it."""
        yield self.fit(examples, values, seed, 1)(inputs)

    def seed_for(self, seed: int) -> int:
        """0 where it changes nothing, so that runs under other seeds share the fit."""
        return seed if self.depends_on_seed else 0

    def search_params(
        self, values: Hyperparameters, space: Mapping[str, Dimension], rows: int
    ) -> Hyperparameters:
        """A cheaper model that ranks candidates as the final one would."""
        return values | ({self.grown: bounds(space[self.grown]).high} if self.grown else {})

    def tune_after_fit(
        self, predictions: Array, loss: Callable[[Array], float], space: Mapping[str, Dimension]
    ) -> tuple[Array, Hyperparameters]:
        """Settle the hyperparameters that need no new fit, from out-of-fold predictions."""
        return predictions, {}

    def final_params(
        self, values: Hyperparameters, steps: int, space: Mapping[str, Dimension]
    ) -> Hyperparameters:
        """The hyperparameters to ship, given the steps at which the draft was best."""
        return values | ({self.grown: nearest(space[self.grown], steps)} if self.grown else {})

    def quick_params(self, values: Hyperparameters, rows: int) -> Hyperparameters:
        """A cheaper model that errs as the one with these final hyperparameters does."""
        return values

    @property
    def settled(self) -> Sequence[str]:
        """Hyperparameters that `tune_after_fit` and `final_params` set, and no optimiser."""
        return [self.grown] if self.grown else []

    @property
    def identity(self) -> str:
        """What tells this family's cached fits from another's."""
        return self.name

    @property
    def defaults(self) -> Hyperparameters:
        return {name: tunable.default for name, tunable in self.tunables.items()}

    @property
    def searched(self) -> dict[str, Dimension]:
        return {name: tunable.searched for name, tunable in self.tunables.items()}

    def ranges_for(self, cells: int, outputs: int) -> dict[str, Dimension]:
        """Ranges that suit a table of this size better than the defaults."""
        return {}

    def starts(self, is_classifier: bool) -> list[Hyperparameters]:
        """Points that did well on other tables, from benchmarks/learn_starts.py."""
        learnt = json.loads((files("tuneline.families") / "starts.json").read_bytes())
        starts = learnt.get(self.name, {}).get(task_name(is_classifier), [{}])
        return [self.defaults | start for start in starts]


Families = Mapping[str, Family]


def task_name(is_classifier: bool) -> str:
    return "classification" if is_classifier else "regression"
