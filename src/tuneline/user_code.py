"""The user's own code, in the project's estimators folder."""

import ast
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tuneline.hashing import digest
from tuneline.layout import ESTIMATORS


def find_project_code() -> None:
    """The `tuneline` script, unlike `python -m`, does not look in the current folder."""
    if ESTIMATORS.is_dir() and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def project_code() -> dict[str, bytes]:
    """The files in the project's estimators folder, by path."""
    paths = [path for path in ESTIMATORS.rglob("*") if "__pycache__" not in path.parts]
    return {path.as_posix(): path.read_bytes() for path in sorted(paths) if path.is_file()}


def project_code_digest() -> str:
    return digest(*(part for name, content in project_code().items() for part in (name, content)))


def imported(path: str) -> Any:
    find_project_code()
    return pkgutil.resolve_name(path)


def name_parts(path: str) -> list[str]:
    """Of `package.module.name`, or of `package.module:name`."""
    return path.replace(":", ".").split(".")


def refuse_untracked(path: str) -> None:
    """Raise ValueError for code in the project that no stage depends on."""
    top = name_parts(path)[0]
    if top != ESTIMATORS.name and (Path(f"{top}.py").exists() or any(Path(top).glob("*.py"))):
        raise ValueError(
            f"DVC would miss edits to {top}. Move it into {ESTIMATORS}/, "
            f"and name it {ESTIMATORS}.{path}."
        )


def imported_function(path: str) -> Callable[..., Any]:
    """Raise ValueError unless the path names a function whose edits DVC would see."""
    refuse_untracked(path)
    try:
        function: Callable[..., Any] = imported(path)
    except Exception as error:  # The user's code may raise anything.
        raise ValueError(f"cannot import {path}: {described_error(error)}") from None
    if not callable(function):
        raise ValueError(f"{path} is not a function.")
    return function


def described_error(error: BaseException, function: object = None) -> str:
    """The error, with the last line that it passed through in the folder or the function's file."""
    frames, folder = traceback.extract_tb(error.__traceback__), ESTIMATORS.resolve()
    code = getattr(getattr(function, "func", function), "__code__", None)
    own = [
        one
        for one in frames
        if Path(one.filename).is_relative_to(folder) or (code and one.filename == code.co_filename)
    ]
    said = f"{type(error).__name__}: {error}"
    if not own:
        return said
    file = Path(own[-1].filename)
    if file.is_relative_to(folder.parent):
        file = file.relative_to(folder.parent)
    return f"{said} ({file.as_posix()}, line {own[-1].lineno}: {own[-1].line})"


def _names(statement: ast.AST) -> set[str]:
    nodes = list(ast.walk(statement))
    aliases = {one.asname or one.name.split(".")[0] for one in nodes if isinstance(one, ast.alias)}
    return {one.id for one in nodes if isinstance(one, ast.Name)} | aliases


def _statements_behind(tree: ast.Module, name: str) -> list[ast.stmt]:
    """The top-level statements that a name's meaning can depend on."""
    needed = {name, "*"}
    while True:
        found = [
            one
            for one in tree.body
            if needed
            & ({one.name} if isinstance(one, ast.FunctionDef | ast.ClassDef) else _names(one))
        ]
        reached = needed.union(*map(_names, found))
        if reached == needed:
            return found
        needed = reached


def modules_imported(statements: list[ast.stmt], package: str) -> Iterator[str]:
    for node in (node for one in statements for node in ast.walk(one)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            module = ".".join(filter(None, [*start, node.module]))
            yield from [module, *(f"{module}.{alias.name}" for alias in node.names)]


def function_digest(path: str) -> str:
    """Changes with the function and the code and files that it uses, and not with a comment."""
    module, _, name = path.replace(":", ".").rpartition(".")
    files = {
        one.removesuffix(".py").replace("/", "."): code for one, code in project_code().items()
    }
    parts, waiting = [path], [module]
    for current in waiting:
        key = current if current in files else f"{current}.__init__"
        if key in files:
            tree = ast.parse(files.pop(key))
            statements = _statements_behind(tree, name) if current == module else tree.body
            parts += map(ast.unparse, statements)
            waiting += modules_imported(statements, key.rpartition(".")[0])
    code = "\n".join(parts)
    tables = [
        # A checkout on Windows may change the line ends.
        content.replace(b"\r\n", b"\n")
        for name, content in project_code().items()
        if not name.endswith(".py") and Path(name).name in code
    ]
    return digest(*parts, *tables)[:12]
