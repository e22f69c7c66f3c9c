"""How often `compare --check` raises a false alarm, and how small a real loss it still catches.

Each project gets a sample of a table. The rows left over tell what each model is really worth.
"""

import contextlib
import io
import json
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import permutations, product
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

import tuneline
from benchmarks.records import Records, print_markdown
from benchmarks.tables import BY_NAME
from tuneline import cli, layout
from tuneline.cores import usable_cores
from tuneline.evaluation.uncertainty_file import Uncertainty
from tuneline.reporting.check import check
from tuneline.reporting.comparison import Comparison
from tuneline.reporting.revisions import WORKSPACE, Revision
from tuneline.reporting.runs import Run

TABLES = {
    "boosting": ["credit_data", "deliveries", "hpc_data", "wa_churn"],
    "forest": ["Computers", "mlc_churn", "diamonds", "spam7"],
}
ROWS, MOST_UNUSED_ROWS = 1500, 4000
EXPERIMENTS = 10
# By importance, from 0.
DROPPED_RANKS = (1, 2, 4)
TRAINED = {
    "boosting": {"n_estimators": 100, "learning_rate": 0.06},
    "forest": {"n_estimators": 40},
}
TRIED = {
    "boosting": {
        "learning_rate": [0.03, 0.045, 0.06, 0.09, 0.13],
        "num_leaves": [4, 6, 10, 16, 24],
        "min_child_samples": [5, 10, 20, 40, 80],
    },
    "forest": {"min_samples_leaf": [1, 2, 3, 5, 8, 14], "max_features": [0.2, 0.33, 0.5, 0.7]},
}
SMALL_SEARCH = {
    "models": ["boosting", "linear"],
    "trials": 3,
    "space": {"boosting": {"n_estimators": {"low": 20, "high": 200}, "derived": False}},
}
LOSS_BINS = [0, 0.01, 0.02, 0.04, 0.08, 0.16, np.inf]


def true_loss(model: str, unused: pd.DataFrame, target: str) -> float:
    """By scikit-learn: the RMSE, the log loss, or for two classes 1 - AUC."""
    loaded, truth = tuneline.load(layout.MODELS[model]), unused[target]
    if isinstance(loaded, tuneline.Regressor):
        return root_mean_squared_error(truth, loaded.predict(unused))
    chances = loaded.predict_proba(unused)
    if len(loaded.classes_) > 2:
        return log_loss(truth, chances, labels=loaded.classes_)
    return 1 - roc_auc_score(truth == loaded.classes_[1], chances[:, 1])


def _stages(params: dict, names: str) -> None:
    layout.PARAMS.write_text(json.dumps(params))
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        if any(cli.run([name]) for name in names.split()):
            raise RuntimeError(err.getvalue())


def _changes(family: str, base: dict, random: np.random.Generator) -> Iterator[tuple]:
    """Each run's kind, params and stages. The first must have run before the next is asked for."""
    yield "seed", base, "prepare train tune evaluate"
    importance = json.loads(layout.plot_path("importance").read_text())
    ranked = [one["column"] for one in importance if one["model"] == "trained"]
    # No verdict rests on the plots of importance, which take half of a run's time here.
    with patch("tuneline.workflow.evaluating.Scorer.reasons", return_value={}):
        for _ in range(EXPERIMENTS + 1):
            values = {name: random.choice(one).item() for name, one in TRIED[family].items()}
            train = {"model": family, family: TRAINED[family] | values}
            yield "experiment", base | {"train": train}, "train evaluate"
        for seed in range(1, EXPERIMENTS + 1):
            yield "seed", base | {"seed": seed}, "train tune evaluate"
        for rank in DROPPED_RANKS:
            data = base["data"] | {"drop": [ranked[rank]]}
            yield "drop", base | {"data": data}, "prepare train tune evaluate"


def measure(table: str, family: str) -> dict:
    """Run the real stages for each change, and keep what `compare` would read."""
    random, runs = np.random.default_rng(list(TRAINED).index(family)), []
    frame, target = BY_NAME[table].frame(), BY_NAME[table].target
    frame = frame.iloc[random.permutation(len(frame))]
    unused = frame[ROWS : ROWS + MOST_UNUSED_ROWS]
    base = {
        "data": {"path": "table.csv", "target": target, "keep": list(frame.columns.drop(target))},
        "split": {"random": True},
        "train": {"model": family, family: TRAINED[family]},
        "tune": SMALL_SEARCH,
    }
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        frame[:ROWS].to_csv("table.csv", index=False)
        # The stages keep their fits there.
        layout.PARAMS.with_name(".dvc").mkdir()
        for kind, params, stages in _changes(family, base, random):
            data = params["data"]
            kept = [name for name in data["keep"] if name not in data.get("drop", [])]
            _stages(params | {"data": data | {"keep": kept}}, stages)
            losses = runs[0]["losses"] if runs else {}
            again = layout.MODELS if "tune" in stages else ["trained"]
            losses = losses | {one: true_loss(one, unused, target) for one in again}
            runs.append({"kind": kind, "stored": layout.UNCERTAINTY.read_text(), "losses": losses})
    return {"runs": runs}


def _one_core() -> None:
    os.environ["TUNELINE_JOBS"] = "1"
    threadpool_limits(1)


def measure_all(records: Records, keys: list[dict]) -> list[dict]:
    """Measure each project that has no record yet, one on each core."""
    with ProcessPoolExecutor(usable_cores(), initializer=_one_core) as pool:
        missing = [(key, pool.submit(measure, **key)) for key in keys if not records.find(key)]
        for key, future in missing:
            records.add(key | future.result())
    return [records.find(key) for key in keys]


class FreshRun(Run):
    """These runs were never committed, so there is no lock to be stale against."""

    stale = ()


@dataclass(frozen=True)
class Known:
    run: Run
    losses: dict[str, float]

    @classmethod
    def of(cls, record: dict) -> "Known":
        uncertainty = Uncertainty.loads(record["stored"].encode(), "a record")
        return cls(FreshRun(Revision(WORKSPACE, None), {}, uncertainty, {}), record["losses"])

    @property
    def cross_validated_loss(self) -> float:
        found = self.run.uncertainty
        return found.metric.loss(found.validated["trained"][found.objective].value)


def judged(kind: str, base: Known, head: Known) -> dict:
    comparison = Comparison(base.run, head.run)
    tested, overall = (
        {changes[comparison.metric].verdict for changes in by_model.values()}
        for by_model in (comparison.changes, comparison.overall)
    )
    rises = [head.losses[one] / base.losses[one] - 1 for one in layout.MODELS]
    return {
        "kind": kind,
        # An experiment leaves the tuned model as it was.
        "loss": max(filter(None, rises), default=0.0),
        "the check": bool(check(head.run, comparison).failures),
        "test rows alone": "worse" in tested,
        "better": "better" in overall,
    }


def comparisons(records: list[dict]) -> Iterator[dict]:
    runs = {kind: [] for kind in ("seed", "experiment", "drop")}
    for record in records:
        runs[record["kind"]].append(Known.of(record))
    for kind in ("seed", "experiment"):
        yield from (judged(kind, *pair) for pair in permutations(runs[kind], 2))
        for base in runs[kind]:
            others = [one for one in runs[kind] if one is not base]
            best = min(others, key=lambda one: one.cross_validated_loss)
            yield judged(f"best {kind}", base, best)
    yield from (judged("drop", *pair) for pair in product(runs["seed"][:5], runs["drop"]))


def _print_false_alarms(found: pd.DataFrame) -> None:
    of_kind = dict(list(found.groupby("kind")))
    seeds, experiments, best = of_kind["seed"], of_kind["experiment"], of_kind["best experiment"]
    alarms = {
        "A new seed fails the check": seeds["the check"],
        "New hyperparameters that are no worse fail it": experiments[experiments.loss <= 0][
            "the check"
        ],
        "A new seed is called better": seeds.better,
        "The best of ten seeds is called better": of_kind["best seed"].better,
        "The best of ten experiments is called better, and is not": best.better & (best.loss >= 0),
    }
    rows = [(name, f"{len(one):,}", f"{one.mean():.1%}") for name, one in alarms.items()]
    print_markdown(pd.DataFrame(rows, columns=["false alarm", "pairs", "share"]))


def _print_detection(found: pd.DataFrame) -> None:
    worse = found[found.kind.isin(["experiment", "drop"]) & (found.loss > 0)]
    rules = ["test rows alone", "the check"]
    rows = []
    for span, pairs in worse.groupby(pd.cut(worse.loss, LOSS_BINS), observed=True):
        size = f"{span.left:.0%} to {span.right:.0%}".replace("to inf%", "or more")
        rows.append([size, len(pairs), *(f"{pairs[rule].mean():.0%}" for rule in rules)])
    curves = [LogisticRegression(C=1e6).fit(np.log(worse[["loss"]]), worse[one]) for one in rules]
    halves = [f"{np.exp(-one.intercept_[0] / one.coef_[0, 0]):.1%}" for one in curves]
    rows.append(["the loss that is caught half the time", "", *halves])
    print_markdown(pd.DataFrame(rows, columns=["true rise in error", "pairs", *rules]))


def main() -> None:
    keys = [{"table": one, "family": name} for name, tables in TABLES.items() for one in tables]
    projects = measure_all(Records("verdicts"), keys)
    with patch("tuneline.reporting.comparison.is_adopted", return_value=False):
        found = pd.DataFrame([one for each in projects for one in comparisons(each["runs"])])
    _print_false_alarms(found)
    _print_detection(found)


if __name__ == "__main__":
    main()
