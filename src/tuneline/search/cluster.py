"""Fits on a Dask cluster. Workers need the same tuneline, and no shared disk."""

import logging
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tuneline
from tuneline.arrays import Arrays
from tuneline.data.dataset import TrainingRows
from tuneline.errors import TunelineError
from tuneline.files import ESTIMATORS
from tuneline.models.families.custom import project_code
from tuneline.search.cache import code_digest
from tuneline.search.fits import Fit, Fitter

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
        f"The Dask worker {where} has {found}, and this machine has {wanted}. "
        "Install the same versions on every worker, and restart them."
    )


class _Table(distributed.WorkerPlugin):
    """Dask hands a plugin to each worker once, and also to those that join or restart later."""

    def __init__(self, rows: TrainingRows) -> None:
        self.name = f"tuneline-{uuid.uuid4().hex}"
        self.rows, self.code, self.wanted = rows, project_code(), _installed()

    def setup(self, worker: Any) -> None:
        from threadpoolctl import threadpool_limits

        self.fitter, self.found = Fitter(self.rows), _installed()
        self.folder = Path(worker.local_directory) / self.name
        for name, content in self.code.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        for module in [one for one in sys.modules if one.partition(".")[0] == ESTIMATORS.name]:
            del sys.modules[module]
        sys.path.insert(0, str(self.folder))
        # Sums over several BLAS threads round differently. Import first, so all are limited.
        import sklearn.linear_model  # noqa: F401

        threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        sys.path.remove(str(self.folder))


def _run(name: str, fit: Fit) -> Arrays:
    worker = distributed.get_worker()
    table: Any = worker.plugins[name]
    if table.found != table.wanted:
        raise _mismatch(worker.address, table.found, table.wanted)
    result: Arrays = table.fitter(fit)
    return result


def _check_workers(client: Any) -> None:
    client.wait_for_workers(1, timeout=WORKER_SECONDS)
    for where, found in client.run(_installed, on_error="return").items():
        if found != _installed():
            raise _mismatch(
                where, found if isinstance(found, str) else "no usable tuneline", _installed()
            )


@contextmanager
def dask_cluster(
    address: str, rows: TrainingRows
) -> Iterator[Callable[[Fit, int], Future[Arrays]]]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    advice = "Check the cluster, or unset DASK_SCHEDULER_ADDRESS. Finished fits are kept."
    try:
        client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise TunelineError(f"Cannot reach a Dask scheduler at {address}. {advice}") from None
    table = _Table(rows)
    try:
        _check_workers(client)
        client.register_plugin(table)
        executor = client.get_executor(pure=False)
        yield lambda fit, threads: executor.submit(_run, table.name, fit)
    except TimeoutError:
        raise TunelineError(f"The Dask scheduler at {address} has no workers. {advice}") from None
    except (distributed.KilledWorker, CancelledError, OSError) as error:
        raise TunelineError(
            f"The Dask cluster at {address} failed: {type(error).__name__}. {advice}"
        ) from None
    finally:
        with suppress(Exception):  # The scheduler may be gone.
            client.unregister_worker_plugin(table.name)
        client.close(timeout=CONNECT_SECONDS)
