"""One search inside this process, on one core, for comparing designs by loss and CPU time."""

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
from tuneline.execution.workers import Workers
from tuneline.families import FAMILIES
from tuneline.params import SplitParams, validate_params
from tuneline.workflow import tuning
from tuneline.workflow.settings import Settings


def search_once(table: str, seed: int, tune: dict, patches: dict | None = None) -> dict[str, float]:
    """The winner's cross-validated loss, the final model's test loss, and the CPU seconds."""
    prepared = BY_NAME[table].prepared(SplitParams(test_size=0.35, seed=seed))
    rows = prepared.training
    truth = prepared.target.values[prepared.fold_ids == TEST].astype(rows.target.dtype)
    params = validate_params({"data": {"path": "", "target": ""}, "seed": seed, "tune": tune})
    settings = Settings.of(params)
    objective = settings.objective(rows)
    metric, start = objective.metric, time.process_time()

    with ExitStack() as stack:
        for name, replacement in (patches or {}).items():
            stack.enter_context(patch(name, replacement))
        tuned = tuning.tune(stack.enter_context(Workers(rows, [])), settings, objective)
    seconds = time.process_time() - start
    outputs = tuned.fitted.model.outputs(prepared.test_features)
    # 1 - AUC, so that every loss is positive and ratios mean something.
    offset = 1.0 if metric.direction > 0 else 0.0
    return {
        "cv": offset + tuned.winner.loss,
        "test": offset + metric.loss(metric(objective.outcome(truth, outputs))),
        "seconds": seconds,
    }


def _one_core() -> None:
    for family in FAMILIES.values():
        family.load_libraries()

    os.environ["TUNELINE_JOBS"] = "1"
    threadpool_limits(1)


def measure_all(records: Records, keys: list[dict], measure: Callable[..., dict]) -> list[dict]:
    """Call `measure(**key)` for each key that has no record yet, one on each core."""
    with ProcessPoolExecutor(usable_cores(), initializer=_one_core) as pool:
        missing = [(key, pool.submit(measure, **key)) for key in keys if not records.find(key)]
        for key, future in missing:
            records.add(key | future.result())
    return [records.find(key) for key in keys]
