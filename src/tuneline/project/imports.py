"""Which source files a module needs, found by reading its imports and not by running it."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tuneline.user_code import modules_imported

PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Imports:
    sources: dict[str, Path]
    # The top-level names that they import from elsewhere.
    others: set[str]


def _source(module: str, packages: Mapping[str, Path]) -> Path | None:
    top, *parts = module.split(".")
    path = packages[top].joinpath(*parts)
    found = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return found if found.is_file() else None


def imports_of(
    modules: Iterable[str], packages: Mapping[str, Path], entry_points: Collection[str]
) -> Imports:
    """Look into the folders of `packages`. Of entry points, only top-level imports count."""
    found, seen, waiting = Imports({}, set()), set(), list(modules)
    while waiting:
        module = waiting.pop()
        if not module or module in seen:
            continue
        seen.add(module)
        top, parent = module.partition(".")[0], module.rpartition(".")[0]
        if top not in packages:
            found.others.add(top)
            continue
        waiting.append(parent)
        if source := _source(module, packages):
            found.sources[module] = source
            statements = ast.parse(source.read_bytes(), source).body
            if module in entry_points:
                statements = [
                    one for one in statements if isinstance(one, ast.Import | ast.ImportFrom)
                ]
            waiting += modules_imported(statements, module if source.stem == "__init__" else parent)
    return found
