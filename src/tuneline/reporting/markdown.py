"""Markdown, in which the user's text stays text."""

import json
import re
from collections.abc import Iterable, Sequence

MOST_LISTED = 8
LONGEST_TEXT = 200


def code(value: object, longest: int = LONGEST_TEXT) -> str:
    """The user's text, which can then neither format, link, mention nor end a table cell."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split())[:longest]
    if text and not re.search(r"[`|<>&\\]", text):
        return f"`{text}`"
    escaped = re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text)
    return f"<code>{escaped}</code>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def codes(values: Sequence[object], most: int = MOST_LISTED) -> str:
    shown = ", ".join(map(code, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
