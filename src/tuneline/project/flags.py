"""The flags of `init`, which stand for keys of the params.yaml that it has yet to write."""

import re
from typing import Any

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.params import parse_yaml

FLAGS = {
    "data.path": "--data",
    "data.target": "--target",
    "data.task": "--task",
    "data.positive": "--positive",
    "data.id": "--id",
    "data.drop": "--drop",
    "data.keep": "--keep",
    "data.encoding": "--encoding",
    "data.kinds": "--kind COLUMN=KIND",
    "data.formats": "--format 'COLUMN={KEY: VALUE}'",
    "data.weight": "--weight",
    "data.segments": "--segment",
    "split.group": "--group",
    "split.time": "--time",
    "split.random": "--random",
    "objective.metric": "--metric",
}


def _by_column(key: str, pairs: list[str]) -> dict[str, str]:
    found = {}
    for pair in pairs:
        column, _, value = pair.rpartition("=")
        if not column:
            raise TunelineError(f"{pair!r} names no column. Write {FLAGS[key]}.")
        found[column] = value
    return found


def column_params(kinds: list[str], formats: list[str]) -> dict[str, Any]:
    """data.kinds and data.formats, from flags of the form COLUMN=VALUE."""
    return {
        "kinds": _by_column("data.kinds", kinds),
        "formats": {
            column: parse_yaml(text.encode(), f"--format {column}")
            for column, text in _by_column("data.formats", formats).items()
        },
    }


def in_flags(message: str) -> str:
    """Add the flag for each param that the message names, unless it gives the flag itself."""
    message = message.removeprefix(f"{layout.PARAMS}: ")
    answers = [
        f"{flag} for {key}"
        for key, flag in FLAGS.items()
        if re.search(rf"\b{re.escape(key)}\b", message) and flag.split()[0] not in message
    ]
    return f"{message}\nIn `tuneline init`, use {', and '.join(answers)}." if answers else message
