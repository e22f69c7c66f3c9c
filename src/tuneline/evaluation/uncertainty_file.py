"""metrics/uncertainty.json: all that a later comparison needs to know about one run."""

import json
from dataclasses import asdict, dataclass

from tuneline.data.dataset import Origin
from tuneline.errors import TunelineError
from tuneline.io.files import check_format, rounded
from tuneline.metrics.jackknife import Estimate
from tuneline.metrics.objective import Terms
from tuneline.metrics.own_metric import stored_metric
from tuneline.metrics.table import METRICS, Metric

FORMAT = 2
REPLICATE_DIGITS = 10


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
    # By model, then by metric.
    estimates: dict[str, dict[str, Estimate]]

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
        run = {name: one for name, one in asdict(self).items() if name != "estimates"}
        lines = ",\n".join(
            json.dumps(_record(model, metric, estimate), separators=(",", ":"))
            for model, estimates in self.estimates.items()
            for metric, estimate in estimates.items()
        )
        return f'{{"format": {FORMAT},\n"run": {json.dumps([run])},\n"estimates": [\n{lines}\n]}}\n'

    @classmethod
    def loads(cls, content: bytes, source: str) -> "Uncertainty":
        try:
            stored = json.loads(content)
            check_format(stored["format"], FORMAT, source)
            estimates: dict[str, dict[str, Estimate]] = {}
            for record in stored["estimates"]:
                pairs = zip(record["buckets"], map(float, record["replicates"]), strict=True)
                estimates.setdefault(record["model"], {})[record["metric"]] = Estimate(
                    float(record["value"]), dict(pairs) or None, record["retraining_variance"]
                )
            run = stored["run"][0]
            if stored["format"] == 1:
                run["terms"] = asdict(Terms(beta=run.pop("beta")))
                run["direction"] = METRICS[run["objective"]].direction
            parts = {
                "question": Question(**run["question"]),
                "origin": Origin(**run["origin"]),
                "terms": Terms(**run["terms"] | {"costs": tuple(run["terms"]["costs"])}),
            }
            return cls(**run | parts, estimates=estimates)
        except (ValueError, LookupError, TypeError):
            raise TunelineError(
                f"{source} is damaged, perhaps by a merge. Run `dvc repro` to write it again."
            ) from None


def _record(model: str, metric: str, estimate: Estimate) -> dict[str, object]:
    replicates = estimate.replicates or {}
    return {
        "model": model,
        "metric": metric,
        "value": rounded(estimate.value, REPLICATE_DIGITS),
        "retraining_variance": rounded(estimate.retraining_variance),
        "buckets": list(replicates),
        "replicates": [rounded(one, REPLICATE_DIGITS) for one in replicates.values()],
    }
