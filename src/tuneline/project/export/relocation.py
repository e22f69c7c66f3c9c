"""Moving source inside the exported package, so that exports and tuneline can share a Python."""

import ast
import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from tuneline.layout import ESTIMATORS
from tuneline.user_code import name_parts

MOVED = ("tuneline", ESTIMATORS.name)


@dataclass(frozen=True)
class Relocation:
    package: str

    def name(self, dotted: str) -> str:
        """A module's or a type's name in the package."""
        is_moved = name_parts(dotted)[0] in MOVED
        return f"{self.package}.{dotted}" if is_moved else dotted

    def _statements(self, node: ast.Import | ast.ImportFrom) -> Iterator[str]:
        if isinstance(node, ast.ImportFrom):
            yield ast.unparse(ast.ImportFrom(self.name(node.module or ""), node.names, 0))
            return
        for alias in node.names:
            moved = self.name(alias.name)
            if alias.asname or moved == alias.name:
                yield ast.unparse(ast.Import([ast.alias(moved, alias.asname)]))
            else:
                # `import a.b` loads `a.b`, and binds the name `a`.
                yield f"import {moved}; from {self.package} import {alias.name.partition('.')[0]}"

    def _is_affected(self, node: ast.Import | ast.ImportFrom) -> bool:
        if isinstance(node, ast.ImportFrom):
            names = [node.module or ""] if node.level == 0 else []
        else:
            names = [alias.name for alias in node.names]
        return any(self.name(one) != one for one in names)

    def source(self, code: bytes) -> bytes:
        """Only import statements change, and every line keeps its number."""
        code = code.removeprefix(codecs.BOM_UTF8)
        lines = code.splitlines(keepends=True)
        nodes = [
            node
            for node in ast.walk(ast.parse(code))
            if isinstance(node, ast.Import | ast.ImportFrom) and self._is_affected(node)
        ]
        for node in sorted(nodes, key=lambda one: (one.lineno, one.col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            changed = before + "; ".join(self._statements(node)).encode() + after
            lines[first : last + 1] = [changed, *[b"\n"] * (last - first)]
        return b"".join(lines)
