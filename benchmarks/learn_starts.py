"""Learn each family's starting points, and write them to src/tuneline/models/starts.json.

The same quasi-random candidates are cross-validated on every table. For each kind of table a short
list is then built greedily: each new point most lowers the mean loss of the list's best point, or
of its best pair averaged, since the search ends in a blend.
"""

import json
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from threadpoolctl import threadpool_limits
from tuneline.execution.fits import Fit, Fitter

from benchmarks.records import Records
from benchmarks.tables import DESIGN, FOR_STARTS, PublicTable
from tuneline import models
from tuneline.cores import usable_cores
from tuneline.families import FAMILIES
from tuneline.families.family import Family, table_kind
from tuneline.families.space import Hyperparameters, Space
from tuneline.hashing import digest
from tuneline.metrics.objective import Objective
from tuneline.params import ObjectiveParams, SplitParams
from tuneline.search.racing import Judge, Trial

CANDIDATES = defaultdict(lambda: 32, boosting=64, linear=16)
STARTS = defaultdict(lambda: 4, boosting=6, linear=3)
# Tables of other kinds count this much, since each kind has only a few of its own.
OTHER_KINDS = 0.25
# A point that takes twice as long must have this much less loss.
PRICE_OF_DOUBLING = 0.003


def candidates(family: Family) -> list[Hyperparameters]:
    space = Space(
        {name: one for name, one in family.searched.items() if name not in family.settled}
    )
    points = qmc.Sobol(len(space.varied), seed=0).random(CANDIDATES[family.name])
    return [{name: space.values_at(point)[name] for name in space.varied} for point in points]


def measure(table: PublicTable, name: str) -> dict[str, object]:
    threadpool_limits(1)
    rows, family = table.prepared(SplitParams(test_size=0.02, random=True)).training, FAMILIES[name]
    classes = len(rows.schema.classes)
    objective = Objective.from_params(
        ObjectiveParams(metric="log_loss" if classes else "rmse"), classes
    )
    judge, fitter = Judge(rows, objective), Fitter(rows)
    rungs = judge.rungs[: 5 if len(rows.target) < 2000 else 3 if len(rows.target) < 6000 else 2]
    space = family.searched
    outcomes, seconds = [], []
    for values in candidates(family):
        trial = Trial(0, family, np.zeros(0), family.defaults | values, [])
        draft, start = family.draft(trial.values, space, len(rows.target)), time.process_time()
        for number, rung in enumerate(rungs):
            trial.results[number] = fitter(Fit(family, draft, 0, rung.fold, rung.rows, 1))
        seconds.append(time.process_time() - start)
        outcomes.append(judge.standing(trial, len(rungs) - 1, space).out_of_fold.pooled)
    # Either loss needs only one number a row: the error, or the true class's probability.
    truth = outcomes[0].truth
    if classes:
        given = np.array([one.scored[np.arange(len(truth)), truth] for one in outcomes])
        losses = [(-np.log((one + given) / 2 + 1e-15)).mean(axis=1).tolist() for one in given]
    else:
        errors = np.array([one.predicted - truth for one in outcomes])
        losses = [np.sqrt(np.square((one + errors) / 2).mean(axis=1)).tolist() for one in errors]
    kind = table_kind(len(rows.target), classes > 0)
    return {"table": table.name, "family": name, "kind": kind, "losses": losses, "seconds": seconds}


def portfolio(records: list[dict], kind: str, size: int) -> list[int]:
    weights = [1.0 if record["kind"] == kind else OTHER_KINDS for record in records]
    losses = np.log([record["losses"] for record in records])
    regrets = losses - losses.min(axis=(1, 2), keepdims=True)
    # The square root keeps one table with a wide spread from deciding for all.
    regrets = np.sqrt(regrets + 0.01) * 0.2
    price = PRICE_OF_DOUBLING * np.log2([record["seconds"] for record in records])
    chosen, best = [], np.full((len(records), 1), np.inf)
    alone = regrets.diagonal(axis1=1, axis2=2)
    for place in range(size):
        added = np.minimum(best, np.minimum(alone, regrets[:, chosen].min(axis=1, initial=np.inf)))
        merit = np.average(added + price / (place + 1) ** 2, 0, weights)
        merit[chosen] = np.inf
        chosen.append(int(merit.argmin()))
        best = added[:, [chosen[-1]]]
    return chosen


def main() -> None:
    # Losses are matched to candidates by place, so other candidates need other records.
    records = Records(f"starts-{digest(repr(list(map(candidates, FAMILIES.values()))))[:8]}")
    wanted = [(table, name) for name in FAMILIES for table in DESIGN + FOR_STARTS]
    missing = [one for one in wanted if not records.find({"table": one[0].name, "family": one[1]})]
    with ProcessPoolExecutor(usable_cores()) as pool:
        for future in [pool.submit(measure, *one) for one in missing]:
            records.add(future.result())
    starts = {}
    for name, family in FAMILIES.items():
        own, points = [one for one in records.all if one["family"] == name], candidates(family)
        starts[name] = {
            kind: [points[place] for place in portfolio(own, kind, STARTS[name])]
            for kind in sorted({record["kind"] for record in own})
        }
    Path(models.__file__).with_name("starts.json").write_text(json.dumps(starts, indent=1) + "\n")


if __name__ == "__main__":
    main()
