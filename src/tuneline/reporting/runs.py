"""One revision's committed results."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tuneline import layout
from tuneline.errors import TunelineError
from tuneline.evaluation.uncertainty_file import Uncertainty
from tuneline.params import Params, ReviewParams, parse_yaml, typed, validate_params
from tuneline.reporting.revisions import Revision
from tuneline.reporting.staleness import stale_against

RESULTS = {"trained": layout.TRAIN_METRICS, "tuned": layout.TUNE_METRICS}


@dataclass(frozen=True)
class Run:
    revision: Revision
    # params.yaml, with every value as text.
    written: dict[str, Any]
    uncertainty: Uncertainty
    # By model, what its stage wrote.
    results: dict[str, dict[str, Any]]

    @cached_property
    def params(self) -> dict[str, Any]:
        tree: dict[str, Any] = typed(self.written)
        return tree

    @cached_property
    def stale(self) -> list[str]:
        return stale_against(self.revision, self.params)

    def section(self, name: str) -> Params:
        """The defaults, but for this section. The others may be another version's."""
        tree = {"data": {"path": "", "target": ""}, name: self.written.get(name) or {}}
        try:
            return validate_params(tree)
        except TunelineError as error:
            raise TunelineError(f"In {self.revision.name}, {error}") from None

    @cached_property
    def review(self) -> ReviewParams:
        return self.section("review").review

    @cached_property
    def test_scores(self) -> dict[str, dict[str, float]]:
        """By model. Beside the metrics, they hold the counts and the intervals' coverage."""
        return dict(read_json(self.revision, [layout.TEST_METRICS]).get(layout.TEST_METRICS, {}))

    def members(self, model: str) -> list[dict[str, Any]]:
        """Each has a `model`, a `share` and `hyperparameters`."""
        stored = self.results.get(model, {})
        others = stored.get("blend", [])
        main = {"model": stored.get("model", "?"), "hyperparameters": stored.get("hyperparameters")}
        return [main | {"share": 1 - sum(one["share"] for one in others)}, *others]

    def shares(self, model: str) -> dict[str, float]:
        """Each family's, the largest first."""
        shares: dict[str, float] = defaultdict(float)
        for one in self.members(model):
            shares[one["model"]] += one["share"]
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def families(self, model: str) -> str:
        """Such as `boosting`, or `boosting 75% + mlp 25%`."""
        shares, members = self.shares(model), self.members(model)
        if len(shares) > 1:
            return " + ".join(f"{family} {share:.0%}" for family, share in shares.items())
        family = str(members[0]["model"])
        return f"{len(members)} \u00d7 {family}" if len(members) > 1 else family

    def cross_validated(self, model: str, metric: str) -> float | None:
        """The tuned model's is optimistic, and may be of fewer folds."""
        stored = self.results.get(model, {})
        keys = ("cv", "optimistic_cv", "optimistic_blend_cv")
        scores = {name: one for key in keys for name, one in stored.get(key, {}).items()}
        return scores.get(metric)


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
    written = parse_yaml(found[params_path], f"{params_path} in {revision.name}")
    stored = read_json(revision, list(RESULTS.values()))
    results = {name: stored[one] for name, one in RESULTS.items() if type(stored.get(one)) is dict}
    return Run(revision, written, uncertainty, results)


def no_metrics(revision: Revision) -> str:
    commit = "" if revision.commit is None else " and commit metrics/"
    return f"{revision.name} has no metrics. Run `dvc repro` in the project's folder{commit}."
