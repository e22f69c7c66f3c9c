"""The time and memory of the everyday commands at their defaults, beside another install's."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import Cost, environment_of, run
from benchmarks.records import print_markdown
from benchmarks.tables import BY_NAME, FLIGHTS

CREDIT = BY_NAME["credit_data"]
REPEATS = 5
ONE_ROW = """
import pathlib, statistics, timeit, pandas, tuneline
final = pathlib.Path("models/final.skops")
model = tuneline.load(final if final.exists() else "models/tuned.skops")
frame = pandas.read_csv("table.csv", nrows=1)
# Before 0.3.0 a model took only frames.
for row in (frame, frame.to_dict("records")[0] if final.exists() else frame):
    print(statistics.median(timeit.repeat(lambda: model.predict(row), number=1, repeat=200)))
"""
Figures = Iterator[tuple[str, float]]


@dataclass
class Install:
    scripts: Path
    scratch: Path
    limit: float

    def run(self, folder: Path, *command: object, memory_every: float | None = None) -> Cost:
        variables = environment_of(self.scripts)
        return run(
            *command,
            folder=folder,
            memory_every=memory_every,
            environment=variables,
            limit=self.limit,
        )

    def said(self, *command: str) -> str:
        return "".join(line for _, line in self.run(self.scratch, *command).lines).strip()

    def project(self, name: str, frame: pd.DataFrame, target: str) -> Path:
        folder = self.scratch / name
        folder.mkdir()
        frame.to_csv(folder / "table.csv", index=False)
        # Earlier versions split at random without asking.
        at_random = ["--random"] if "--random" in self.said("tuneline", "init", "--help") else []
        self.run(folder, "tuneline", "init", "--data", "table.csv", "--target", target, *at_random)
        return folder

    @cached_property
    def credit(self) -> tuple[Path, Cost]:
        """The credit project, and the cost of its first `dvc repro`."""
        # As pip does on installing.
        package = self.said("python", "-c", "import tuneline; print(tuneline.__path__[0])")
        self.said("python", "-m", "compileall", "-q", package)
        folder = self.project("credit", CREDIT.frame(), CREDIT.target)
        return folder, self.run(folder, "dvc", "repro", memory_every=0.25)


def stage_seconds(repro: Cost) -> dict[str, float]:
    starts = [
        (found[1], seconds)
        for seconds, line in repro.lines
        if (found := re.match(r"Running stage '(\w+)'", line))
    ]
    ends = pairwise([*starts, ("", repro.seconds)])
    return {stage: end - start for (stage, start), (_, end) in ends}


def _repro(table: str, repro: Cost) -> Figures:
    stages = stage_seconds(repro)
    yield f"`dvc repro` on {table}, s", repro.seconds
    yield f"`dvc repro` on {table}, peak MB", repro.megabytes
    yield f"`dvc repro` on {table} apart from `tune`, s", repro.seconds - stages["tune"]
    for stage, seconds in stages.items():
        yield f"`{stage}` on {table}, s", seconds


def credit(install: Install) -> Figures:
    yield from _repro("credit", install.credit[1])


def one_row(install: Install) -> Figures:
    lines = install.run(install.credit[0], "python", "-c", ONE_ROW).lines
    for form, (_, seconds) in zip(("frame", "dict"), lines[-2:], strict=True):
        yield f"One row as a {form} through a loaded model, ms", 1000 * float(seconds)


def _predict(install: Install, rows: int, memory_every: float | None = None) -> Cost:
    folder = install.credit[0]
    path = install.scratch / f"{rows}.csv"
    if not path.exists():
        CREDIT.frame().sample(rows, replace=True, random_state=0).to_csv(path, index=False)
    command = "tuneline", "predict", path, "--output", install.scratch / "out.csv"
    return install.run(folder, *command, memory_every=memory_every)


def ten_rows(install: Install) -> Figures:
    seconds = [_predict(install, 10).seconds for _ in range(REPEATS)]
    yield "`predict` on ten rows, s", statistics.median(seconds)


def million_rows(install: Install) -> Figures:
    fewer, million = (_predict(install, rows, 0.25) for rows in (250_000, 1_000_000))
    yield "`predict` on a million rows, s", million.seconds
    yield "`predict` on a million rows, peak MB", million.megabytes
    yield "`predict` on a quarter of them, peak MB", fewer.megabytes


def experiment(install: Install) -> Figures:
    """DVC's own time is that of an experiment in which no stage runs."""
    folder = install.credit[0]
    install.run(folder, "git", "add", "--all")
    install.run(folder, "git", "commit", "--message", "First run")
    idle = min(install.run(folder, "dvc", "exp", "run").seconds for _ in range(2))
    for change in ("train.forest.min_samples_leaf=5", "train.model=boosting"):
        seconds = install.run(folder, "dvc", "exp", "run", "-S", change).seconds
        yield f"`dvc exp run -S {change}` above DVC's own time, s", seconds - idle


def flights(install: Install) -> Figures:
    folder = install.project("flights", FLIGHTS.frame(), FLIGHTS.target)
    yield from _repro("flights", install.run(folder, "dvc", "repro", memory_every=0.5))
    yield "Its test RMSE", json.loads((folder / "metrics/test.json").read_text())["tuned"]["rmse"]


def letters(rows: int) -> pd.DataFrame:
    """26 classes, each of three clusters in 16 dimensions."""
    random = np.random.default_rng(0)
    centres, classes = random.normal(size=(26, 3, 16)), random.integers(26, size=rows)
    cells = centres[classes, random.integers(3, size=rows)] + random.normal(0, 0.7, (rows, 16))
    return pd.DataFrame(cells.round(1)).add_prefix("x").assign(y=[chr(65 + one) for one in classes])


def classes(install: Install) -> Figures:
    """The error is measured by `predict` on further rows, since `evaluate` may not end in time."""
    table = letters(25_000)
    folder, later = install.project("classes", table[:20_000], "y"), table[20_000:]
    install.run(folder, "tuneline", "prepare")
    train, tune = (install.run(folder, "tuneline", stage).seconds for stage in ("train", "tune"))
    yield "`train` and `tune` on 26 classes, s", train + tune
    yield "`tune` on 26 classes, s", tune
    later.to_csv(folder / "later.csv", index=False)
    install.run(folder, "tuneline", "predict", "later.csv", "--output=out.csv", "--model=tuned")
    wrong = pd.read_csv(folder / "out.csv").prediction.to_numpy() != later.y.to_numpy()
    yield "Its error on 5,000 further rows, %", 100 * wrong.mean()
    yield "`evaluate` on 26 classes, s", install.run(folder, "tuneline", "evaluate").seconds


CASES: dict[str, Callable[[Install], Figures]] = {
    case.__name__: case
    for case in (credit, one_row, ten_rows, million_rows, experiment, flights, classes)
}


def measured(case: str, install: Install) -> dict[str, float]:
    figures: dict[str, float] = {}
    try:
        for name, figure in CASES[case](install):
            figures[name] = figure
    except subprocess.TimeoutExpired as stopped:
        print(f"{install.scripts}: {stopped}\n")
    return figures


def shown(figure: float) -> str:
    return "" if np.isnan(figure) else f"{figure:,.{0 if figure >= 100 else 2}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--beside", type=Path, help="another environment that has tuneline")
    parser.add_argument("--limit", type=float, default=150, help="most seconds for one command")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"no such case: {min(unknown)}")
    with TemporaryDirectory() as own, TemporaryDirectory() as other:
        installs = [Install(Path(sys.executable).parent, Path(own), arguments.limit)]
        if arguments.beside:
            installs.append(
                Install(arguments.beside.absolute() / "bin", Path(other), arguments.limit)
            )
        names = [install.said("tuneline", "--version") for install in installs]
        for case in arguments.cases:
            found = pd.concat([pd.Series(measured(case, one)) for one in installs], axis=1)
            found = found.astype(float).set_axis(names, axis=1)
            if arguments.beside:
                found["ratio"] = found.iloc[:, 0] / found.iloc[:, 1]
            print_markdown(found.map(shown).reset_index(names=case))


if __name__ == "__main__":
    main()
