"""Fitting and cross-validating fixed hyperparameters: what every stage and the estimators share."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np

from tuneline.arrays import Array
from tuneline.console import number
from tuneline.cores import usable_cores
from tuneline.errors import TunelineError
from tuneline.execution.folds import ENOUGH_TO_RANK, Validated, folds_to_use, largest_sample
from tuneline.execution.jobs import FitResult, Job
from tuneline.execution.workers import Workers
from tuneline.families.family import Families
from tuneline.metrics.objective import Objective
from tuneline.metrics.out_of_fold import OutOfFold
from tuneline.metrics.outcomes import Classified
from tuneline.model.adjustments import Adjustment
from tuneline.model.blend_spec import BlendSpec
from tuneline.model.model import Member, Model
from tuneline.workflow.adjusting import adjustments_for, carried_over, fixed_threshold
from tuneline.workflow.background import background_for
from tuneline.workflow.conformal import intervals_for

# Members of one family must not make the same random draws.
MEMBER_SEED_STEP = 10_007
Futures = Sequence[Future[FitResult]]


@dataclass(frozen=True)
class FittedModel:
    model: Model
    # None if neither the caller nor the threshold rule asked for it.
    out_of_fold: OutOfFold | None
    notes: list[str]


def _shortfall(objective: Objective, out_of_fold: OutOfFold | None) -> Iterator[str]:
    rule, pooled = objective.rule, out_of_fold and out_of_fold.pooled
    if isinstance(pooled, Classified) and (reached := rule.shortfall(pooled.confusion)) is not None:
        yield (
            f"No threshold reaches {rule.name} {rule.number:g} out of fold. "
            f"The nearest gives {number(reached)}, and is used."
        )


def _ignored_costs(objective: Objective) -> Iterator[str]:
    false_positive, false_negative = objective.terms.costs
    if objective.metric.name == "cost" and not objective.rule.name:
        balance = false_positive / (false_positive + false_negative)
        if not math.isclose(balance, objective.rule.number, rel_tol=0.1):
            yield (
                f"The threshold is fixed at {objective.rule.number:g}, and these costs balance "
                f"near {balance:.2g}. For the cheapest decisions, set objective.threshold: cost."
            )


class BlendJobs:
    """A blend being fitted on all the rows and, if needed, on the folds."""

    def __init__(
        self,
        workers: Workers,
        families: Families,
        spec: BlendSpec,
        objective: Objective,
        validate: bool,
        alone: bool = True,
        whole: bool = True,
    ) -> None:
        self._workers, self._spec, self._objective = workers, spec, objective
        self._jobs = []
        for place, member in enumerate(spec.members):
            family, seed = families[member.family], (spec.seed + place * MEMBER_SEED_STEP) % 2**31
            values = family.defaults | member.values
            self._jobs.append(Job(family, values, objective.loss, family.seed_for(seed)))
        self._folds = folds_to_use(workers.rows) if validate else []
        cores = usable_cores() if alone and not validate else 1
        threads = max(1, cores // len(self._jobs))
        self._whole = [workers.submit(job, threads) for job in self._jobs] if whole else []
        self._parts = self._submitted(self._jobs, self._folds)

    def _submitted(self, jobs: Sequence[Job], folds: Sequence[int]) -> list[Futures]:
        return [[self._workers.submit(replace(job, fold=fold)) for job in jobs] for fold in folds]

    def _results(self, futures: Futures) -> Iterator[FitResult]:
        for member, future in zip(self._spec.members, futures, strict=True):
            result = self._workers.result(future)
            if result.error:
                raise TunelineError(
                    f"Fitting {member.family} failed: {result.error}. Check its hyperparameters."
                )
            yield result

    def _outputs(self, parts: Sequence[Futures]) -> Array:
        folds = [[one.curve for one in self._results(futures) if one.curve] for futures in parts]
        return np.concatenate(
            [self._spec.mean(curve.predictions[-1] for curve in curves) for curves in folds]
        )

    def quick_out_of_fold(self) -> tuple[Validated, Array]:
        """The outputs of drafts of the members, on as few folds as the search uses."""
        rows = self._workers.rows
        drafts = [
            replace(
                job,
                values=job.family.quick_params(job.values, len(rows.target)),
                seed=job.family.seed_for(self._spec.seed),
                rows=largest_sample(rows),
            )
            for job in self._jobs
        ]
        folds = folds_to_use(rows, ENOUGH_TO_RANK)
        outputs = self._outputs(self._submitted(drafts, folds))
        # The search's drafts add their trees in other batches, which changes the last digits.
        return Validated.of(rows, folds), outputs.astype(np.float32).astype(np.float64)

    def out_of_fold_by_member(self) -> list[Array]:
        folds = [[one.curve for one in self._results(each) if one.curve] for each in self._parts]
        return [
            np.concatenate([curve.predictions[-1] for curve in curves])
            for curves in zip(*folds, strict=True)
        ]

    def members(self) -> list[Member]:
        return [one.member for one in self._results(self._whole) if one.member]

    def fitted(self, adjustments: list[Adjustment]) -> FittedModel:
        rows, out_of_fold = self._workers.rows, None
        threshold = fixed_threshold(self._objective, adjustments)
        if self._folds:
            outputs = self._outputs(self._parts)
            for adjustment in adjustments:
                outputs = adjustment(outputs)
            out_of_fold = Validated.of(rows, self._folds).scored(
                self._objective, outputs, threshold
            )
            threshold = out_of_fold.threshold
        assert threshold is not None, "a rule needs the folds"
        members = self.members()
        model = Model(rows.schema, self._spec, members, threshold, rows.fingerprint, adjustments)
        model = self._workers.texts.added_to(model)
        notes = [*_shortfall(self._objective, out_of_fold), *_ignored_costs(self._objective)]
        return FittedModel(model, out_of_fold, notes)


def fit(
    workers: Workers,
    families: Families,
    spec: BlendSpec,
    objective: Objective,
    validate: bool = False,
) -> FittedModel:
    jobs = BlendJobs(workers, families, spec, objective, validate or bool(objective.rule.name))
    validated, outputs = jobs.quick_out_of_fold()
    weighs = any(families[one.family].weighs_classes(one.values) for one in spec.members)
    fitted = jobs.fitted(adjustments_for(objective, workers.rows, validated, outputs, weighs))
    model = replace(fitted.model, background=background_for(workers.texts.scored()))
    if not objective.loss.classes:
        intervals = intervals_for(workers.rows, validated, model.adjusted(outputs))
        model = replace(model, intervals=intervals)
    return replace(fitted, model=model)


def refit(workers: Workers, families: Families, model: Model, objective: Objective) -> Model:
    """The same blend on the workers' rows. What was chosen out of fold stays as it is."""
    rows, jobs = workers.rows, BlendJobs(workers, families, model.spec, objective, validate=False)
    model = carried_over(model, rows, objective)
    model = replace(model, schema=rows.schema, background=background_for(workers.texts.scored()))
    model = replace(model, members=jobs.members(), trained_on=rows.fingerprint)
    return workers.texts.added_to(model)
