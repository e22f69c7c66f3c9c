"""One revision's committed results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.evaluation.uncertainty_file import Uncertainty
from tuneline.params import parse_yaml, typed
from tuneline.reporting.revisions import Revision
from tuneline.reporting.staleness import stale_against

CV_KEYS = {"trained": (layout.TRAIN_METRICS, "cv"), "tuned": (layout.TUNE_METRICS, "optimistic_cv")}


@dataclass(frozen=True)
class Validated:
    family: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Run:
    revision: Revision
    params: dict[str, Any]
    uncertainty: Uncertainty
    validated: dict[str, Validated]
    stale: list[str]


def read_json(revision: Revision, paths: list[Path]) -> dict[Path, Any]:
    found = {}
    for path, content in revision.read(path.as_posix() for path in paths).items():
        try:
            found[Path(path)] = json.loads(content)
        except ValueError:
            raise TunelineError(
                f"{path} in {revision.name} is not JSON. Run `dvc repro` to write it again."
            ) from None
    return found


def _families(stored: dict[str, Any]) -> str:
    names = [stored.get("model", "?"), *(member["model"] for member in stored.get("blend", []))]
    return " + ".join(dict.fromkeys(names))


def _scores(stored: dict[str, Any], key: str) -> dict[str, float]:
    return {**stored.get(key, {}), **stored.get("optimistic_blend_cv", {})}


def read_run(revision: Revision) -> Run | None:
    """None if the revision has no metrics."""
    params_path, uncertainty_path = layout.PARAMS.as_posix(), layout.UNCERTAINTY.as_posix()
    found = revision.read([params_path, uncertainty_path])
    if len(found) < 2:
        return None
    uncertainty = Uncertainty.loads(
        found[uncertainty_path], f"{uncertainty_path} in {revision.name}"
    )
    if uncertainty.objective not in uncertainty.metrics:
        raise TunelineError(
            f"{revision.name} has the objective {uncertainty.objective!r}, which this tuneline "
            "does not know. Upgrade tuneline."
        )
    params = typed(parse_yaml(found[params_path], f"{params_path} in {revision.name}"))
    stored = read_json(revision, [path for path, _ in CV_KEYS.values()])
    validated = {
        model: Validated(_families(stored[path]), _scores(stored[path], key))
        for model, (path, key) in CV_KEYS.items()
        if isinstance(stored.get(path), dict)
    }
    return Run(revision, params, uncertainty, validated, stale_against(revision, params))


def no_metrics(revision: Revision) -> str:
    commit = "" if revision.commit is None else " and commit metrics/"
    return f"{revision.name} has no metrics. Run `dvc repro` in the project's folder{commit}."
