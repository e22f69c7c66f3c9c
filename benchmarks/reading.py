"""What reading costs: `prepare` and `predict` on large files, beside an earlier release.

    python -m benchmarks.reading [--beside PATH/TO/OTHER/tuneline] [--rows 1000000] [TABLE...]

The model is linear and trained on a few rows, so that `predict` is nearly all reading and writing.
"""

import argparse
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import TUNELINE
from benchmarks.records import print_markdown
from benchmarks.scale import flights, made_up

TRAINING_ROWS = 5000
PARAMS = "data: {{path: {}, target: y}}\ntrain: {{model: linear}}\n"


def as_people_write(rows: int) -> pd.DataFrame:
    """Amounts and moments that are nearly all different."""
    frame, random = made_up(rows, columns=8), np.random.default_rng(1)
    moments = pd.to_datetime(random.integers(1.5e9, 1.7e9, rows), unit="s")
    return frame.assign(
        price=pd.Series(random.lognormal(8, 1, rows)).map("${:,.2f}".format),
        seen=moments.strftime("%d/%m/%Y %H:%M:%S"),
    )


TABLES = {
    "flights": lambda rows: flights(1).head(rows),
    "numbers": made_up,
    "amounts and moments": as_people_write,
}


def cost(command: tuple[str, ...], folder: Path) -> str:
    """CPU seconds and peak memory, which a busy machine hardly changes."""
    environment = os.environ.copy()
    if command[: len(TUNELINE)] != TUNELINE:
        environment.pop("PYTHONPATH", None)
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.SubprocessError(f"{command} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def write_table(table: str, rows: int, folder: Path) -> None:
    frame = TABLES[table](rows)
    frame.to_csv(folder / "large.csv", index=False)
    frame.sample(TRAINING_ROWS, random_state=0).to_csv(folder / "small.csv", index=False)


def measure(program: tuple[str, ...], folder: Path) -> dict[str, str]:
    (folder / "params.yaml").write_text(PARAMS.format("large.csv"))
    prepare = cost((*program, "prepare"), folder)
    (folder / "params.yaml").write_text(PARAMS.format("small.csv"))
    for stage in ("prepare", "train"):
        cost((*program, stage), folder)
    predict = *program, "predict", "large.csv", "--output", "out.csv", "--model", "trained"
    return {"prepare": prepare, "predict": cost(predict, folder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--beside")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    programs = {"this": TUNELINE} | ({"other": (options.beside,)} if options.beside else {})
    found = []
    for table in options.tables:
        with TemporaryDirectory() as name:
            # A child's peak memory starts from its parent's, so the table is made elsewhere.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_table, table, options.rows, Path(name)).result()
            for version, program in programs.items():
                found.append({"table": table, "version": version} | measure(program, Path(name)))
    print_markdown(pd.DataFrame(found))


if __name__ == "__main__":
    main()
