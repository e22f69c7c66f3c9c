"""Whether a revision's metrics come from its own params, code and data, by its dvc.lock.

`dvc status` cannot say this for a commit, nor in a clone with no cache.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from tuneline import files
from tuneline.params import parse_yaml, typed
from tuneline.review.changes import param_changes
from tuneline.review.revisions import Revision

LOCK = "dvc.lock"
STAGES = ("prepare", "train", "tune", "evaluate")
RESULTS = (files.TEST_METRICS, files.UNCERTAINTY, files.TRAIN_METRICS, files.TUNE_METRICS)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _folder_hash(folder: str, contents: Mapping[str, bytes]) -> str | None:
    """DVC's hash of a folder: the hash of its sorted listing."""
    listing = [
        {"md5": _md5(content), "relpath": path.removeprefix(f"{folder}/")}
        for path, content in sorted(contents.items())
        if path.startswith(f"{folder}/") and not path.endswith(("/.gitignore", ".dvc"))
    ]
    return _md5(json.dumps(listing).encode()) + ".dir" if listing else None


def _hashes(revision: Revision, locked: Mapping[str, str]) -> dict[str, str | None]:
    """Each path's hash now, or None where neither git nor a .dvc file has it."""
    hashes: dict[str, str | None] = {
        name.removesuffix(".dvc"): parse_yaml(pointer, name)["outs"][0]["md5"]
        for name, pointer in revision.read(f"{path}.dvc" for path in locked).items()
    }
    rest = [path for path in locked if path not in hashes]
    folders = [path for path in rest if locked[path].endswith(".dir")]
    contents = revision.read([*rest, *revision.files_under(folders)])
    for path in rest:
        hashes[path] = _md5(contents[path]) if path in contents else _folder_hash(path, contents)
    return hashes


def _changed(revision: Revision, params: Mapping[str, Any], lock: bytes) -> Iterator[str]:
    stages = [parse_yaml(lock, LOCK)["stages"][name] for name in STAGES]
    for stage in stages:
        ran_with = typed(stage["params"][files.PARAMS.name])
        now = {key: params.get(key) for key in ran_with}
        yield from (change.key for change in param_changes(ran_with, now))
    outputs = {one["path"]: one["md5"] for stage in stages for one in stage["outs"]}
    inputs = [(one["path"], one["md5"]) for stage in stages for one in stage["deps"]]
    inputs += [(path.as_posix(), outputs[path.as_posix()]) for path in RESULTS]
    # A stage's output is judged by the lock alone, since a clone may have no cache.
    in_git = {path: md5 for path, md5 in inputs if path not in outputs or path.endswith(".json")}
    hashes = {**outputs, **_hashes(revision, in_git)}
    data = str(params["data"]["path"]).removeprefix("./").rstrip("/")
    for path, md5 in inputs:
        # Data in a folder that DVC tracks as a whole has no hash of its own to check.
        if hashes[path] != md5 and not (hashes[path] is None and path == data):
            yield path


def stale_against(revision: Revision, params: Mapping[str, Any]) -> list[str]:
    """The params and files that changed since the pipeline last ran."""
    try:
        return list(dict.fromkeys(_changed(revision, params, revision.read([LOCK])[LOCK])))
    except (LookupError, TypeError):
        return [f"{LOCK} (missing or incomplete)"]
