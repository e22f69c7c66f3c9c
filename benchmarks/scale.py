"""`init` and `dvc repro` at defaults on large tables: time, memory, and the size of the results."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import environment_of, run
from benchmarks.records import Records, print_markdown
from benchmarks.tables import BY_NAME, FLIGHTS


def made_up(rows: int, columns: int = 20, classes: int = 2, categories: int = 30) -> pd.DataFrame:
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, columns)).round(3)
    codes = random.integers(categories, size=rows)
    signal = numbers[:, 0] * numbers[:, 1] + np.sin(2 * numbers[:, 2]) + numbers[:, 3:8].sum(1) / 2
    signal += random.normal(size=categories)[codes] + random.normal(0, 0.5, rows)
    frame = pd.DataFrame(numbers).add_prefix("x")
    labels = pd.qcut(signal, classes, labels=[f"class {one}" for one in range(classes)])
    return frame.assign(code="k" + pd.Series(codes).astype(str), y=labels)


def flights(share: float) -> pd.DataFrame:
    frame = FLIGHTS.frame().rename(columns={FLIGHTS.target: "y"})
    return frame.sample(frac=share, random_state=0).sort_index()


CASES = {
    "credit": lambda: BY_NAME["credit_data"].frame().rename(columns={"Status": "y"}),
    "flights, a tenth": lambda: flights(0.1),
    "flights": lambda: flights(1),
    "300,000 rows": lambda: made_up(300_000),
    "3 million rows": lambda: made_up(3_000_000),
    "2,000 columns": lambda: made_up(5000, columns=2000),
    "100 classes": lambda: made_up(10_000, classes=100),
    "50,000 categories": lambda: made_up(200_000, categories=50_000),
}


def measure(case: str) -> dict[str, object]:
    with TemporaryDirectory() as name:
        folder, frame = Path(name), CASES[case]()
        frame.to_csv(folder / "table.csv", index=False)
        commands = [
            ("tuneline", "init", "--data", "table.csv", "--target", "y", "--random"),
            ("dvc", "repro"),
            ("tuneline", "predict", "table.csv", "--output", "out.csv"),
        ]
        init, repro, predict = (
            run(*one, folder=folder, memory_every=0.5, environment=environment_of())
            for one in commands
        )
        return {
            "shape": f"{len(frame):,} x {frame.shape[1]:,}",
            "init, s": round(init.seconds),
            "repro, s": round(repro.seconds),
            "peak MB": round(max(init.megabytes, repro.megabytes)),
            "predict, s": round(predict.seconds, 1),
            "predict MB": round(predict.megabytes),
            "model MB": round((folder / "models/final.skops").stat().st_size / 1e6, 1),
            "git KB": sum(one.stat().st_size for one in folder.glob("metrics/**/*.json")) // 1000,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    records = Records("scale")
    found = [
        records.once({"table": case}, lambda case=case: measure(case))
        for case in parser.parse_args().cases
    ]
    print_markdown(pd.DataFrame(found))


if __name__ == "__main__":
    main()
