"""One search inside this process, on one core, for comparing designs by loss and CPU time."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.records import Records
from benchmarks.tables import BY_NAME
from tuneline.data.splits import TEST
from tuneline.machine import usable_cores
from tuneline.metrics.objective import outcome_of
from tuneline.models.fitting import Fitted
from tuneline.params import SplitParams, validate_params
from tuneline.search.cache import FitCache
from tuneline.search.search import Search
from tuneline.search.validation import Training
from tuneline.search.workers import Workers
from tuneline.stages.settings import Settings
from tuneline.stages.tune import contenders


def search_once(
    table: str, seed: int, tune: dict, budgets: Sequence[int], patches: dict | None = None
) -> dict[str, list[float]]:
    """At each budget: cross-validated loss, the refit's test loss, and CPU seconds for both."""
    prepared = BY_NAME[table].prepared(SplitParams(test_size=0.35, seed=seed))
    rows = prepared.training
    truth = prepared.target.values[prepared.places == TEST].astype(rows.target.dtype)
    params = validate_params({"data": {"path": "", "target": ""}, "seed": seed, "tune": tune})
    settings = Settings.of(params)
    objective = settings.objective(len(rows.schema.classes))
    metric, leaders = objective.metric, []
    # 1 - AUC, so that every loss is positive and ratios mean something.
    offset = 1.0 if metric.direction > 0 else 0.0

    with ExitStack() as stack:
        for name, replacement in (patches or {}).items():
            stack.enter_context(patch(name, replacement))
        workers = stack.enter_context(Workers(rows, [], FitCache(None, "")))
        search = Search(workers, contenders(settings, rows), objective, seed)
        start = time.process_time()
        search.run(
            max(budgets),
            params.tune.in_flight,
            lambda _: leaders.append(
                (
                    search.leader.loss,
                    search.leader,
                    search.final_values(search.leader),
                    time.process_time() - start,
                )
            ),
        )

        @cache
        def refit(trial: object) -> tuple[float, float]:
            values = next(values for _, leader, values, _ in leaders if leader is trial)
            begun = time.process_time()
            state = Training(workers, trial.family, values, seed, objective).state()
            seconds = time.process_time() - begun
            outputs = Fitted(trial.family, state, 1)(prepared.test_features)
            return metric.loss(metric(outcome_of(truth, outputs, 0.5, 1))), seconds

        found = [leaders[min(budget, len(leaders)) - 1] for budget in budgets]
        return {
            "cv": [offset + loss for loss, *_ in found],
            "test": [offset + refit(trial)[0] for _, trial, *_ in found],
            "seconds": [seconds + refit(trial)[1] for _, trial, _, seconds in found],
        }


def _one_core() -> None:
    import lightgbm  # noqa: F401

    os.environ["TUNELINE_JOBS"] = "1"
    threadpool_limits(1)


def measure_all(records: Records, keys: list[dict], measure: Callable[..., dict]) -> list[dict]:
    """Call `measure(**key)` for each key that has no record yet, one on each core."""
    with ProcessPoolExecutor(usable_cores(), initializer=_one_core) as pool:
        missing = [(key, pool.submit(measure, **key)) for key in keys if not records.find(key)]
        for key, future in missing:
            records.add(key | future.result())
    return [records.find(key) for key in keys]
