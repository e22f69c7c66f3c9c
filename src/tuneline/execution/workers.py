"""Where fits run: in this process, in local worker processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.cache import FitCache
from tuneline.execution.jobs import FitResult, Job, JobRunner
from tuneline.execution.texts import TextFits
from tuneline.families.family import Family

Submit = Callable[[Job, int], Future[FitResult]]
_runner: JobRunner


def _start_worker(rows: Dataset) -> None:
    global _runner
    _runner = JobRunner(rows)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Job, threads: int) -> FitResult:
    return _runner(job, threads)


def _finished(result: FitResult) -> Future[FitResult]:
    future: Future[FitResult] = Future()
    future.set_result(result)
    return future


@contextmanager
def in_threads(rows: Dataset) -> Iterator[Submit]:
    """For a caller's own process, where forking is unsafe and spawning needs a `__main__` guard."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    runner, pool = JobRunner(rows), ThreadPoolExecutor(usable_cores())
    # Sums over several BLAS threads round differently. SciPy's is imported, so it is limited too.
    with threadpool_limits(1, "blas"):
        try:
            yield lambda job, threads: pool.submit(runner, job, threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def in_processes(rows: Dataset) -> Iterator[Submit]:
    if usable_cores() == 1:
        runner = JobRunner(rows)
        yield lambda job, threads: _finished(runner(job))
        return
    # Forked workers share the table and the imports. Only Linux forks safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(usable_cores(), context, _start_worker, (rows,))
    others = set(multiprocessing.active_children())
    try:
        yield lambda job, threads: pool.submit(_run, job, threads)
    except BrokenExecutor:
        raise TunelineError(
            "A worker process was killed, most likely for lack of memory. Run again with fewer "
            "workers, such as TUNELINE_JOBS=1. Finished fits are kept."
        ) from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(wait=False, cancel_futures=True)


class Workers(AbstractContextManager["Workers"]):
    """Runs each job once. The workers start only when the cache lacks one."""

    def __init__(
        self,
        rows: Dataset,
        families: Iterable[Family],
        cache: FitCache | None = None,
        locally: Callable[[Dataset], AbstractContextManager[Submit]] = in_processes,
    ) -> None:
        self.rows, self._families, self._cache, self._locally = rows, list(families), cache, locally
        self.texts, self._stack = TextFits(rows), ExitStack()
        self._submit: Submit | None = None
        self._unsaved: dict[Future[FitResult], str] = {}
        self._learnt: dict[str, FitResult] = {}
        self.fitted = self.reused = 0

    def learn(self, job: Job, result: FitResult) -> None:
        """Take a result that is known from another job."""
        self._learnt[job.description] = result

    def submit(self, job: Job, threads: int = 1) -> Future[FitResult]:
        if self._learnt and (known := self._learnt.get(job.description)):
            return _finished(known)
        key = self._cache.key(job) if self._cache else ""
        if self._cache and (cached := self._cache.get(key)):
            self.reused += 1
            return _finished(cached)
        if self._submit is None:
            # A user's estimator may warn in every fit. Threads cannot each restore the filters.
            self._stack.enter_context(warnings.catch_warnings(action="ignore"))
            self._submit = self._stack.enter_context(self._place())
        future = self._submit(replace(job, texts=self.texts.scores(job.fold)), threads)
        self.fitted += 1
        self._unsaved[future] = key
        if future.done():
            self.result(future)
        return future

    def _place(self) -> AbstractContextManager[Submit]:
        if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
            from tuneline.execution.cluster import dask_cluster

            return dask_cluster(address, self.rows)
        for family in self._families:
            family.load_libraries()
        return self._locally(self.rows)

    def result(self, future: Future[FitResult]) -> FitResult:
        result = future.result()
        key = self._unsaved.pop(future, None)
        # A failure may be a passing one, such as a lack of memory.
        if self._cache and key and not result.error:
            self._cache.put(key, result)
        return result

    def __exit__(self, *raised: Any) -> bool | None:
        if self._cache:
            self._cache.prune()
        return self._stack.__exit__(*raised)
