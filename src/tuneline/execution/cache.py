"""Finished fits on disk, one file each, named by everything that decides them."""

import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import tuneline
from tuneline.errors import TunelineError
from tuneline.execution.jobs import FitResult, Job
from tuneline.execution.stopping import Curve
from tuneline.families import FAMILIES
from tuneline.hashing import digest
from tuneline.io.files import replacing
from tuneline.model import archive
from tuneline.model.saved import PARTS

MOST_BYTES = 1_000_000_000
PACKAGES = sorted({"numpy", "scipy"}.union(*(one.packages for one in FAMILIES.values())))
DECIDING_CODE = (
    "arrays.py",
    "hashing.py",
    "data/dataset.py",
    "data/tokens.py",
    "metrics/*.py",
    "model/**/*.py",
    "families/*.py",
    "execution/folds.py",
    "execution/jobs.py",
    "execution/stopping.py",
    "execution/texts.py",
)


def code_digest() -> str:
    """Changes with any code or library that a fit runs."""
    package = Path(tuneline.__file__).parent
    sources = sorted(path for pattern in DECIDING_CODE for path in package.glob(pattern))
    return digest(
        tuneline.__version__, *map(version, PACKAGES), *(path.read_bytes() for path in sources)
    )


class FitCache:
    """Whatever goes wrong in here costs only the time to fit again."""

    def __init__(self, folder: Path, table: str, most_bytes: int = MOST_BYTES) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._context = digest(table, code_digest(), platform.machine())
        self._written = 0

    def key(self, job: Job) -> str:
        return digest(self._context, job.description)

    def get(self, key: str) -> FitResult | None:
        path = self._folder / f"{key}.zip"
        try:
            stored = archive.loads(path.read_bytes(), [FitResult, Curve, *PARTS])
            result: FitResult = stored[key]
            path.touch()
        except archive.DAMAGE:
            return None
        return result

    def put(self, key: str, result: FitResult) -> None:
        content = archive.dumps({key: result}, compressed=False)
        if len(content) > self._most_bytes / 4:
            return
        with (
            suppress(TunelineError),
            replacing(self._folder / f"{key}.zip", f".{os.getpid()}") as file,
        ):
            file.write(content)
        self._written += len(content)
        if self._written > self._most_bytes / 10:
            self.prune()

    def prune(self) -> None:
        """Delete the least recently used fits beyond the size limit."""
        self._written = total = 0
        # Another experiment may be pruning too, and then it finishes the job.
        with suppress(OSError):
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
                total += status.st_size
                if total > self._most_bytes:
                    Path(path).unlink(missing_ok=True)
