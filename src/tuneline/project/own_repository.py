"""The project files of tuneline's own repository, whose stages depend on the source they import.

`python -m tuneline.project.own_repository` rewrites them.
"""

from pathlib import Path

from tuneline import layout
from tuneline.io import files
from tuneline.params import DataParams, Params
from tuneline.project import pipeline, workflow
from tuneline.project.imports import PACKAGE, imports_of
from tuneline.project.params_file import params_text
from tuneline.search.optimisers import OPTIMISERS

CREDIT = DataParams(path="data/credit.csv", target="Status")
# What these import inside their functions belongs to other commands.
ENTRY_POINTS = ("tuneline", "tuneline.cli")
# What a stage loads by name, which no import statement shows.
LOADED_BY_NAME = {"tune": [path.partition(":")[0] for path in OPTIMISERS.values()]}
DATA_FILES = {"tune": [PACKAGE / "families" / "starts.json"]}


def stage_code(stage: str) -> list[Path]:
    modules = ["tuneline.__main__", f"tuneline.project.stages.{stage}"]
    found = imports_of(modules + LOADED_BY_NAME.get(stage, []), {"tuneline": PACKAGE}, ENTRY_POINTS)
    paths = sorted([*found.sources.values(), *DATA_FILES.get(stage, [])])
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
