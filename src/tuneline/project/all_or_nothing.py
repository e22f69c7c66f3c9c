"""Writing several of a project's files, so that a failure leaves every one as it was."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tuneline.errors import TunelineError


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f"{path.name}.{role}.part")


def _undo(replaced: list[Path], folders: list[Path]) -> None:
    for path in replaced:
        if _beside(path, "old").exists():
            _beside(path, "old").replace(path)
        else:
            path.unlink()
    for folder in sorted(folders, reverse=True):
        shutil.rmtree(folder, ignore_errors=True)


def write_all(planned: Mapping[Path, bytes]) -> list[Path]:
    """Replace the files that differ, in order, and return them.

    All that needs disk space comes first, the copies to undo with too. Only renames follow.
    """
    targets = {path: Path(os.path.realpath(path)) for path in planned}
    changed = [path for path in planned if not path.is_file() or path.read_bytes() != planned[path]]
    folders = list({one for path in changed for one in targets[path].parents if not one.exists()})
    replaced = []
    try:
        for path in changed:
            target = targets[path]
            target.parent.mkdir(parents=True, exist_ok=True)
            _beside(target, "new").write_bytes(planned[path])
            if target.exists():
                shutil.copy2(target, _beside(target, "old"))
                shutil.copymode(target, _beside(target, "new"))
        for path in changed:
            _beside(targets[path], "new").replace(targets[path])
            replaced.append(targets[path])
    except BaseException as error:
        _undo(replaced, folders)
        if isinstance(error, OSError):
            raise TunelineError(
                f"Cannot write {path}: {error.strerror}. Nothing was changed. Check the free "
                "space and the folder's permissions, then run again."
            ) from error
        raise
    finally:
        # This also clears what a killed run left.
        for target in targets.values():
            for role in ("new", "old"):
                with contextlib.suppress(OSError):
                    _beside(target, role).unlink()
    return changed
