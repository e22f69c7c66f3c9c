"""The four optimisers with everything else equal, and what each trick of the fast path is worth."""

import argparse
import math
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.records import Records, print_markdown
from benchmarks.searches import measure_all, search_once
from tuneline.execution.jobs import JobRunner
from tuneline.search.optimisers import OPTIMISERS

TABLES = ["credit_data", "cells", "mlc_churn", "concrete", "attrition", "OJ", "BEPS", "Boston"]
BUDGETS = (16, 64)


class _Forgetful(JobRunner):
    def __call__(self, *arguments):
        return JobRunner(self._rows)(*arguments)


WITHOUT = {
    "nothing": {},
    "blending": {"tuneline.search.blending.USUAL_MEMBERS": 1},
    "linear starts": {},
    "learnt starts": {"tuneline.families.family.Family.starts": lambda *_: []},
    "racing": {"tuneline.search.racing.MARGIN": math.inf},
    "early stopping": {
        "tuneline.execution.stopping.REAL_GAIN": -math.inf,
        "tuneline.execution.stopping.KEPT_STEPS": 99,
    },
    "hasty drafts": {"tuneline.families.boosting.HASTE": 1},
    "encoding each fold once": {"tuneline.execution.workers.JobRunner": _Forgetful},
}
TUNE_WITHOUT = {"linear starts": {"space": {"boosting": {"linear_start": False}}}}


def by_method(table: str, seed: int, method: str, trials: int) -> dict:
    tune = {"models": ["boosting"], "method": method, "trials": trials, "blend": 1}
    return search_once(table, seed, tune)


def by_trick(table: str, seed: int, without: str) -> dict:
    tune = {"models": ["boosting"]} | TUNE_WITHOUT.get(without, {})
    return search_once(table, seed, tune, WITHOUT[without])


def ratios(records: list[dict], key: str, reference: str, field: str) -> pd.Series:
    """The geometric mean over runs of each value over the reference's, with its 95% margin."""
    frame = pd.DataFrame(records)
    frame["log"] = np.log(frame[field])
    logs = frame.pivot_table("log", ["table", "seed"], key, sort=False)
    gaps = logs.sub(logs[reference], axis=0)
    margins = gaps.sem() * stats.t.ppf(0.975, len(gaps) - 1)
    means = np.exp(gaps.mean())
    return means.map("{:.3f}".format) + (means * margins).map(
        lambda one: f" ± {one:.3f}" * (one > 0)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["methods", "tricks"])
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    seeds, records = range(asked.seeds), Records(asked.what)
    if asked.what == "methods":
        keys = [
            {"table": table, "seed": seed, "method": method, "trials": trials}
            for seed, table, method, trials in product(seeds, TABLES, OPTIMISERS, BUDGETS)
        ]
        found = measure_all(records, keys, by_method)
        columns = {
            f"{title}, {budget} trials": ratios(
                [one for one in found if one["trials"] == budget], "method", "random", field
            )
            for field, title in (("cv", "cross-validated loss"), ("test", "test loss"))
            for budget in BUDGETS
        }
    else:
        keys = [
            {"table": table, "seed": seed, "without": trick}
            for seed, table, trick in product(seeds, TABLES, WITHOUT)
        ]
        found = measure_all(records, keys, by_trick)
        fields = {"seconds": "CPU time", "test": "test loss"}
        columns = {title: ratios(found, "without", "nothing", one) for one, title in fields.items()}
    print_markdown(pd.DataFrame(columns).reset_index())


if __name__ == "__main__":
    main()
