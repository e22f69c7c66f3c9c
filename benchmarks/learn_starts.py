"""Learn the search's first trials, and write them to src/tuneline/families/starts.json.

The same quasi-random candidates are cross-validated on Rdatasets' design tables and on those in
FOLDER (see `benchmarks.arena`). For each kind of table a list is then built greedily: each new
candidate most lowers the loss of the list's blend, less a price for its time.
"""

import argparse
import json
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from benchmarks.records import WORK
from benchmarks.tables import DESIGN, FOR_STARTS
from tuneline import families
from tuneline.cores import usable_cores
from tuneline.data.dataset import Dataset
from tuneline.data.preparation import prepare_table
from tuneline.execution.jobs import Job, JobRunner
from tuneline.families import FAMILIES
from tuneline.families.family import task_name
from tuneline.families.space import Space
from tuneline.hashing import digest
from tuneline.params import DataParams, ObjectiveParams, SplitParams
from tuneline.search.racing import Judge, Trial
from tuneline.workflow.objectives import objective_for

CANDIDATES = {"boosting": 28, "mlp": 18, "forest": 10, "kernel": 7, "linear": 6}
STARTS = {"boosting": 6, "mlp": 4, "forest": 2, "kernel": 2, "linear": 2}
# Tables of other kinds count this much, since each kind has only a few of its own.
OTHER_KINDS = 0.4
# A candidate that takes as long as 16 usual ones must lower the loss by this share.
PRICE_OF_TIME = 0.01
VOTES = 8
MOST_ROWS, MOST_FOLDS_ABOVE_2000_ROWS = 15_000, 3


def candidates() -> list[tuple[str, dict]]:
    found = []
    for name, count in CANDIDATES.items():
        family = FAMILIES[name]
        unlearnt = (*family.settled, "log_scale")
        space = Space({key: one for key, one in family.searched.items() if key not in unlearnt})
        for point in qmc.Sobol(len(space.varied), seed=0).random(32)[:count]:
            found.append((name, {key: space.values_at(point)[key] for key in space.varied}))
    return found


def training_rows(frame: pd.DataFrame, target: str, task: str) -> Dataset:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.sample(min(len(frame), MOST_ROWS), random_state=0).to_csv(path, index=False)
        data = DataParams(
            path=str(path), target=target, task=task, keep=list(frame.drop(columns=target))
        )
        return prepare_table(data, SplitParams(test_size=0.02, random=True)).training


def measure(name: str, frame: pd.DataFrame, target: str, task: str) -> Path:
    """Each candidate's out-of-fold predictions and seconds, kept so that a run resumes."""
    path = WORK / f"starts-{digest(repr(candidates()))[:8]}-{name}.npz"
    if path.exists():
        return path
    threadpool_limits(1)
    rows = training_rows(frame, target, task)
    objective = objective_for(ObjectiveParams(), rows, None)
    judge, runner, predictions, seconds = Judge(rows, objective), JobRunner(rows), [], []
    rungs = judge.rungs[: MOST_FOLDS_ABOVE_2000_ROWS if len(rows.target) > 2000 else None]
    for family_name, values in candidates():
        family = FAMILIES[family_name]
        family.load_libraries()
        trial = Trial(0, family, np.zeros(0), family.defaults | values, [])
        draft = family.search_params(trial.values, family.searched, len(rows.target))
        start = time.process_time()
        for number, rung in enumerate(rungs):
            trial.results[number] = runner(
                Job(family, draft, objective.loss, 0, rung.fold, None, 1)
            )
        seconds.append(time.process_time() - start)
        predictions.append(judge.standing(trial, len(rungs) - 1, family.searched).predictions)
    validated = judge.validated[len(rungs) - 1]
    np.savez(
        path,
        predictions=np.float32(predictions),
        seconds=seconds,
        truth=validated.truth,
    )
    return path


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, str, str]]:
    for _, table in pd.read_csv(folder / "index.csv").sort_values("rows").iterrows():
        frame = pd.read_csv(
            folder / table["name"] / "train.csv.gz", dtype=str, keep_default_na=False
        )
        task = "regression" if table.metric == "rmse" else "classification"
        yield table["name"], frame, table.target, task
    for table in DESIGN + FOR_STARTS:
        # The folder has these two.
        if table.name not in ("mlc_churn", "concrete"):
            yield table.name, table.frame(), table.target, "auto"


class Library:
    """One table's candidates. A row's loss needs one number: its error, or its class's chance."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            predictions, truth = stored["predictions"], stored["truth"]
            self._has_classes = predictions.ndim == 3
            self.kind = task_name(self._has_classes)
            self.prices = PRICE_OF_TIME * stored["seconds"] / (16 * stored["seconds"].mean())
        if self._has_classes:
            self._given = np.ascontiguousarray(predictions[:, np.arange(len(truth)), truth])
        else:
            self._given = np.float32(predictions - truth)
        self._least = self._blend_loss(list(range(len(predictions))))

    def _losses(self, given: np.ndarray) -> np.ndarray:
        if self._has_classes:
            return -np.log(given + 1e-15).mean(axis=1)
        return np.sqrt(np.square(given).mean(axis=1))

    def _blend_loss(self, chosen: list[int]) -> float:
        given, total, least = self._given[chosen], 0, np.inf
        for votes in range(1, VOTES + 1):
            losses = self._losses((total + given) / votes)
            total, least = total + given[losses.argmin()], min(least, losses.min())
        return least

    def regret(self, chosen: list[int]) -> float:
        """The root keeps one table with a wide spread from deciding for all."""
        behind = np.log(self._blend_loss(chosen) / self._least)
        return 0.2 * np.sqrt(max(behind, 0) + 0.01) + self.prices[chosen].sum()


def portfolio(libraries: list[Library], kind: str) -> list[int]:
    names = [name for name, _ in candidates()]
    weights = [1.0 if one.kind == kind else OTHER_KINDS for one in libraries]
    chosen: list[int] = []
    for _ in range(sum(STARTS.values())):
        taken = [names[one] for one in chosen]
        regrets = {
            place: np.dot([one.regret([*chosen, place]) for one in libraries], weights)
            for place, name in enumerate(names)
            if place not in chosen and taken.count(name) < STARTS[name]
        }
        chosen.append(min(regrets, key=regrets.get))
    return chosen


def write_starts(libraries: list[Library]) -> None:
    starts: dict[str, dict[str, list]] = {name: {} for name in FAMILIES}
    for kind in sorted({one.kind for one in libraries}):
        for name, values in (candidates()[place] for place in portfolio(libraries, kind)):
            starts[name].setdefault(kind, []).append(values)
    Path(families.__file__).with_name("starts.json").write_text(json.dumps(starts, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    WORK.mkdir(exist_ok=True)
    with ProcessPoolExecutor(usable_cores()) as pool:
        futures = [pool.submit(measure, *table) for table in tables(parser.parse_args().folder)]
        write_starts([Library(one.result()) for one in futures])


if __name__ == "__main__":
    main()
