"""What a family's fit leaves behind."""

from abc import ABC, abstractmethod

from tuneline.arrays import Array


class Learner(ABC):
    """A frozen dataclass whose fields are arrays and plain values, and are saved."""

    @abstractmethod
    def __call__(self, inputs: Array, threads: int = 1) -> Array:
        """For each encoded row, class probabilities or a number on the scale that was fitted."""

    def parts(self, count: int) -> "list[Learner]":
        """That many independent learners of which this is the mean, if it is made of such."""
        return []
