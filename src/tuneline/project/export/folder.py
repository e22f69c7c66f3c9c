"""Writing a package, so that a failure keeps the last one and a kill leaves no mixture of two."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from tuneline.errors import TunelineError
from tuneline.project.export.package import MARK, PROVENANCE, Package

PYPROJECT = "pyproject.toml"
STAGING = "tuneline-export.part"


def refuse_to_overwrite(folder: Path, name: str) -> None:
    """Only an earlier export is replaced. Files that were put beside it stay."""
    if not folder.exists():
        return
    project, package = folder / PYPROJECT, folder / name
    if not folder.is_dir():
        is_free = False
    elif project.exists():
        is_free = project.is_file() and project.read_bytes().startswith(MARK.encode())
    else:
        is_free = (folder / STAGING).is_dir() or not any(folder.iterdir())
    if not is_free or (package.exists() and not (package / PROVENANCE).is_file()):
        raise TunelineError(
            f"--output {folder} holds something other than an export. Name a new or empty folder."
        )


def _stage(staging: Path, package: Package, version: str | None) -> None:
    contents = {Path(package.name, path): one for path, one in package.files.items()}
    for path, content in (contents | {Path(PYPROJECT): package.pyproject(version)}).items():
        (staging / path).parent.mkdir(parents=True, exist_ok=True)
        (staging / path).write_bytes(content)


def write_package(
    folder: Path, package: Package, version: str | None, check: Callable[[Path], None]
) -> None:
    """`check` sees the new package before it takes the old one's place."""
    staging, is_new = folder / STAGING, not folder.exists()
    # What a killed run left. The folder itself stays, as the sign that this is an export.
    for left in staging.glob("*/"):
        shutil.rmtree(left)
    try:
        _stage(staging / "new", package, version)
        (staging / "old").mkdir()
        check(staging / "new")
    except BaseException as error:
        shutil.rmtree(staging / "new", ignore_errors=True)
        if is_new or (folder / PYPROJECT).exists():
            shutil.rmtree(folder if is_new else staging, ignore_errors=True)
        if isinstance(error, OSError):
            raise TunelineError(
                f"Cannot write {folder}: {error.strerror}. Nothing was changed. Check the free "
                "space and the folder's permissions, then run again."
            ) from error
        raise
    # pip installs nothing without pyproject.toml, so that leaves first and arrives last.
    for name in (PYPROJECT, package.name):
        with contextlib.suppress(FileNotFoundError):
            (folder / name).rename(staging / "old" / name)
    for name in (package.name, PYPROJECT):
        (staging / "new" / name).rename(folder / name)
    shutil.rmtree(staging)
