"""One search inside this process, on one core, for comparing designs by loss and CPU time."""

import importlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.records import Records
from benchmarks.tables import BY_NAME
from tuneline.cores import usable_cores
from tuneline.data.splits import TEST
from tuneline.execution.cache import FitCache
from tuneline.execution.validation import Training
from tuneline.execution.workers import Workers
from tuneline.families import FAMILIES
from tuneline.families.recipe import restored
from tuneline.metrics.objective import outcome_of
from tuneline.params import SplitParams, validate_params
from tuneline.project.stages.settings import Settings
from tuneline.project.stages.tune import search_for
from tuneline.search.blending import blend


def search_once(table: str, seed: int, tune: dict, patches: dict | None = None) -> dict[str, float]:
    """The winner's cross-validated loss, the final model's test loss, and the CPU seconds."""
    prepared = BY_NAME[table].prepared(SplitParams(test_size=0.35, seed=seed))
    rows = prepared.training
    truth = prepared.target.values[prepared.fold_ids == TEST].astype(rows.target.dtype)
    params = validate_params({"data": {"path": "", "target": ""}, "seed": seed, "tune": tune})
    settings = Settings.of(params)
    objective = settings.objective(len(rows.schema.classes))
    metric, start = objective.metric, time.process_time()

    with ExitStack() as stack:
        for name, replacement in (patches or {}).items():
            stack.enter_context(patch(name, replacement))
        workers = stack.enter_context(Workers(rows, [], FitCache(None, "")))
        search = search_for(settings, workers)
        winner = search.run(params.tune.trials, params.tune.in_flight, lambda _: None)
        recipe = blend(search, winner, params.tune.blend).recipe
        state = Training(workers, FAMILIES, recipe, objective).state()
        seconds = time.process_time() - start
        outputs = restored(recipe, FAMILIES, state, 1)(prepared.test_features)
    # 1 - AUC, so that every loss is positive and ratios mean something.
    offset = 1.0 if metric.direction > 0 else 0.0
    return {
        "cv": offset + winner.loss,
        "test": offset + metric.loss(metric(outcome_of(truth, outputs, 0.5, 1))),
        "seconds": seconds,
    }


def _one_core() -> None:
    for library in FAMILIES["boosting"].libraries:
        importlib.import_module(library)

    os.environ["TUNELINE_JOBS"] = "1"
    threadpool_limits(1)


def measure_all(records: Records, keys: list[dict], measure: Callable[..., dict]) -> list[dict]:
    """Call `measure(**key)` for each key that has no record yet, one on each core."""
    with ProcessPoolExecutor(usable_cores(), initializer=_one_core) as pool:
        missing = [(key, pool.submit(measure, **key)) for key in keys if not records.find(key)]
        for key, future in missing:
            records.add(key | future.result())
    return [records.find(key) for key in keys]
