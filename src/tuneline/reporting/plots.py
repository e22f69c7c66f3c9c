"""The plot data of several runs, in which a model that two of them share is one series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tuneline import layout
from tuneline.evaluation.curves import UNSEEN_SPACE, Records
from tuneline.reporting.charts import CHARTS
from tuneline.reporting.runs import Run, read_json


@dataclass(frozen=True)
class Series:
    """Every model that gives these very results, with its run."""

    models: list[tuple[Run, str]]
    names_revisions: bool

    @property
    def name(self) -> str:
        if not self.names_revisions:
            return " = ".join(model for _, model in self.models)
        return " = ".join(f"{model}, {run.revision.name}" for run, model in self.models)


@dataclass(frozen=True)
class Plots:
    series: list[Series]
    # By chart.
    records: dict[str, Records]

    def of_model(self, chart: str, run: Run, model: str) -> Records:
        name = next(one.name for one in self.series if (run, model) in one.models)
        return [one for one in self.records[chart] if one["series"] == name]


def _record(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        key: one.replace(UNSEEN_SPACE, "") if isinstance(one, str) else one
        for key, one in stored.items()
        if one is not None
    }


def read_plots(runs: Sequence[Run]) -> Plots:
    """The last run's tuned model is the first series."""
    records: dict[str, Records] = {name: [] for name in CHARTS}
    drawn: list[tuple[Series, dict[str, Records]]] = []
    for run in reversed(runs):
        stored = read_json(run.revision, list(map(layout.plot_path, CHARTS)))
        found = {path.stem: list(map(_record, one)) for path, one in stored.items()}
        trials = found.pop(layout.SEARCH_PLOT, [])
        records[layout.SEARCH_PLOT][:0] = [one | {"rev": run.revision.name} for one in trials]
        for model in reversed(layout.MODELS):
            own = {
                chart: [one | {"model": None} for one in each if one["model"] == model]
                for chart, each in found.items()
            }
            if twin := next((series for series, other in drawn if other == own), None):
                twin.models.append((run, model))
            else:
                drawn.append((Series([(run, model)], len(runs) > 1), own))
    for series, own in drawn:
        for chart, each in own.items():
            records[chart] += [one | {"series": series.name} for one in each]
    return Plots([series for series, _ in drawn], records)
