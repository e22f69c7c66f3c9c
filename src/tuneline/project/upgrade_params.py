"""An earlier release's params.yaml, brought up to this version."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tuneline import layout
from tuneline.evaluation.uncertainty_file import Uncertainty
from tuneline.families import FAMILIES
from tuneline.git import git_bytes
from tuneline.params import DataParams, Params, bad_param, parse_params
from tuneline.project.params_file import COMMENTS, params_tree
from tuneline.project.releases import params_origin, released_tree
from tuneline.project.yaml_edit import YamlFile
from tuneline.project.yaml_text import flow
from tuneline.workflow.settings import Settings

# With the spaces, these make up the default search. A search is how a model is found, so an
# unedited one follows the release. `train` is the model itself, and keeps its values.
SEARCH_KEYS = ("models", "method", "trials", "in_flight", "blend")
KEY_LINE = re.compile(r"( *)(\w+):.*?(?: # (.*?))?\r?")


def _with_new_keys(tree: Any, defaults: Any) -> Any:
    """The result is in the defaults' order, which decides where in the file a new key goes."""
    if tree is None and isinstance(defaults, dict):
        return defaults
    if not isinstance(tree, dict) or type(defaults) is not dict:
        return tree
    filled = {
        key: _with_new_keys(tree[key], default) if key in tree else default
        for key, default in defaults.items()
    }
    return filled | {key: value for key, value in tree.items() if key not in defaults}


def _follow_default_search(tune: Any, old: Any, new: Any) -> Iterator[str]:
    for key in SEARCH_KEYS:
        if key in tune and key in old and tune[key] == old[key] != new[key]:
            tune[key] = new[key]
            yield f"tune.{key} was the default, {flow(old[key])}, and is now {flow(new[key])}."
    for family, space in (tune.get("space") or {}).items():
        # Ranges are chosen together, so one edit keeps the whole of a family's space.
        if space == old["space"].get(family) != new["space"].get(family):
            tune["space"][family] = new["space"][family]
            yield f"tune.space.{family} was the default, and is now this version's."


def _recorded_task(target: str) -> str | None:
    """The task of the last run on this target. A failed run leaves the results in git alone."""
    path = layout.UNCERTAINTY
    content = (
        path.read_bytes() if path.is_file() else git_bytes("show", f"HEAD:./{path.as_posix()}")
    )
    if content is None:
        return None
    question = Uncertainty.loads(content, str(path)).question
    if question.target.strip().casefold() != target.strip().casefold():
        return None
    return question.task.split()[0]


def _keyed_lines(text: str) -> Iterator[tuple[str, str, str | None]]:
    """Each line, with its dotted key and its comment."""
    parents: dict[int, str] = {}
    for line in text.split("\n"):
        if match := KEY_LINE.fullmatch(line):
            indent = len(match[1])
            parents = {at: key for at, key in parents.items() if at < indent} | {indent: match[2]}
            yield line, ".".join(parents.values()), match[3]
        else:
            yield line, "", None


def _with_current_comments(content: bytes, origin: Path) -> bytes:
    """Our own comments list the choices, which change. Any that the user reworded stays."""
    ours = {key: comment for _, key, comment in _keyed_lines(origin.read_text("utf-8"))}
    lines = []
    for line, key, comment in _keyed_lines(content.decode(errors="surrogateescape")):
        if comment and comment == ours.get(key) and COMMENTS.get(key):
            line = line.replace(f" # {comment}", f" # {COMMENTS[key]}")
        lines.append(line)
    return "\n".join(lines).encode(errors="surrogateescape")


def upgraded_params(content: bytes) -> tuple[bytes, list[str]]:
    """The new file, and a note on each value that changed."""
    params = parse_params(content)
    if taken := params.custom.keys() & FAMILIES.keys():
        raise bad_param(
            f"custom.{min(taken)}",
            "this version has a family of that name. Rename your model here, and under `train` "
            "and `tune`, then run this again.",
        )
    data = params.data
    file = YamlFile(content, layout.PARAMS)
    tree = file.tree()
    defaults = params_tree(Params(data=DataParams(path=data.path, target=data.target)))
    notes: list[str] = []
    if origin := params_origin(tree, defaults):
        old = released_tree(origin)
        notes += _follow_default_search(tree.get("tune", {}), old["tune"], defaults["tune"])
        if data.task == "auto" and (task := _recorded_task(data.target)):
            tree["data"]["task"] = task
            notes.append(f"data.task is now {task}, as in the last run: `auto` has changed.")
    content = file.holding(_with_new_keys(tree, defaults), COMMENTS)
    if origin:
        content = _with_current_comments(content, origin)
    Settings.of(parse_params(content))
    return content, notes
