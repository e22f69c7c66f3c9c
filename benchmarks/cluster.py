"""Dask's overhead for each fit, and a simulation of the search on more cores than are here."""

import argparse
import heapq
import os
import time
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import distributed
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.records import print_markdown
from benchmarks.tables import BY_NAME
from tuneline.execution.cache import FitCache
from tuneline.execution.jobs import Job, JobRunner
from tuneline.execution.workers import Workers
from tuneline.families import FAMILIES
from tuneline.params import SplitParams, validate_params
from tuneline.workflow.settings import Settings
from tuneline.workflow.tuning import search_for

TINY_FITS = 100
SETTINGS = Settings.of(validate_params({"data": {"path": "", "target": ""}}))


def seconds_per_fit(rows) -> float:
    linear, loss = FAMILIES["linear"], SETTINGS.objective(rows).loss
    with Workers(rows, [linear]) as workers:
        for _ in range(2):
            start = time.perf_counter()
            for seed in range(TINY_FITS):
                workers.result(workers.submit(Job(linear, linear.defaults, loss, seed, fold=0)))
    return (time.perf_counter() - start) / TINY_FITS


class Simulated:
    """Stands in for Workers. Fits are real and timed once; the cores and the clock are pretend."""

    def __init__(self, rows, cores: int, overhead: float, recorded: dict) -> None:
        self.rows, self.overhead, self.recorded = rows, overhead, recorded
        self.runner, self.key = JobRunner(rows), FitCache(Path(), "").key
        self.free, self.ending, self.order = [0.0] * cores, [], count()
        self.now, self.resumed = 0.0, time.process_time()

    def _count_the_coordinators_time(self) -> None:
        self.now += time.process_time() - self.resumed

    def submit(self, job: Job) -> Future:
        key = self.key(job)
        self._count_the_coordinators_time()
        if key not in self.recorded:
            start = time.process_time()
            self.recorded[key] = self.runner(job), time.process_time() - start
        result, seconds = self.recorded[key]
        end = max(self.now, heapq.heappop(self.free)) + seconds + self.overhead
        future = Future()
        future.set_result(result)
        heapq.heappush(self.free, end)
        heapq.heappush(self.ending, (end, next(self.order), future))
        self.resumed = time.process_time()
        return future

    def wait(self, *_, **__) -> SimpleNamespace:
        self._count_the_coordinators_time()
        end, _, future = heapq.heappop(self.ending)
        self.now, self.resumed = max(self.now, end), time.process_time()
        return SimpleNamespace(done=[future])

    def result(self, future: Future):
        return future.result()


def simulate(
    rows, trials: int, cores: int, in_flight: int, overhead: float, recorded: dict
) -> float:
    workers = Simulated(rows, cores, overhead, recorded)
    with patch("tuneline.search.search.wait", workers.wait):
        search_for(workers, SETTINGS, SETTINGS.objective(rows)).run(
            trials, in_flight, lambda _: None
        )
    return workers.now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=256)
    trials = parser.parse_args().trials
    threadpool_limits(1)
    rows = BY_NAME["credit_data"].prepared(SplitParams()).training
    with patch.dict(os.environ, TUNELINE_JOBS="1"):
        alone = seconds_per_fit(rows)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        patch.dict(os.environ, DASK_SCHEDULER_ADDRESS=cluster.scheduler_address),
    ):
        overhead = seconds_per_fit(rows) - alone
    print(f"Dask adds {1000 * overhead:.0f} ms to each fit.\n")
    found, recorded = [], {}
    for cores in (8, 32, 128):
        one, many = (
            simulate(rows, trials, count, 2 * cores, overhead, recorded) for count in (1, cores)
        )
        found.append(
            {
                "cores": cores,
                "tune.in_flight": 2 * cores,
                "simulated speed-up over one core": f"{one / many:.0f}x",
            }
        )
    print_markdown(pd.DataFrame(found))


if __name__ == "__main__":
    main()
