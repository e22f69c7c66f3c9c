"""Values as YAML text, laid out as the project's files have them: one key a line, with comments."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

COMMENT_COLUMN = 30
# YAML 1.1, which many tools still read, takes these for null or a boolean.
NOT_WORDS = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
WORDS = re.compile(r"[A-Za-z][\w./-]*( [\w./-]+)*")


class Inline(dict[str, Any]):
    """A mapping that stays on one line, such as a range."""


def flow(value: Any) -> str:
    """Any value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, str) and WORDS.fullmatch(value) and value.lower() not in NOT_WORDS:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in text)


def is_block(value: Any, inline_lists: bool) -> bool:
    """Whether the value takes lines of its own, below its key."""
    if isinstance(value, list) and value:
        return not inline_lists or any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value) and not isinstance(value, Inline)


def block_lines(
    tree: Mapping[Any, Any] | list[Any],
    comments: Mapping[str, str] | None = None,
    path: tuple[str, ...] = (),
    indent: int = 0,
    inline_lists: bool = True,
) -> Iterator[str]:
    """`comments` are by dotted key, and `path` leads to `tree` in the whole file."""
    margin = " " * indent
    if isinstance(tree, list):
        for item in tree:
            if isinstance(item, dict) and item:
                first, *rest = block_lines(item, indent=indent + 2, inline_lists=inline_lists)
                yield from [f"{margin}- {first.lstrip()}", *rest]
            else:
                yield f"{margin}- {flow(item)}"
        return
    for key, value in tree.items():
        # A plot's axis is named `y`, and quotes there would only puzzle.
        line = f"{margin}{key if key == 'y' else flow(key)}:"
        if not is_block(value, inline_lists):
            line += f" {flow(value)}"
        comment = (comments or {}).get(".".join((*path, str(key))))
        yield f"{line:{COMMENT_COLUMN}}  # {comment}" if comment else line
        if is_block(value, inline_lists):
            inner = indent if isinstance(value, list) else indent + 2
            yield from block_lines(value, comments, (*path, str(key)), inner, inline_lists)
