"""metrics/uncertainty.json: all that a later comparison needs to know about one run."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from tuneline.data.dataset import Origin
from tuneline.errors import TunelineError
from tuneline.evaluation.segments import Segment
from tuneline.io.files import check_format, rounded
from tuneline.metrics.jackknife import Estimate
from tuneline.metrics.objective import Terms
from tuneline.metrics.own_metric import stored_metric
from tuneline.metrics.table import METRICS, Metric

FORMAT = 2
REPLICATE_DIGITS = 10
# By model, then by metric.
Estimates = dict[str, dict[str, Estimate]]


@dataclass(frozen=True)
class Question:
    """What the metrics measure. Runs that differ here cannot be compared."""

    target: str
    task: str
    positive: str | None
    weight: str | None = None


@dataclass(frozen=True)
class Uncertainty:
    question: Question
    objective: str
    direction: int
    terms: Terms
    test_rows: int
    origin: Origin
    estimates: Estimates
    # Format 1 has none of the rest. The kind of each column that the models use:
    columns: dict[str, str] = field(default_factory=dict)
    # The trained model's estimates on the cross-validated rows.
    validated_rows: int = 0
    validated: Estimates = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)

    @property
    def metrics(self) -> dict[str, Metric]:
        """The user's own metric is known by its name and direction, so git alone is enough."""
        if self.terms.code is None:
            return METRICS
        return METRICS | {self.objective: stored_metric(self.objective, self.direction)}

    @property
    def metric(self) -> Metric:
        return self.metrics[self.objective]

    def dumps(self) -> str:
        """Everything but the format sits in lists, which `dvc metrics` does not show."""
        segments = (
            {"column": one.column, "segment": one.name, "rows": one.rows} | record
            for one in self.segments
            for record in _records(one.estimates)
        )
        lists = {
            "estimates": _records(self.estimates),
            "validated": _records(self.validated),
            "segments": segments,
        }
        run = {one.name: getattr(self, one.name) for one in fields(self) if one.name not in lists}
        parts = [f'"format": {FORMAT}', f'"run": {json.dumps([run], default=asdict)}']
        for name, records in lists.items():
            lines = ",\n".join(json.dumps(record, separators=(",", ":")) for record in records)
            parts.append(f'"{name}": [\n{lines}\n]')
        return "{" + ",\n".join(parts) + "}\n"

    @classmethod
    def loads(cls, content: bytes, source: str) -> "Uncertainty":
        try:
            stored = json.loads(content)
            check_format(stored["format"], FORMAT, source)
            run = stored["run"][0]
            if stored["format"] == 1:
                run["terms"] = asdict(Terms(beta=run.pop("beta")))
                run["direction"] = METRICS[run["objective"]].direction
            parts = {
                "question": Question(**run["question"]),
                "origin": Origin(**run["origin"]),
                "terms": Terms(**run["terms"] | {"costs": tuple(run["terms"]["costs"])}),
                "estimates": _estimates(stored["estimates"]),
                "validated": _estimates(stored.get("validated", [])),
                "segments": _segments(stored.get("segments", [])),
            }
            return cls(**run | parts)
        except (ValueError, LookupError, TypeError):
            raise TunelineError(
                f"{source} is damaged, perhaps by a merge. Run `dvc repro` to write it again."
            ) from None


def _records(estimates: Estimates) -> Iterator[dict[str, object]]:
    for model, by_metric in estimates.items():
        for metric, estimate in by_metric.items():
            replicates = estimate.replicates or {}
            yield {
                "model": model,
                "metric": metric,
                "value": rounded(estimate.value, REPLICATE_DIGITS),
                "retraining_variance": rounded(estimate.retraining_variance),
                "buckets": list(replicates),
                "replicates": [rounded(one, REPLICATE_DIGITS) for one in replicates.values()],
            }


def _estimates(records: Iterable[dict[str, Any]]) -> Estimates:
    estimates: Estimates = {}
    for record in records:
        pairs = zip(record["buckets"], map(float, record["replicates"]), strict=True)
        estimates.setdefault(record["model"], {})[record["metric"]] = Estimate(
            float(record["value"]), dict(pairs) or None, record["retraining_variance"]
        )
    return estimates


def _segments(records: Iterable[dict[str, Any]]) -> list[Segment]:
    grouped: dict[tuple[str, str, int], list[dict[str, Any]]] = {}
    for record in records:
        grouped.setdefault((record["column"], record["segment"], record["rows"]), []).append(record)
    return [Segment(*key, _estimates(own)) for key, own in grouped.items()]
