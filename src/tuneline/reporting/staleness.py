"""Whether a revision's metrics come from its own params, code and data, by its dvc.lock.

`dvc status` cannot say this for a commit, nor in a clone with no cache.
"""

import json
import posixpath
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from tuneline import layout
from tuneline.git import git
from tuneline.params import parse_yaml, typed
from tuneline.reporting.changes import param_changes, value_at
from tuneline.reporting.dvc_hashes import Contents, same_content
from tuneline.reporting.locks import LockedStage, Recorded, locked_stages
from tuneline.reporting.revisions import WORKSPACE, Revision

LOCK = layout.LOCK.name
RESULTS = (layout.TEST_METRICS, layout.UNCERTAINTY, layout.TRAIN_METRICS, layout.TUNE_METRICS)


def _with_upstream(ours: list[LockedStage], stages: list[LockedStage]) -> list[LockedStage]:
    """Our stages, and each that `dvc repro` would run on the way to them."""
    needed = list(ours)
    others = [stage for stage in stages if all(stage is not one for one in ours)]
    for stage in needed:
        if _is_frozen(stage):
            continue
        inputs = stage.recorded("deps")
        for other in list(others):
            outputs = other.recorded("outs")
            if any(a.holds(b.path) or b.holds(a.path) for a in inputs for b in outputs):
                others.remove(other)
                needed.append(other)
    return [stage for stage in needed if not _is_frozen(stage)]


def _is_frozen(stage: LockedStage) -> bool:
    return typed(stage.definition.get("frozen")) is True


def _read_params(path: str, content: bytes) -> Any:
    if path.endswith(".toml"):
        return tomllib.loads(content.decode())
    return json.loads(content) if path.endswith(".json") else parse_yaml(content, path)


def _changed_params(stage: LockedStage) -> Iterator[str]:
    for name, ran_with in stage.ran_with.get("params", {}).items():
        path = stage.located(name)
        content = stage.revision.read([path]).get(path)
        # Python params would have to be evaluated, and a stage may have written an absent file.
        if content is None or path.endswith(".py"):
            continue
        tree = _read_params(path, content)
        now = {key: tree.get(key, value_at(tree, *key.split("."))) for key in ran_with}
        for change in param_changes(typed(ran_with), typed(now)):
            yield change.key if path == layout.PARAMS.name else f"{path}:{change.key}"


def _is_redefined(stage: LockedStage) -> bool:
    """Whether dvc.yaml has another command, or a new input. `${...}` is left to DVC."""
    command = stage.definition.get("cmd")
    if "${" not in str(command) and command != stage.ran_with.get("cmd"):
        return True
    locked = {posixpath.normpath(entry["path"]) for entry in stage.ran_with.get("deps", [])}
    inputs = [path for path in stage.definition.get("deps", []) if "${" not in path]
    return any(posixpath.normpath(path) not in locked for path in inputs)


def _is_untouched(revision: Revision, recorded: Recorded) -> bool:
    """Whether git has the path as it had when this hash first entered the lock."""
    history = ["log", "--format=%H", "--reverse", f"-S{recorded.md5}", revision.commit or "HEAD"]
    commits = git(*history, "--", recorded.source)
    return not commits or revision.same_as(commits.split()[0], _with_pointer(recorded.path))


def _with_pointer(path: str) -> list[str]:
    return [path, f"{path}.dvc"]


def _is_current(contents: Contents, recorded: Recorded, may_be_absent: bool) -> bool:
    revision, path = contents.revision, recorded.path
    matches = contents.matches(recorded)
    if matches:
        return True
    workspace = Revision(WORKSPACE, None)
    # The workspace has what git does not keep: ignored files, line ends, and the content of LFS.
    if (
        revision.commit
        and workspace.same_as(revision.commit, _with_pointer(path))
        and not revision.read([f"{path}.dvc"])
        and Contents(workspace, contents.outputs).matches(recorded)
    ):
        return not git("--literal-pathspecs", "ls-files", "-o", "--exclude-standard", "--", path)
    if matches is False:
        return False
    if not may_be_absent and not revision.files_under(_with_pointer(path)):
        return git("check-ignore", "--", path, f"{path}/") is not None
    return _is_untouched(revision, recorded)


def _changed(revision: Revision, params: Mapping[str, Any]) -> Iterator[str]:
    stages = locked_stages(revision)
    ours = [one for one in stages if one.lock == LOCK and one.name in layout.STAGES]
    # An earlier release had fewer stages, so the revision's own dvc.yaml says which must have run.
    pipeline = layout.PIPELINE.name
    defined = parse_yaml(revision.read([pipeline])[pipeline], pipeline)["stages"]
    if defined.keys() & layout.STAGES.keys() != {stage.name for stage in ours}:
        raise LookupError
    needed = _with_upstream(ours, stages)
    for stage in needed:
        yield from _changed_params(stage)
        if _is_redefined(stage):
            yield f"the {stage.name} stage in {pipeline}"

    outputs = {one.path: one for stage in stages for one in stage.recorded("outs")}
    contents = Contents(revision, outputs)
    data = revision.normal(str(params["data"]["path"]))
    inputs = [one for stage in needed for one in stage.recorded("deps")]
    for one in dict.fromkeys(inputs):
        if one.path in outputs:
            is_current = same_content(one, outputs[one.path]) is not False
        else:
            # Data may be outside git, or in a folder that DVC tracks as a whole.
            is_current = _is_current(
                contents, one, one.path == data or not revision.reaches(one.path)
            )
        if not is_current:
            yield one.path
    for path in RESULTS:
        if not contents.matches(outputs[path.as_posix()]):
            yield path.as_posix()


def stale_against(revision: Revision, params: Mapping[str, Any]) -> list[str]:
    """The params and files that changed since the pipeline last ran."""
    try:
        return list(dict.fromkeys(_changed(revision, params)))
    except (LookupError, TypeError, AttributeError, ValueError):
        return [f"{LOCK} (missing or incomplete)"]
