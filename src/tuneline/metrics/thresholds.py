"""Turning probabilities into labels, and the rules that choose where."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.errors import choices
from tuneline.metrics import labels
from tuneline.metrics.outcomes import Classified, sweep

DEFAULT_THRESHOLD = 0.5
# Above every probability, for when flagging no row is best.
NEVER = 1.000001
Formula = Callable[[Array], Array]
# Many classes may have one each: the class whose probability is the largest multiple of it wins.
Threshold = float | Array

# What each rule makes as high as it can, given the confusion matrix at every threshold.
BEST: dict[str, Callable[[Array, Classified], Array]] = {
    "f_beta": lambda confusions, outcome: labels.f_beta(confusions, outcome.beta),
    "kappa": lambda confusions, _: labels.kappa(confusions),
    "youden": lambda confusions, _: labels.youden(confusions),
    "cost": lambda confusions, outcome: -labels.cost(confusions, outcome.costs),
}
# The rate that must reach the floor, and the rate to make as high as that allows.
FLOORS: dict[str, tuple[Formula, Formula]] = {
    "recall": (labels.recall, labels.specificity),
    "specificity": (labels.specificity, labels.recall),
    "precision": (labels.precision, labels.recall),
}
EXAMPLES = [*BEST, *(f"{floor}:0.9" for floor in FLOORS)]


def predicted_classes(probabilities: Array, threshold: Threshold) -> Array:
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] >= threshold).astype(np.intp)
    if isinstance(threshold, np.ndarray):
        probabilities = probabilities / threshold
    return np.asarray(probabilities.argmax(axis=1))


@dataclass(frozen=True)
class ThresholdRule:
    """A rule's name, if any, and its number: the floor, or the fixed threshold itself."""

    name: str | None = None
    number: float = DEFAULT_THRESHOLD

    @classmethod
    def parse(cls, text: str) -> "ThresholdRule":
        name, _, number = (part.strip() for part in text.rpartition(":"))
        if not name and number in BEST:
            return cls(number)
        try:
            if (not name or name in FLOORS) and 0 <= float(number) <= 1:
                return cls(name or None, float(number))
        except ValueError:
            pass
        raise ValueError(
            f"{text!r} is not a number from 0 to 1 or a rule. {choices(text, EXAMPLES)}"
        )

    def choose(self, outcome: Classified) -> float:
        """The rule's threshold on these rows. A floor that none reaches gets the nearest one."""
        if self.name is None:
            return self.number
        order = np.argsort(-outcome.scored[:, 1])
        scores, hits = outcome.scored[order, 1], outcome.truth[order] == 1
        swept = sweep(scores, hits, rows_of(outcome.weights, order))
        confusions = swept.confusions()
        if self.name in BEST:
            merits = np.nan_to_num(BEST[self.name](confusions, outcome), nan=-np.inf)
            best = int(merits.argmax())
            nobody = np.array([[swept.negatives, 0], [swept.positives, 0]])
            if BEST[self.name](nobody, outcome) > merits[best]:
                return NEVER
        else:
            held, raised = (np.nan_to_num(rate(confusions)) for rate in FLOORS[self.name])
            best = int(np.lexsort((held, raised, np.minimum(held, self.number)))[-1])
        # Halfway to the next score, which gives the same labels here and the most room on new rows.
        lowest_in, highest_out = np.append(swept.thresholds, 0.0)[best : best + 2]
        halfway = (lowest_in + highest_out) / 2
        return float(halfway if halfway > highest_out else lowest_in)

    def shortfall(self, confusion: Array) -> float | None:
        """The rate that was reached, if it is under the rule's floor."""
        if self.name not in FLOORS:
            return None
        reached = float(FLOORS[self.name][0](confusion))
        return reached if reached < self.number else None
