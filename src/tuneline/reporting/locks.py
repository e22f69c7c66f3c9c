"""The stages of every DVC pipeline in a revision, with what each last ran with."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.params import parse_yaml
from tuneline.reporting.revisions import Revision


@dataclass(frozen=True)
class Recorded:
    """A file or folder as a lock or a .dvc file has it."""

    path: str
    md5: str
    size: int | None
    files: int | None
    # DVC 2 hashed text with LF for CRLF.
    is_legacy: bool
    source: str

    @classmethod
    def of(cls, entry: dict[str, Any], path: str, source: str) -> "Recorded":
        size, files = (int(entry[key]) if key in entry else None for key in ("size", "nfiles"))
        return cls(path, entry["md5"], size, files, "hash" not in entry, source)

    def holds(self, path: str) -> bool:
        return path == self.path or is_inside(path, self.path)


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") or (folder == "." and not path.startswith("../"))


@dataclass(frozen=True)
class LockedStage:
    name: str
    lock: str
    # The stage's entries in dvc.yaml and in dvc.lock.
    definition: dict[str, Any]
    ran_with: dict[str, Any]
    revision: Revision

    def located(self, path: str) -> str:
        """A path of the stage's, as seen from the project."""
        folder = posixpath.dirname(self.lock)
        return self.revision.normal(posixpath.join(folder, self.definition.get("wdir", ""), path))

    def recorded(self, section: str) -> list[Recorded]:
        """Those `deps` or `outs` that are local. Others are on servers, which we do not ask."""
        return [
            Recorded.of(entry, self.located(entry["path"]), self.lock)
            for entry in self.ran_with.get(section, [])
            if "md5" in entry and "://" not in entry["path"]
        ]


def _pipeline_beside(lock: str) -> str:
    return posixpath.join(posixpath.dirname(lock), layout.PIPELINE.name)


def _stages_of(revision: Revision, lock: str) -> Iterator[LockedStage]:
    pipeline = _pipeline_beside(lock)
    contents = revision.read([lock, pipeline])
    if len(contents) < 2:
        return
    defined = parse_yaml(contents[pipeline], pipeline).get("stages") or {}
    for name, ran_with in (parse_yaml(contents[lock], lock).get("stages") or {}).items():
        # A lock keeps the stages that were deleted, and names those of a loop NAME@ITEM.
        if definition := defined.get(name.partition("@")[0]):
            yield LockedStage(name, lock, definition.get("do", definition), ran_with, revision)


def locked_stages(revision: Revision) -> list[LockedStage]:
    """The project's own stages, and those of the repository's other pipelines."""
    stages = list(_stages_of(revision, layout.LOCK.name))
    for lock in revision.files_named(layout.LOCK.name):
        if lock != layout.LOCK.name:
            try:
                stages += _stages_of(revision, lock)
            except TunelineError:
                # Another team's broken file must not stop this project's check.
                continue
    return stages
