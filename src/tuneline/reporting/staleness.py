"""Whether a revision's metrics come from its own params, code and data, by its dvc.lock.

`dvc status` cannot say this for a commit, nor in a clone with no cache.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from tuneline import layout
from tuneline.params import parse_yaml, typed
from tuneline.reporting.changes import param_changes
from tuneline.reporting.revisions import Revision

LOCK = "dvc.lock"
LFS_POINTER = b"version https://git-lfs"
RESULTS = (layout.TEST_METRICS, layout.UNCERTAINTY, layout.TRAIN_METRICS, layout.TUNE_METRICS)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _pointed_to(name: str, pointer: bytes) -> str:
    return str(parse_yaml(pointer, name)["outs"][0]["md5"])


def _matches(path: str, recorded: str, contents: Mapping[str, bytes]) -> bool | None:
    """Whether DVC recorded the path as it is here, or None if that cannot be known."""
    if path in contents:
        content = contents[path]
        if content.startswith(LFS_POINTER):
            return None
        # git may have changed the line ends of the file that DVC saw.
        return recorded == _md5(content) or recorded == _md5(content.replace(b"\n", b"\r\n"))
    inside = {name: one for name, one in contents.items() if name.startswith(f"{path}/")}
    if not inside:
        pointer = contents.get(f"{path}.dvc")
        return recorded == _pointed_to(f"{path}.dvc", pointer) if pointer else None
    # A folder's hash is that of its sorted listing.
    listed = {
        name[:-4]: _pointed_to(name, one) for name, one in inside.items() if name.endswith(".dvc")
    }
    listed |= {name: _md5(content) for name, content in inside.items()}
    listing = [
        {"md5": md5, "relpath": name.removeprefix(f"{path}/")}
        for name, md5 in sorted(listed.items())
    ]
    return recorded == _md5(json.dumps(listing).encode()) + ".dir"


def _changed(revision: Revision, params: Mapping[str, Any], lock: bytes) -> Iterator[str]:
    locked = parse_yaml(lock, LOCK)["stages"]
    stages = [locked[name] for name in layout.STAGES]
    for stage in stages:
        ran_with = typed(stage["params"][layout.PARAMS.name])
        now = {key: params.get(key) for key in ran_with}
        yield from (change.key for change in param_changes(ran_with, now))
    outputs = {
        one["path"]: one["md5"] for stage in locked.values() for one in stage.get("outs", [])
    }
    inputs = [(one["path"], one["md5"]) for stage in stages for one in stage["deps"]]
    # A stage's output is judged by the lock alone, since a clone may have no cache.
    yield from (path for path, md5 in inputs if outputs.get(path, md5) != md5)
    inputs = [(path, md5) for path, md5 in inputs if path not in outputs]
    inputs += [(path.as_posix(), outputs[path.as_posix()]) for path in RESULTS]
    folders = [path for path, md5 in inputs if md5.endswith(".dir")]
    names = {name for path, _ in inputs for name in (path, f"{path}.dvc")}
    contents = revision.read([*names, *revision.files_under(folders)])
    data = str(params["data"]["path"]).removeprefix("./").rstrip("/")
    for path, md5 in dict.fromkeys(inputs):
        matches = _matches(path, md5, contents)
        # Data in Git LFS, or in a folder that DVC tracks as a whole, has no hash to check.
        if matches is False or (matches is None and path != data):
            yield path


def stale_against(revision: Revision, params: Mapping[str, Any]) -> list[str]:
    """The params and files that changed since the pipeline last ran."""
    try:
        return list(dict.fromkeys(_changed(revision, params, revision.read([LOCK])[LOCK])))
    except (LookupError, TypeError):
        return [f"{LOCK} (missing or incomplete)"]
