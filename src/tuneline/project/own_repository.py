"""The project files of tuneline's own repository, whose stages depend on the source they import.

`python -m tuneline.project.own_repository` rewrites them.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from tuneline import layout
from tuneline.io import files
from tuneline.params import DataParams, Params
from tuneline.project import pipeline, workflow
from tuneline.project.params_file import params_text
from tuneline.search.optimisers import OPTIMISERS

PACKAGE = Path(__file__).parent.parent
CREDIT = DataParams(path="data/credit.csv", target="Status")
# What these import inside their functions belongs to other commands.
ENTRY_POINTS = ("tuneline", "tuneline.cli")
# What a module loads by name, which no import statement shows.
LOADED_BY_NAME = {
    "tuneline.search.proposals": [path.partition(":")[0] for path in OPTIMISERS.values()]
}
DATA_FILES = {"tune": [PACKAGE / "families" / "starts.json"]}


def _source(module: str) -> Path | None:
    top, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts)
    found = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return found if top == "tuneline" and found.is_file() else None


def _imported_by(module: str, source: Path) -> Iterator[str]:
    tree = ast.parse(source.read_bytes())
    for node in tree.body if module in ENTRY_POINTS else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    yield from [module.rpartition(".")[0], *LOADED_BY_NAME.get(module, [])]


def stage_code(stage: str) -> list[Path]:
    found: dict[str, Path] = {}
    waiting = ["tuneline.__main__", f"tuneline.project.stages.{stage}"]
    while waiting:
        module = waiting.pop()
        if module not in found and (source := _source(module)):
            found[module] = source
            waiting += _imported_by(module, source)
    paths = sorted([*found.values(), *DATA_FILES.get(stage, [])])
    return ["src" / path.relative_to(PACKAGE.parent) for path in paths]


def own_files() -> dict[Path, str]:
    dvc_folder = Path(".dvc")
    # Only `python -m` restarts with the code of the experiment that it runs in.
    stages = pipeline.pipeline_tree("python -m tuneline", stage_code)
    return pipeline.plot_templates(dvc_folder) | {
        layout.PIPELINE: pipeline.pipeline_text(stages),
        layout.PARAMS: params_text(Params(data=CREDIT)),
        workflow.path_for(""): workflow.text_for("", "."),
        dvc_folder / "config": pipeline.DVC_CONFIG,
    }


if __name__ == "__main__":
    for own_path, own_text in own_files().items():
        files.write_text(own_path, own_text)
