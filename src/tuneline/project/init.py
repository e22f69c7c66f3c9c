"""`tuneline init`: check everything, then make the current folder a project."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tuneline import __version__, layout
from tuneline.console import say
from tuneline.data.dataset import Dataset
from tuneline.data.preparation import Prepared, prepare_table
from tuneline.errors import TunelineError, listed
from tuneline.git import git, project_prefix
from tuneline.params import EvaluateParams, Params, TrainParams, validate_params
from tuneline.project import pipeline, workflow
from tuneline.project.all_or_nothing import write_all
from tuneline.project.flags import in_flags
from tuneline.project.params_file import params_text
from tuneline.project.stages.prepare import check_objective_fits
from tuneline.project.stages.summary import summary
from tuneline.project.yaml_edit import YamlFile
from tuneline.reporting.locks import locked_stages
from tuneline.reporting.revisions import WORKSPACE, Revision
from tuneline.workflow.objectives import scores_numbers
from tuneline.workflow.settings import Settings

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


def _is_tracked(path: Path) -> bool:
    """Whether git or DVC has the data already, or one of the user's stages makes it."""
    if git("--literal-pathspecs", "ls-files", "--", str(path)):
        return True
    if any(Path(f"{one}.dvc").is_file() for one in [path, *path.parents[:-1]]):
        return True
    outputs = [
        one for stage in locked_stages(Revision(WORKSPACE, None)) for one in stage.recorded("outs")
    ]
    name = path.as_posix()
    return any(one.holds(name) or one.path.startswith(f"{name}/") for one in outputs)


def _place_for(data: Path, dvc_folder: Path) -> Path:
    """Experiments run in a copy of the repository, so data that it does not track is copied in."""
    if Path.cwd().is_relative_to(data.resolve()):
        raise TunelineError(
            f"--data {data} holds the project itself. Move the train and test files into a "
            "folder of their own, such as data/, and name that."
        )
    named = data.parent.resolve() / data.name
    if named.is_relative_to(dvc_folder.parent.resolve()):
        place = Path(os.path.relpath(named))
        # DVC's own checkout may be a link into its cache.
        if _is_tracked(place) or (named.is_relative_to(Path.cwd()) and not data.is_symlink()):
            return place
    return DATA_FOLDER / data.name


def _pipeline_with_ours() -> bytes | None:
    """The user's dvc.yaml with our stages added, or None if there is none that can take them."""
    try:
        file = YamlFile(layout.PIPELINE.read_bytes(), layout.PIPELINE)
        tree = file.tree()
    except (FileNotFoundError, TunelineError):
        return None
    theirs, ours = tree.get("stages", {}), pipeline.pipeline_tree()["stages"]
    if not isinstance(theirs, dict) or theirs.keys() & ours.keys():
        return None
    return file.holding(tree | {"stages": theirs | ours}, inline_lists=False)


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
            "Move that away, or run init in a new subfolder. For a project of an earlier tuneline, "
            "run `tuneline upgrade`."
        )


def _refuse_if_ignored(paths: list[Path]) -> None:
    if ignored := git("check-ignore", "--", *map(str, paths)):
        raise TunelineError(
            f"git ignores {listed(ignored.splitlines(), 4)}, which the project must commit. "
            "Change .gitignore to allow that: `git check-ignore -v FILE` shows the rule."
        )


def _suited_to(params: Params, rows: Dataset) -> Params:
    """Starting values for the table's task and size."""
    changes: dict[str, Any] = {}
    if len(rows.schema.classes) == 2 and np.bincount(rows.target).min() < RARE_SHARE * len(
        rows.target
    ):
        # At 0.5, a rare class is hardly ever predicted.
        changes["objective"] = params.objective.model_copy(update={"threshold": "f_beta"})
    if params.objective.metric == "cost":
        changes["objective"] = params.objective.model_copy(update={"threshold": "cost"})
    if len(rows.target) > LARGE_ROWS or rows.cells > LARGE_CELLS:
        changes |= {"train": TrainParams(model="boosting"), "evaluate": EvaluateParams(refits=2)}
    return params.model_copy(update=changes)


def _checked(data: Path, sections: dict[str, dict[str, Any]]) -> tuple[Params, Prepared]:
    """Run every check of the prepare stage."""
    try:
        params = validate_params(sections | {"data": {"path": str(data), **sections["data"]}})
        if params.data.task == "auto" and scores_numbers(params.objective):
            # Counts and ratings would otherwise be read as classes.
            data_params = params.data.model_copy(update={"task": "regression"})
            params = params.model_copy(update={"data": data_params})
        settings = Settings.of(params)
        prepared = prepare_table(params.data, params.split)
        check_objective_fits(settings, prepared)
    except TunelineError as error:
        raise TunelineError(in_flags(str(error))) from None
    return params, prepared


def _first_params(params: Params, prepared: Prepared, place: Path) -> Params:
    found = {"path": place.as_posix(), "target": prepared.training.schema.target}
    if prepared.encoding:
        found["encoding"] = prepared.encoding
    params = params.model_copy(update={"data": params.data.model_copy(update=found)})
    return _suited_to(params, prepared.training)


def _say_next_steps(prepared: Prepared, place: Path) -> None:
    if not shutil.which("dvc"):
        say(
            "`dvc` is not on PATH. Activate the environment that has tuneline, or run "
            "`pipx install dvc` or `uv tool install dvc`."
        )
    if not shutil.which("tuneline"):
        say("The stages call `tuneline`, which is not on PATH. Activate its environment first.")
    say("The project is ready. Run `dvc repro`, then commit everything.")
    if prepared.unlabelled_file:
        unlabelled = (place / prepared.unlabelled_file.name).as_posix()
        command = shlex.join(["tuneline", "predict", unlabelled, "--output", "submission.csv"])
        print(f"{unlabelled} has no target. To predict it after `dvc repro`, run:\n  {command}")


def init_project(data: Path, sections: dict[str, dict[str, Any]]) -> None:
    """`sections` holds the params that the flags set."""
    prefix = project_prefix()
    dvc_folder = pipeline.nearest_dvc_folder(prefix or "")
    place, source = _place_for(data, dvc_folder), workflow.pip_source()
    workflow_path = workflow.path_for(prefix or "")
    planned = pipeline.plot_templates(dvc_folder) | {
        workflow_path: workflow.text_for(prefix or "", source),
        layout.VERSION: f"{__version__}\n",
    }
    if not layout.ESTIMATORS.is_dir():
        planned[layout.ESTIMATORS / "__init__.py"] = pipeline.ESTIMATORS_TEXT
    shared_pipeline = _pipeline_with_ours()
    if shared_pipeline is None:
        planned[layout.PIPELINE] = pipeline.pipeline_text(pipeline.pipeline_tree())
    is_copied = place.resolve() != data.resolve()
    is_tracked = not is_copied and _is_tracked(place)
    created = [layout.PARAMS, *pipeline.CACHED, *pipeline.COMMITTED]
    committed = [*planned, layout.PARAMS, layout.LOCK, *pipeline.COMMITTED]
    if is_copied:
        created.append(place)
    if not is_tracked:
        committed.append(Path(f"{place}.dvc"))
    _refuse_to_overwrite(planned, created)
    _refuse_if_ignored(committed)

    params, prepared = _checked(data, sections)
    params = _first_params(params, prepared, place)
    planned[layout.PARAMS] = params_text(params)
    print("\n".join(summary(prepared, params)))

    if prefix is None and git("init") is None:
        raise TunelineError("`git init` failed here. Check the folder's permissions.")
    contents = {path: text.encode() for path, text in planned.items()}
    if not dvc_folder.is_dir():
        _dvc("init", *(["--subdir"] if prefix else []))
        write_all({dvc_folder / "config": pipeline.DVC_CONFIG.encode()})
    if is_copied:
        DATA_FOLDER.mkdir(exist_ok=True)
        (shutil.copytree if data.is_dir() else shutil.copyfile)(data, place)
        say(f"Copied the data to {place}.")
    if not is_tracked:
        _dvc("add", "--", str(place), harmless="overlaps with an output of stage")
    if shared_pipeline:
        contents[layout.PIPELINE] = shared_pipeline
    for path, lines in pipeline.NEEDED_LINES.items():
        contents[path] = pipeline.with_lines(path.read_bytes() if path.exists() else b"", lines)
    write_all(contents)
    if not source:
        say(workflow.source_request(workflow_path))
    _say_next_steps(prepared, place)
