"""dvc.yaml and the other files that every project has, this repository included."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuneline import layout
from tuneline.project.yaml_text import block_lines
from tuneline.reporting.charts import CHARTS

DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
ESTIMATORS_TEXT = (
    '"""Your own models go in this folder. Editing any file here reruns the stages."""\n'
)


@dataclass(frozen=True)
class Stage:
    params: list[str]
    reads: list[Path | str]
    cached: list[Path]
    metrics: list[Path]
    plots: list[str]


STAGES = {
    "prepare": Stage(
        ["data", "split"],
        ["${data.path}", layout.ESTIMATORS],
        [layout.TRAINING_ROWS, layout.TEST_ROWS, layout.REMAINING_ROWS],
        [],
        [],
    ),
    "train": Stage(
        ["objective", "seed", "train", "custom"],
        [layout.TRAINING_ROWS, layout.ESTIMATORS],
        [layout.MODELS["trained"]],
        [layout.TRAIN_METRICS],
        [],
    ),
    "tune": Stage(
        ["objective", "seed", "tune", "custom"],
        [layout.TRAINING_ROWS, layout.ESTIMATORS],
        [layout.MODELS["tuned"]],
        [layout.TUNE_METRICS],
        [layout.SEARCH_PLOT],
    ),
    "evaluate": Stage(
        ["objective", "evaluate", "custom"],
        [layout.TRAINING_ROWS, layout.TEST_ROWS, *layout.MODELS.values(), layout.ESTIMATORS],
        [layout.TEST_PREDICTIONS],
        [layout.TEST_METRICS, layout.UNCERTAINTY],
        list(layout.TEST_PLOTS),
    ),
    "refit": Stage(
        ["objective", "refit", "custom"],
        [
            layout.TRAINING_ROWS,
            layout.REMAINING_ROWS,
            "models/${refit.model}.skops",
            layout.ESTIMATORS,
        ],
        [layout.FINAL_MODEL],
        [],
        [],
    ),
}
CACHED = [path for stage in STAGES.values() for path in stage.cached]
COMMITTED = [
    path for one in STAGES.values() for path in [*one.metrics, *map(layout.plot_path, one.plots)]
]
# Lines that these files need, beside any of the user's.
NEEDED_LINES = {
    Path(".gitignore"): [
        "__pycache__/",
        "*.part",
        "/dvc_plots/",
        *(f"/{path.as_posix()}" for path in CACHED),
    ],
    Path(".dvcignore"): ["__pycache__", ".ipynb_checkpoints", ".DS_Store"],
    # DVC hashes these files, so a checkout on Windows must not change their line ends. A merge
    # leaves results whole, with no conflict markers, so that `dvc repro` can read and redo them.
    Path(".gitattributes"): [
        f"/{layout.VERSION} text eol=lf",
        f"/{layout.ESTIMATORS}/** text=auto eol=lf",
        *(f"/{path.as_posix()} text eol=lf -merge" for path in [layout.LOCK, *COMMITTED]),
    ],
}


def _stage(name: str, stage: Stage, program: str, code: list[Path]) -> dict[str, Any]:
    # Results stay out of the cache and in git, so that diffs work in any clone.
    plots = [
        {
            layout.plot_path(plot).as_posix(): {
                "cache": False,
                "template": f"tuneline_{plot}",
                "x": CHARTS[plot].x,
                "y": CHARTS[plot].y,
            }
        }
        for plot in stage.plots
    ]
    entries = {
        "cmd": f"{program} {name}",
        "params": list(stage.params),
        "deps": [Path(path).as_posix() for path in [*stage.reads, *code]],
        "outs": [path.as_posix() for path in stage.cached],
        "metrics": [{path.as_posix(): {"cache": False}} for path in stage.metrics],
        "plots": plots,
    }
    return {key: value for key, value in entries.items() if value}


def pipeline_tree(
    program: str = "tuneline", code: Callable[[str], list[Path]] = lambda _: [layout.VERSION]
) -> dict[str, Any]:
    """The content of dvc.yaml. `code` lists what stands for a stage's code.

    Stages call the `tuneline` script, since under pipx or `uv tool` no `python` on PATH has it.
    """
    return {
        "stages": {name: _stage(name, one, program, code(name)) for name, one in STAGES.items()}
    }


def pipeline_text(tree: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for line in block_lines(tree, inline_lists=False))


def plot_templates(dvc_folder: Path) -> dict[Path, str]:
    return {
        dvc_folder / "plots" / f"tuneline_{name}.json": json.dumps(chart.dvc_template()) + "\n"
        for name, chart in CHARTS.items()
    }


def with_lines(content: bytes, lines: list[str]) -> bytes:
    """Add the lines that are missing. Ours go first, so that the user's own rules still win."""
    present = content.splitlines()
    return (
        b"".join(f"{line}\n".encode() for line in lines if line.encode() not in present) + content
    )


def nearest_dvc_folder(prefix: str) -> Path:
    """The .dvc folder that serves the project at `prefix`, or where a new one would be."""
    folders = [Path(*[".."] * depth, ".dvc") for depth in range(prefix.count("/") + 1)]
    return next((folder for folder in folders if folder.is_dir()), folders[0])
