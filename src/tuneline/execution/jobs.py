"""The unit of work: one fit, described so fully that any worker gives the same result."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tuneline.arrays import Array, rows_of
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.folds import LARGEST_SAMPLE, sample_of, validation_rows
from tuneline.execution.stopping import Curve, steps_up_to, stop_early
from tuneline.execution.texts import TextScores, with_text_scores
from tuneline.families.encoded import Derived, Encoded, Sample, training_loss
from tuneline.families.family import Family
from tuneline.families.space import Hyperparameters
from tuneline.metrics.losses import Loss, with_class_weight
from tuneline.model.model import Member
from tuneline.user_code import described_error

KEPT_ENCODED_BYTES = 300_000_000


@dataclass(frozen=True)
class Job:
    family: Family
    values: Hyperparameters
    loss: Loss
    seed: int
    # The fold to predict. With none, fit all the training rows and return the member.
    fold: int | None = None
    # Train on a sample of at most this many rows.
    rows: int | None = None
    # Score the grown hyperparameter at rising steps from this one, until that no longer helps.
    earliest: int | None = None
    # The fold's scores of the text columns, which `Workers` adds on the way.
    texts: TextScores | None = field(default=None, compare=False)

    @property
    def description(self) -> str:
        """Equal for jobs that give the same result on one table."""
        settings = self.loss, self.seed, self.fold, self.rows, self.earliest
        return repr((self.family.identity, sorted(self.values.items()), *settings))


@dataclass(frozen=True)
class FitResult:
    """One of the three: a fold's curve, a member fitted on all the rows, or why the fit failed."""

    curve: Curve | None = None
    member: Member | None = None
    error: str | None = None


def watched_loss(
    loss: Loss, truth: Array, weights: Array | None, values: Hyperparameters
) -> Callable[[Array], float]:
    """What stopping and blending watch: unlike AUC or accuracy, it moves with every step."""
    weights = with_class_weight(truth, weights, values.get("class_weight"))
    return lambda predictions: loss.mean(truth, predictions, weights)


class JobRunner:
    """Runs jobs on one table, and encodes each fold once."""

    def __init__(self, rows: Dataset) -> None:
        self._rows = rows
        # Threads must not share LightGBM's datasets.
        self._local = threading.local()
        self._derived: dict[object, Derived] = {}

    def __call__(self, job: Job, threads: int = 1) -> FitResult:
        try:
            with np.errstate(all="ignore"):
                encoded = self._encoded(job)
                if job.fold is None:
                    return FitResult(member=encoded.fit(job.family, job.values, job.seed, threads))
                return FitResult(self._curve(job, encoded, validation_rows(self._rows, job.fold)))
        except TunelineError:
            raise
        except Exception as error:  # A library or the user's estimator may raise anything.
            return FitResult(error=described_error(error).splitlines()[0][:300])

    def _encoded(self, job: Job) -> Encoded:
        rows = self._rows
        kept: OrderedDict[object, Encoded] = vars(self._local).setdefault("kept", OrderedDict())
        spec = job.family.encoding(job.values)
        loss = training_loss(job.loss, job.values, rows.target)
        key = job.fold, job.rows, spec, loss
        if key not in kept:
            if job.fold is None and len(rows.target) > LARGEST_SAMPLE:
                # The largest fit of all needs the room that the samples took.
                kept.clear()
            while sum(one.examples.inputs.nbytes for one in kept.values()) > KEPT_ENCODED_BYTES:
                kept.popitem(last=False)
            chosen: Array | slice = slice(None)
            if job.fold is not None:
                chosen = sample_of(rows.trained_in(job.fold), job.rows)
            sample = Sample.of(with_text_scores(rows, job.texts), chosen, loss, spec.scaled_target)
            shared = job.fold, job.rows, loss
            if spec.derived and shared not in self._derived:
                self._derived[shared] = sample.derive()
            kept[key] = sample.encoded(spec, self._derived[shared] if spec.derived else None)
        kept.move_to_end(key)
        return kept[key]

    def _curve(self, job: Job, encoded: Encoded, held: Array) -> Curve:
        rows, family = with_text_scores(self._rows, job.texts), job.family
        most = job.values[family.grown] if family.grown else 1
        steps = [step for step in steps_up_to(most) if step >= (job.earliest or most)]
        staged = encoded.staged(family, job.values, job.seed, rows.features[held], steps)
        loss = watched_loss(job.loss, rows.target[held], rows_of(rows.weights, held), job.values)
        return stop_early(staged, steps, loss, family.fewest_steps)
