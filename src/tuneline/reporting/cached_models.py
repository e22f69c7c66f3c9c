"""A revision's models, from DVC's cache, beside the params and code that they need."""

import hashlib
import shutil
from pathlib import Path

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.reporting.locks import locked_stages
from tuneline.reporting.revisions import Revision, experiments


def file_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _in_cache(md5: str) -> Path:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repository:
            return Path(repository.cache.local.oid_to_path(md5))
    except DvcException as error:
        raise TunelineError(f"DVC cannot open its cache: {error}") from None


def _not_here(revision: Revision, path: Path) -> TunelineError:
    paths = " ".join(one.as_posix() for one in layout.MODELS.values())
    if revision.commit is None:
        command = f"dvc pull {paths}"
    elif any(one == revision for _, one in experiments()):
        command = f"dvc exp pull origin {revision.name}"
    else:
        command = f"dvc fetch --all-commits {paths}"
    return TunelineError(
        f"{path} of {revision.name} is not in DVC's cache. Get it with `{command}` or, if it was "
        "never pushed, run `dvc repro` at that revision."
    )


def _model_file(revision: Revision, path: Path, md5: str | None) -> Path:
    if path.is_file() and (revision.commit is None or file_md5(path) == md5):
        return path
    if md5 is None or not (cached := _in_cache(md5)).is_file():
        raise _not_here(revision, path)
    return cached


def lay_out(revision: Revision, folder: Path) -> None:
    """Make the folder a project in which `tuneline predict` runs as it would at the revision."""
    recorded = {
        one.path: one.md5 for stage in locked_stages(revision) for one in stage.recorded("outs")
    }
    for path in layout.MODELS.values():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_model_file(revision, path, recorded.get(path.as_posix())), folder / path)
    code = revision.files_under([layout.PARAMS.as_posix(), layout.ESTIMATORS.as_posix()])
    for name, content in revision.read(one for one in code if "__pycache__" not in one).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
