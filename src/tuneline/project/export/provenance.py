"""Where an exported model came from: its commit, its data and its test scores."""

import json
from pathlib import Path
from typing import Any

from tuneline import __version__, layout
from tuneline.errors import TunelineError, listed
from tuneline.git import git
from tuneline.model.model import Model
from tuneline.params import Params
from tuneline.reporting.dvc_hashes import Contents
from tuneline.reporting.locks import LockedStage, Recorded, locked_stages
from tuneline.reporting.revisions import WORKSPACE, Revision
from tuneline.reporting.runs import Run, no_metrics, read_run


def _recorded(stages: list[LockedStage], section: str, path: str) -> Recorded | None:
    entries = (one for stage in stages for one in stage.recorded(section))
    return next((one for one in entries if one.path == path), None)


def _refuse_stale(run: Run, stages: list[LockedStage], path: Path) -> None:
    """Otherwise the commit and the scores would be another model's."""
    if run.stale:
        raise TunelineError(
            f"The results are stale against {listed(run.stale, 4)}. Run `dvc repro`, or undo the "
            "change, and export again."
        )
    recorded = _recorded(stages, "outs", path.as_posix())
    if recorded is None or not Contents(run.revision, {}).matches(recorded):
        raise TunelineError(
            f"{path} is not the model that {layout.LOCK} records. Run `dvc checkout`, or "
            "`dvc repro`, and export again."
        )


def _has_uncommitted() -> bool:
    """If these are as committed, then so is all that the model depends on."""
    paths = map(str, [layout.PARAMS, layout.LOCK, layout.TEST_METRICS, layout.ESTIMATORS])
    return git("status", "--porcelain", "--", *paths) != ""


def provenance_of(name: str, path: Path, model: Model, params: Params) -> dict[str, Any]:
    workspace = Revision(WORKSPACE, None)
    run = read_run(workspace)
    if run is None:
        raise TunelineError(no_metrics(workspace))
    stages = [one for one in locked_stages(workspace) if one.lock == layout.LOCK.name]
    if stages:
        _refuse_stale(run, stages, path)
    data = _recorded(stages, "deps", workspace.normal(params.data.path))
    # The final model has learnt from the test rows, so the scores are those of its recipe.
    scored = name if name in layout.MODELS else params.refit.model
    return {
        "tuneline": __version__,
        "commit": git("rev-parse", "--verify", "--quiet", "HEAD"),
        "uncommitted_changes": _has_uncommitted(),
        "model": name,
        "families": str(model.spec),
        "target": model.schema.target,
        "columns": {column.name: column.kind for column in model.schema.inputs},
        "data": {
            "path": params.data.path,
            "md5": data and data.md5,
            "table_hash": run.uncertainty.origin.table,
        },
        "test": {
            "model": scored,
            "rows": run.uncertainty.test_rows,
            "metric": run.uncertainty.objective,
            "scores": json.loads(layout.TEST_METRICS.read_bytes())[scored],
        },
    }
