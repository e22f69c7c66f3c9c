"""The files of an exported package."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Any

from tuneline import __version__
from tuneline.arrays import from_bytes
from tuneline.errors import TunelineError
from tuneline.hashing import digest
from tuneline.layout import ESTIMATORS
from tuneline.model import skops_files
from tuneline.model.learners.boosted_trees import BoostedTrees
from tuneline.model.learners.own_estimator import OwnEstimator
from tuneline.model.model import Model
from tuneline.model.saved import model_bytes
from tuneline.project.export.relocation import MOVED, Relocation
from tuneline.project.export.requirements import requirements_for
from tuneline.project.imports import PACKAGE, Imports, imports_of

INIT = Path(__file__).with_name("init.py.template")
RUNTIME = ["tuneline.model.saved", "tuneline.model.predictor"]
# The source imports each of these only to run that kind of learner.
ONLY_FOR = {"lightgbm": BoostedTrees, "skops": OwnEstimator}
PROVENANCE = "provenance.json"
MARK = "# Written by `tuneline export`, which replaces this file."
PYPROJECT = """{mark}
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "{version}"
description = "A model exported by tuneline"
requires-python = ">=3.11"
dependencies = {requirements}

[tool.hatch.build]
packages = ["{name}"]
exclude = ["__pycache__"]
# A .gitignore above this folder may name the model.
ignore-vcs = true
"""
# The real one offers the estimators, which need scikit-learn.
BARE_TUNELINE = f"""from tuneline.errors import TunelineError

__version__ = "{__version__}"
"""


@dataclass(frozen=True)
class Package:
    name: str
    # By their paths within the package's own folder.
    files: dict[Path, bytes]
    requirements: list[str]

    @property
    def own_files(self) -> list[Path]:
        return [path for path in self.files if path.is_relative_to(ESTIMATORS)]

    def pyproject(self, version: str | None) -> bytes:
        contents = (part for path, one in self.files.items() for part in (path.as_posix(), one))
        return PYPROJECT.format(
            mark=MARK,
            name=self.name,
            # pip takes two builds of one version for the same.
            version=version or f"0+h{digest(*contents)[:12]}",
            requirements=json.dumps(self.requirements, indent=2),
        ).encode()


def _with_moved_types(model: Model, moving: Relocation) -> Model:
    def moved(learner: OwnEstimator) -> OwnEstimator:
        content = skops_files.with_modules_renamed(learner.archive.tobytes(), moving.name)
        return OwnEstimator(from_bytes(content))

    members = [
        replace(one, learner=moved(one.learner)) if isinstance(one.learner, OwnEstimator) else one
        for one in model.members
    ]
    return replace(model, members=members)


def _data_files() -> Iterator[Path]:
    """The user's code may read these. Hidden files and notebooks may hold secrets or rows."""
    for path in sorted(ESTIMATORS.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.parts)
        if path.is_file() and not is_hidden and path.suffix not in (".py", ".pyc", ".ipynb"):
            yield path


def _imports(names: list[str], packages: dict[str, Path]) -> Imports:
    try:
        return imports_of(names, packages, ["tuneline"])
    except SyntaxError as error:
        raise TunelineError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None


def package_of(
    name: str, model: Model, function: str | None, provenance: dict[str, Any]
) -> Package:
    """`function` names the feature function."""
    moving = Relocation(name)
    archives = [one.archive.tobytes() for one in model.own_estimators]
    types = sorted({one for archive in archives for one in skops_files.held_types(archive)})
    used = [one.replace(":", ".") for one in [*types, *filter(None, [function])]]
    folders = {"tuneline": PACKAGE, ESTIMATORS.name: ESTIMATORS}
    shipped = _imports(RUNTIME + used, folders)
    theirs = _imports(used, {ESTIMATORS.name: ESTIMATORS}).others - set(MOVED)
    if name in shipped.others | sys.stdlib_module_names | set(MOVED):
        raise TunelineError(f"--name {name} would hide the module of that name. Choose another.")

    sources = {
        path.relative_to(PACKAGE.parent) if path.is_absolute() else path: path.read_bytes()
        for _, path in sorted(shipped.sources.items())
    }
    sources[Path("tuneline/__init__.py")] = BARE_TUNELINE.encode()
    init = Template(INIT.read_text("utf-8")).substitute(
        features=repr(function and moving.name(function)), trusted=list(map(moving.name, types))
    )
    sources[Path("__init__.py")] = init.encode()
    files = {path: moving.source(code) for path, code in sources.items()}
    if any(path.is_relative_to(ESTIMATORS) for path in files):
        files |= {path: path.read_bytes() for path in _data_files()}
    files[Path("model.skops")] = model_bytes(_with_moved_types(model, moving))
    files[Path(PROVENANCE)] = f"{json.dumps(provenance, indent=2)}\n".encode()

    learners = {type(member.learner) for member in model.members}
    unused = {module for module, learner in ONLY_FOR.items() if learner not in learners}
    return Package(name, files, requirements_for(shipped.others - unused | theirs))
