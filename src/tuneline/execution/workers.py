"""Where fits run: in this process, in local worker processes, or on a Dask cluster."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from tuneline.arrays import Arrays
from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.cache import FitCache, project_cache_folder
from tuneline.execution.fits import Fit, Fitter, failure
from tuneline.families.family import Family

Submit = Callable[[Fit, int], Future[Arrays]]
_fitter: Fitter


def _start_worker(rows: Dataset) -> None:
    global _fitter
    _fitter = Fitter(rows)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(fit: Fit, threads: int) -> Arrays:
    return _fitter(fit, threads)


def _finished(result: Arrays) -> Future[Arrays]:
    future: Future[Arrays] = Future()
    future.set_result(result)
    return future


@contextmanager
def _this_machine(rows: Dataset, families: Iterable[Family]) -> Iterator[Submit]:
    if usable_cores() == 1:
        fitter = Fitter(rows)
        yield lambda fit, threads: _finished(fitter(fit))
        return
    # Forked workers share the table and the imports. Only Linux forks safely.
    for library in sorted({library for family in families for library in family.libraries}):
        importlib.import_module(library)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(usable_cores(), context, _start_worker, (rows,))
    others = set(multiprocessing.active_children())
    try:
        # The first job forks the workers. Saving a model's slow import can then run beside them.
        pool.submit(int)
        threading.Thread(target=importlib.import_module, args=["skops.io"], daemon=True).start()
        yield lambda fit, threads: pool.submit(_run, fit, threads)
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
    """Runs each fit once. The workers start only when the cache lacks one."""

    def __init__(
        self, rows: Dataset, families: Iterable[Family], cache: FitCache | None = None
    ) -> None:
        self.rows = rows
        self._families = list(families)
        self._cache = cache or FitCache(project_cache_folder(), rows.fingerprint)
        self._stack = ExitStack()
        self._submit: Submit | None = None
        self._unsaved: dict[Future[Arrays], str] = {}
        self.fitted = self.reused = 0

    def submit(self, fit: Fit, threads: int = 1) -> Future[Arrays]:
        key = self._cache.key(fit)
        if (cached := self._cache.get(key)) is not None:
            self.reused += 1
            return _finished(cached)
        if self._submit is None:
            self._submit = self._stack.enter_context(self._place())
        future = self._submit(fit, threads)
        self.fitted += 1
        self._unsaved[future] = key
        if future.done():
            self.result(future)
        return future

    def _place(self) -> AbstractContextManager[Submit]:
        if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
            from tuneline.execution.cluster import dask_cluster

            return dask_cluster(address, self.rows)
        return _this_machine(self.rows, self._families)

    def result(self, future: Future[Arrays]) -> Arrays:
        result = future.result()
        key = self._unsaved.pop(future, None)
        # A failure may be a passing one, such as a lack of memory.
        if key and not failure(result):
            self._cache.put(key, result)
        return result

    def __exit__(self, *raised: Any) -> bool | None:
        self._cache.prune()
        return self._stack.__exit__(*raised)
