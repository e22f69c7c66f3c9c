"""Finished fits on disk, one file each, named by everything that decides them."""

import io
import json
import os
import platform
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import tuneline
from tuneline.arrays import Arrays
from tuneline.errors import TunelineError
from tuneline.execution.fits import Fit
from tuneline.families import FAMILIES
from tuneline.hashing import digest
from tuneline.io.files import replacing
from tuneline.model.storage import DAMAGE

MOST_BYTES = 1_000_000_000
PACKAGES = sorted({"numpy", "scipy"}.union(*(one.packages for one in FAMILIES.values())))
DECIDING_CODE = (
    "arrays.py",
    "hashing.py",
    "data/dataset.py",
    "metrics/*.py",
    "model/**/*.py",
    "families/*.py",
    "execution/fits.py",
    "execution/stopping.py",
)


def code_digest() -> str:
    """Changes with any code or library that a fit runs."""
    package = Path(tuneline.__file__).parent
    sources = sorted(path for pattern in DECIDING_CODE for path in package.glob(pattern))
    return digest(
        tuneline.__version__, *map(version, PACKAGES), *(path.read_bytes() for path in sources)
    )


def project_cache_folder() -> Path | None:
    """In an experiment, DVC_ROOT is the main repository, so all experiments share one cache."""
    start = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    roots = (folder for folder in (start, *start.parents) if (folder / ".dvc").is_dir())
    return next((root / ".dvc" / "tmp" / "tuneline" for root in roots), None)


class FitCache:
    """Whatever goes wrong in here costs only the time to fit again."""

    def __init__(self, folder: Path | None, table: str, most_bytes: int = MOST_BYTES) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._context = digest(table, code_digest(), platform.machine())
        self._written = 0

    def key(self, fit: Fit) -> str:
        described = vars(fit) | {
            "family": fit.family.identity,
            "values": repr(sorted(fit.values.items())),
        }
        return digest(self._context, json.dumps(described))

    def get(self, key: str) -> Arrays | None:
        if self._folder is None:
            return None
        path = self._folder / f"{key}.npz"
        try:
            with zipfile.ZipFile(path) as archive:
                # Reading a member whole verifies its checksum.
                members = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
            result = {
                name.removesuffix(".npy"): np.load(one, allow_pickle=False)
                for name, one in members.items()
            }
            if result.pop("seal") != _seal(key, result):
                return None
            path.touch()
        except DAMAGE:
            return None
        return result

    def put(self, key: str, result: Arrays) -> None:
        size = sum(array.nbytes for array in result.values())
        if self._folder is None or size > self._most_bytes / 4:
            return
        sealed: dict[str, Any] = result | {"seal": np.array(_seal(key, result))}
        with (
            suppress(TunelineError),
            replacing(self._folder / f"{key}.npz", f".{os.getpid()}") as file,
        ):
            np.savez(file, allow_pickle=False, **sealed)
        self._written += size
        if self._written > self._most_bytes / 10:
            self.prune()

    def prune(self) -> None:
        """Delete the least recently used fits beyond the size limit."""
        self._written = total = 0
        if self._folder is None:
            return
        # Another experiment may be pruning too, and then it finishes the job.
        with suppress(OSError):
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
                total += status.st_size
                if total > self._most_bytes:
                    Path(path).unlink(missing_ok=True)


def _seal(key: str, result: Arrays) -> str:
    """Shows that a file is the right one and lacks no part."""
    return digest(key, *result)
