"""dvc.yaml and the other files that every project has, this repository included."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import yaml

from tuneline import layout
from tuneline.reporting.charts import CHARTS

PIPELINE = Path("dvc.yaml")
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
        ["${data.path}"],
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
    Path(".dvcignore"): ["__pycache__"],
    Path(".gitattributes"): ["* text=auto eol=lf"],
}


def _stage(name: str, stage: Stage, code: list[Path]) -> dict[str, Any]:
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
        "cmd": f"python -m tuneline {name}",
        "params": stage.params,
        "deps": [Path(path).as_posix() for path in [*stage.reads, *code]],
        "outs": [path.as_posix() for path in stage.cached],
        "metrics": [{path.as_posix(): {"cache": False}} for path in stage.metrics],
        "plots": plots,
    }
    return {key: value for key, value in entries.items() if value}


def _workflow(prefix: str, source: str) -> tuple[Path, str]:
    name = "-".join(["tuneline", *re.findall(r"\w+", prefix, re.ASCII)])
    text = (package_files(__package__) / "workflow.yml").read_text("utf-8")
    fields = {"NAME": name, "FOLDER": json.dumps(prefix or "."), "SOURCE": json.dumps(source)}
    root = Path(*[".."] * prefix.count("/"))
    filled = re.sub("@(NAME|FOLDER|SOURCE)", lambda match: fields[match[1]], text)
    return root / ".github" / "workflows" / f"{name}.yml", filled


def project_files(
    code: Callable[[str], list[Path]], dvc_folder: Path, prefix: str, source: str
) -> dict[Path, str]:
    """`code` lists what stands for a stage's code, and `source` is where pip finds tuneline."""
    stages = {name: _stage(name, stage, code(name)) for name, stage in STAGES.items()}
    workflow_path, workflow = _workflow(prefix, source)
    return {
        PIPELINE: yaml.safe_dump({"stages": stages}, sort_keys=False),
        layout.ESTIMATORS / "__init__.py": ESTIMATORS_TEXT,
        workflow_path: workflow,
    } | {
        dvc_folder / "plots" / f"tuneline_{name}.json": json.dumps(chart.dvc_template()) + "\n"
        for name, chart in CHARTS.items()
    }
