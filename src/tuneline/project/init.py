"""`tuneline init`: check everything, then make the current folder a project."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from tuneline import __version__, layout
from tuneline.console import say
from tuneline.data.dataset import Dataset
from tuneline.data.preparation import prepare_table
from tuneline.errors import TunelineError, listed
from tuneline.git import git, project_prefix
from tuneline.io import files
from tuneline.params import EvaluateParams, Params, TrainParams, validate_params
from tuneline.project import pipeline
from tuneline.project.params_file import params_text
from tuneline.project.stages.summary import summary

DATA_FOLDER = Path("data")
RARE_SHARE = 0.15
LARGE_CELLS = 1_000_000
LARGE_ROWS = 10_000


def _dvc(*arguments: str, harmless: str | None = None) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"DVC_NO_ANALYTICS": "1"},
        check=False,
    )
    if done.returncode and not (harmless and harmless in done.stderr):
        reason = " ".join(done.stderr.split()).removeprefix("ERROR: ")[:400]
        raise TunelineError(f"`dvc {arguments[0]}` failed: {reason}")


def _pip_source() -> str:
    """Where a CI job can install this tuneline from, if pip recorded such a place."""
    origin = json.loads(distribution("tuneline").read_text("direct_url.json") or "{}")
    if not origin.get("url", "").startswith("https://") or "@" in origin["url"]:
        return ""
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"git+{origin['url']}@{commit}" if commit else str(origin["url"])


def _place_for(data: Path) -> Path:
    """Experiments run in a copy of the project, so data from outside is copied in."""
    whole = data.resolve()
    if Path.cwd().is_relative_to(whole):
        raise TunelineError(
            f"--data {data} holds the project itself. Move the train and test files into a "
            "folder of their own, such as data/, and name that."
        )
    named = data.parent.resolve() / data.name
    inside = named.is_relative_to(Path.cwd()) and not data.is_symlink()
    return named.relative_to(Path.cwd()) if inside else DATA_FOLDER / data.name


def _refuse_to_overwrite(planned: dict[Path, str], others: list[Path]) -> None:
    # Another project in this repository may have written the same templates.
    taken = [
        path
        for path, text in planned.items()
        if path.exists() and path.read_bytes() != text.encode()
    ]
    taken += [path for path in others if path.exists()]
    taken += {one for path in [*planned, *others] for one in path.parents if one.is_file()}
    if taken:
        raise TunelineError(
            f"init overwrites nothing, and this folder already has {listed(taken, 4)}. "
            "Move that away, or run init in a new subfolder."
        )


def _refuse_if_ignored(paths: list[Path]) -> None:
    if ignored := git("check-ignore", "--", *map(str, paths)):
        raise TunelineError(
            f"git ignores {listed(ignored.splitlines(), 4)}, which the project must commit. "
            "Change .gitignore to allow that: `git check-ignore -v FILE` shows the rule."
        )


def _add_lines(path: Path, lines: list[str]) -> None:
    """Ours go first, so that the user's own rules still win."""
    old = path.read_bytes() if path.exists() else b""
    new = [line.encode() + b"\n" for line in lines if line.encode() not in old.splitlines()]
    with files.replacing(path) as file:
        file.write(b"".join(new) + old)


def _suited_to(params: Params, rows: Dataset) -> Params:
    """Starting values for the table's task and size."""
    changes: dict[str, Any] = {}
    if len(rows.schema.classes) == 2 and np.bincount(rows.target).min() < RARE_SHARE * len(
        rows.target
    ):
        # At 0.5, a rare class is hardly ever predicted.
        changes["objective"] = params.objective.model_copy(update={"threshold": "f_beta"})
    if len(rows.target) > LARGE_ROWS or rows.features.size > LARGE_CELLS:
        changes |= {"train": TrainParams(model="boosting"), "evaluate": EvaluateParams(refits=2)}
    return params.model_copy(update=changes)


def init_project(data: Path, sections: dict[str, dict[str, Any]]) -> None:
    """`sections` holds the params that the flags set."""
    prefix, place = project_prefix(), _place_for(data)
    folders = [Path(*[".."] * depth) for depth in range((prefix or "").count("/") + 1)]
    dvc_folder = next((one / ".dvc" for one in folders if (one / ".dvc").is_dir()), Path(".dvc"))
    source = _pip_source()
    planned = pipeline.project_files(lambda _: [layout.VERSION], dvc_folder, prefix or "", source)
    planned[layout.VERSION] = f"{__version__}\n"
    if layout.ESTIMATORS.is_dir():
        planned = {path: text for path, text in planned.items() if path.parent != layout.ESTIMATORS}
    is_copied = place.resolve() != data.resolve()
    outputs = [layout.PARAMS, *pipeline.CACHED, *pipeline.COMMITTED, *[place] * is_copied]
    _refuse_to_overwrite(planned, outputs)
    is_tracked = git("--literal-pathspecs", "ls-files", "--", str(place)) or any(
        Path(f"{one}.dvc").is_file() for one in [place, *place.parents[:-1]]
    )
    pointer = [] if is_tracked else [Path(f"{place}.dvc")]
    _refuse_if_ignored([*planned, layout.PARAMS, Path("dvc.lock"), *pipeline.COMMITTED, *pointer])

    params = validate_params(sections | {"data": {"path": str(data), **sections["data"]}})
    prepared = prepare_table(params.data, params.split)
    named = {"path": place.as_posix(), "target": prepared.training.schema.target}
    params = params.model_copy(update={"data": params.data.model_copy(update=named)})
    planned[layout.PARAMS] = params_text(_suited_to(params, prepared.training))
    print("\n".join(summary(prepared, params)))

    if prefix is None and git("init") is None:
        raise TunelineError("`git init` failed here. Check the folder's permissions.")
    if not dvc_folder.is_dir():
        _dvc("init", *["--subdir"] * bool(prefix))
        files.write_text(dvc_folder / "config", pipeline.DVC_CONFIG)
    if is_copied:
        DATA_FOLDER.mkdir(exist_ok=True)
        (shutil.copytree if data.is_dir() else shutil.copyfile)(data, place)
        say(f"Copied the data to {place}.")
    if not is_tracked:
        _dvc("add", "--", str(place), harmless="overlaps with an output of stage")
    for path, lines in pipeline.NEEDED_LINES.items():
        _add_lines(path, lines)
    for path, text in planned.items():
        files.write_text(path, text)
    if not source:
        say("For pull requests, set TUNELINE_SOURCE in the new file in .github/workflows.")
    say("The project is ready. Run `dvc repro`, then commit everything.")
