"""Fits on a Dask cluster. Workers need the same tuneline, and no shared disk."""

import logging
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import tuneline
from tuneline.data.dataset import Dataset
from tuneline.errors import TunelineError
from tuneline.execution.cache import code_digest
from tuneline.execution.jobs import FitResult, Job, JobRunner
from tuneline.families.custom import Custom
from tuneline.layout import ESTIMATORS
from tuneline.user_code import project_code

try:
    import distributed
except ImportError:
    raise TunelineError(
        "DASK_SCHEDULER_ADDRESS is set, but Dask is not installed. "
        "Install `tuneline[dask]`, or unset it."
    ) from None

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


def _installed() -> str:
    return f"tuneline {tuneline.__version__} (code and libraries {code_digest()[:8]})"


def _mismatch(where: str, found: str, wanted: str) -> TunelineError:
    return TunelineError(
        f"The Dask {where} has {found}, and this machine has {wanted}. "
        "Install the same versions on the scheduler and every worker, and restart them."
    )


class _Table(distributed.WorkerPlugin):
    """Dask hands a plugin to each worker once, and also to those that join or restart later."""

    def __init__(self, rows: Dataset) -> None:
        self.name = f"tuneline-{uuid.uuid4().hex}"
        self.rows, self.code, self.wanted = rows, project_code(), _installed()

    def setup(self, worker: Any) -> None:
        from threadpoolctl import threadpool_limits

        self.runner, self.found = JobRunner(self.rows), _installed()
        self.folder = Path(worker.local_directory) / self.name
        for name, content in self.code.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        for module in [one for one in sys.modules if one.partition(".")[0] == ESTIMATORS.name]:
            del sys.modules[module]
        sys.path.insert(0, str(self.folder))
        worker.tuneline_code = self.code
        # Sums over several BLAS threads round differently. Import first, so all are limited.
        import scipy.linalg  # noqa: F401

        threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        sys.path.remove(str(self.folder))


def _run(name: str, job: Job) -> FitResult:
    worker = distributed.get_worker()
    table: Any = worker.plugins[name]
    if table.found != table.wanted:
        raise _mismatch(f"worker {worker.address}", table.found, table.wanted)
    result: FitResult = table.runner(job)
    # A worker process can import only one `estimators` package at a time.
    if isinstance(job.family, Custom) and vars(worker)["tuneline_code"] != table.code:
        raise TunelineError(
            f"Another run with other code in {ESTIMATORS}/ is using the cluster. "
            "Run the two one after the other."
        )
    return result


def _check_workers(client: Any) -> None:
    client.wait_for_workers(1, timeout=WORKER_SECONDS)
    answers = {
        f"worker {where}": one for where, one in client.run(_installed, on_error="return").items()
    }
    try:
        answers["scheduler"] = client.run_on_scheduler(_installed)
    except Exception as error:  # Whatever unpickling raises where tuneline is absent.
        answers["scheduler"] = error
    wanted = _installed()
    for where, found in answers.items():
        if found != wanted:
            raise _mismatch(
                where, found if isinstance(found, str) else "no usable tuneline", wanted
            )


def _give_up_without_workers(
    client: Any, submitted: WeakSet[Future[FitResult]], done: threading.Event
) -> None:
    """Dask would wait for ever for a worker to come back."""
    try:
        while not done.wait(1):
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except Exception as error:  # A timeout, or any sign that the scheduler is gone.
        for future in list(submitted):
            with suppress(InvalidStateError):
                future.set_exception(error if isinstance(error, TimeoutError) else OSError())


@contextmanager
def dask_cluster(address: str, rows: Dataset) -> Iterator[Callable[[Job, int], Future[FitResult]]]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    advice = "Check the cluster, or unset DASK_SCHEDULER_ADDRESS. Finished fits are kept."
    try:
        client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise TunelineError(f"Cannot reach a Dask scheduler at {address}. {advice}") from None
    table, done = _Table(rows), threading.Event()
    submitted: WeakSet[Future[FitResult]] = WeakSet()
    try:
        _check_workers(client)
        client.register_plugin(table)
        executor = client.get_executor(pure=False)

        def submit(job: Job, threads: int) -> Future[FitResult]:
            future: Future[FitResult] = executor.submit(_run, table.name, job)
            submitted.add(future)
            return future

        watched = client, submitted, done
        threading.Thread(target=_give_up_without_workers, args=watched, daemon=True).start()
        yield submit
    except TimeoutError:
        raise TunelineError(f"The Dask scheduler at {address} has no workers. {advice}") from None
    except (distributed.KilledWorker, CancelledError, OSError) as error:
        raise TunelineError(
            f"The Dask cluster at {address} failed: {type(error).__name__}. {advice}"
        ) from None
    finally:
        done.set()
        with suppress(Exception):  # The scheduler may be gone.
            client.unregister_worker_plugin(table.name)
        client.close(timeout=CONNECT_SECONDS)
