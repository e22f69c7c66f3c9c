"""Changing values in a user's YAML file, and leaving every other character as it is.

Loading and dumping would write through aliases, re-indent lists, and put a new key between a
comment and the line that it describes. So the parser says where each value is, and only that
text is replaced.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from tuneline.errors import TunelineError
from tuneline.params import parse_yaml, typed
from tuneline.project.yaml_text import block_lines, flow, is_block

ANCHOR = re.compile(r" *&\S+")
Keys = tuple[str, ...]
# The start, the end, and the text to put between them.
Splice = tuple[int, int, str]


@dataclass
class _Alias:
    start_mark: Any
    end_mark: Any
    target: Any


class _Composer(Composer):
    """Gives each alias its own place in the text, where the library gives its anchor's."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        node = super().compose_node(parent, index)
        if isinstance(event, AliasEvent):
            return _Alias(event.start_mark, event.end_mark, node)
        return node


def _is_block(node: Any) -> bool:
    return isinstance(node, MappingNode | SequenceNode) and not node.flow_style


def _children(node: Any) -> list[Any]:
    if isinstance(node, MappingNode):
        return [part for pair in node.value for part in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _aliases(node: Any) -> Iterator[_Alias]:
    if isinstance(node, _Alias):
        yield node
    for child in _children(node):
        yield from _aliases(child)


def _spelled_out(node: Any) -> str:
    if isinstance(node, _Alias):
        return _spelled_out(node.target)
    if isinstance(node, MappingNode):
        pairs = (f"{_spelled_out(key)}: {_spelled_out(value)}" for key, value in node.value)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(node, SequenceNode):
        return f"[{', '.join(map(_spelled_out, node.value))}]"
    if node.style is None and re.fullmatch(r"[\w.+~<-]*", node.value):
        return str(node.value or "null")
    return flow(node.value)


def _same(one: Any, other: Any) -> bool:
    """Equal, and of one type: to scikit-learn, 1 and 1.0 are different settings."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return repr(typed(one)) == repr(typed(other))


@dataclass(frozen=True)
class _Editor:
    text: str
    comments: Mapping[str, str]
    inline_lists: bool

    def after_colon(self, key: Any) -> int:
        colon = re.compile(r"\s*:?").match(self.text, key.end_mark.index)
        return colon.end() if colon else int(key.end_mark.index)

    def end(self, key: Any, node: Any) -> int:
        """Where a value's own text ends. The parser's mark runs on over any comments below it."""
        if _is_block(node):
            last = node.value[-1]
            return self.end(*last) if isinstance(node, MappingNode) else self.end(None, last)
        if key and node.start_mark.index == node.end_mark.index:
            return self.after_colon(key)
        return len(self.text[: node.end_mark.index].rstrip())

    def line_end(self, place: int) -> int:
        return self.text.index("\n", place)

    def lines(self, tree: Any, path: Keys, indent: int) -> str:
        lines = block_lines(tree, self.comments, path, indent, self.inline_lists)
        return "".join(f"\n{line}" for line in lines)

    def mapping(self, node: Any, old: Any, new: Any, path: Keys) -> Iterator[Splice]:
        written = {typed(_spelled(key)): (key, value) for key, value in node.value}
        for name, pair in written.items():
            if name in new:
                yield from self.value(*pair, old[name], new[name], (*path, str(name)), node)
        # An added key goes below the one that precedes it in `new`.
        before = node.value[-1]
        for name, value in new.items():
            if name in written:
                before = written[name]
            elif name not in old or not _same(old[name], value):
                end = self.end(*before)
                if node.flow_style:
                    yield end, end, f", {flow(name)}: {flow(value)}"
                else:
                    added = self.lines({name: value}, path, before[0].start_mark.column)
                    gap = "" if path else "\n"
                    yield self.line_end(end), self.line_end(end), gap + added
        for name in old.keys() - new.keys():
            key, value = written[name]
            start = self.text.rindex("\n", 0, key.start_mark.index)
            yield start, self.line_end(self.end(key, value)), ""

    def value(
        self, key: Any, node: Any, old: Any, new: Any, path: Keys, parent: Any
    ) -> Iterator[Splice]:
        if _same(old, new):
            return
        start, end = self.after_colon(key), self.end(key, node)
        if _can_edit_keys(node, old, new):
            yield from self.mapping(node, old, new, path)
        elif _is_block(node) and _only_grows(old, new):
            last_line = self.text.rindex("\n", 0, node.value[-1].start_mark.index) + 1
            indent = self.text.index("-", last_line) - last_line
            yield self.line_end(end), self.line_end(end), self.lines(new[len(old) :], path, indent)
        elif is_block(new, self.inline_lists) and not parent.flow_style:
            indent = key.start_mark.column + (0 if isinstance(new, list) else 2)
            lines = self.lines(new, path, indent)
            if _is_block(node):
                yield self.line_end(start), self.line_end(end), lines
            else:
                yield self.on_one_line(start, end, "")
                yield self.line_end(end), self.line_end(end), lines
        elif _is_block(node):
            anchor = ANCHOR.match(self.text, start)
            yield self.on_one_line(start, anchor.end() if anchor else start, f" {flow(new)}")
            yield self.line_end(start), self.line_end(end), ""
        else:
            yield self.on_one_line(start, end, f" {flow(new)}")

    def on_one_line(self, start: int, end: int, text: str) -> Splice:
        """Replace a value, and keep the comment beside it in its column."""
        if gap := re.compile(" +(?=#)").match(self.text, end):
            return start, gap.end(), f"{text} ".ljust(gap.end() - start)
        return start, end, text


def _spelled(key: Any) -> Any:
    return key.target.value if isinstance(key, _Alias) else key.value


def _can_edit_keys(node: Any, old: Any, new: Any) -> bool:
    if not (isinstance(node, MappingNode) and isinstance(new, dict) and node.value and new):
        return False
    merges = any(isinstance(key, ScalarNode) and key.value == "<<" for key, _ in node.value)
    # A key that comes from a merge, or shares its line with others, cannot go by itself.
    return old.keys() <= new.keys() or not (node.flow_style or merges)


def _only_grows(old: Any, new: Any) -> bool:
    return isinstance(old, list) and isinstance(new, list) and _same(old, new[: len(old)])


def _spliced(text: str, splices: list[Splice]) -> str:
    parts, done = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join(parts) + text[done:]


@dataclass(frozen=True)
class YamlFile:
    content: bytes
    source: object

    def tree(self) -> dict[str, Any]:
        """A new copy of the values."""
        tree: dict[str, Any] = typed(parse_yaml(self.content, self.source))
        return tree

    def holding(
        self,
        new: dict[str, Any],
        comments: Mapping[str, str] | None = None,
        inline_lists: bool = True,
    ) -> bytes:
        """The file with `new` for its values. Added keys get their `comments`, by dotted key."""
        old = self.tree()
        if _same(old, new):
            return self.content
        try:
            text = self.content.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n") + "\n"
        except UnicodeDecodeError:
            raise TunelineError(f"{self.source} is not in UTF-8. Save it so.") from None
        while True:
            reader = YAML(typ="safe", pure=True)
            reader.Composer = _Composer
            root = reader.compose(text)
            splices = list(_Editor(text, comments or {}, inline_lists).mapping(root, old, new, ()))
            # An alias must keep its value when its anchor's changes, so it is written out first.
            copies = [
                (alias.start_mark.index, alias.end_mark.index, _spelled_out(alias.target))
                for alias in _aliases(root)
                if any(
                    start <= alias.target.end_mark.index and alias.target.start_mark.index <= end
                    for start, end, _ in splices
                )
            ]
            text = _spliced(text, copies or splices)
            if not copies:
                break
        content = text.replace("\n", "\r\n" if b"\r\n" in self.content else "\n").encode()
        if not _same(YamlFile(content, self.source).tree(), new):
            raise TunelineError(
                f"Cannot edit {self.source} safely. Write it as plain `key: value` lines."
            )
        return content
