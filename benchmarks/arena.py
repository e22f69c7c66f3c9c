"""Test error and time on TabArena's tables, beside the benchmark's published results.

FOLDER holds index.csv (name, target, metric), published.csv (dataset, method, metric_error,
time_train_s), and for each table a folder with train.csv.gz and test.csv.gz.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

from benchmarks.arena_summary import summarise
from benchmarks.processes import Cost, environment_of, run
from benchmarks.records import Records

PEERS = ("flaml", "autogluon")
PEERS_MULTIPLE = 10
PREDICTED_ROWS = 100_000
PREDICTING = ("--model", "tuned", "--output", "out.csv")


def write_pair(source: Path, target: str, split: int, folder: Path) -> pd.DataFrame:
    """Split 0 is the official one, and any other redraws it. Returns the test rows."""
    train, test = (
        pd.read_csv(source / f"{name}.csv.gz", dtype=str, keep_default_na=False)
        for name in ("train", "test")
    )
    if split:
        whole = pd.concat([train, test])
        classes = whole[target] if whole[target].nunique() <= 10 else None
        train, test = train_test_split(
            whole, test_size=len(test), random_state=split, stratify=classes
        )
    folder.mkdir()
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return test


def error(metric: str, truth: pd.Series, path: Path) -> float:
    found = pd.read_csv(path)
    if metric == "rmse":
        return metrics.root_mean_squared_error(truth.astype(float), found.prediction)
    labels = sorted(name[2:] for name in found if name.startswith("p_"))
    probabilities = found[[f"p_{label}" for label in labels]].to_numpy()
    if metric == "roc_auc":
        return 1 - metrics.roc_auc_score(truth == labels[1], probabilities[:, 1])
    return metrics.log_loss(truth, probabilities / probabilities.sum(1)[:, None], labels=labels)


def _tuneline(python: str, folder: Path, *arguments: str) -> Cost:
    environment = environment_of(Path(python).parent)
    return run(python, "-m", "tuneline", *arguments, folder=folder, environment=environment)


def _ours(table: pd.Series, folder: Path, python: str, tune: dict, seed: int) -> dict:
    """`prepare` and `tune` with a cold cache, and then `predict` on every test row."""
    task = "regression" if table.metric == "rmse" else "classification"
    data = {"path": "pair", "target": table.target, "task": task}
    (folder / "params.yaml").write_text(json.dumps({"data": data, "tune": tune, "seed": seed}))
    costs = [_tuneline(python, folder, stage) for stage in ("prepare", "tune")]
    _tuneline(python, folder, "predict", "pair/test.csv", *PREDICTING)
    return {
        "seconds": sum(one.seconds for one in costs),
        "cpu_seconds": sum(one.cpu_seconds for one in costs),
        "model_bytes": (folder / "models/tuned.skops").stat().st_size,
        "model": costs[-1].lines[-1][1].strip(),
    }


def measure(asked: argparse.Namespace, table: pd.Series, entrant: str, seconds: float) -> dict:
    with TemporaryDirectory() as name:
        folder = Path(name)
        test = write_pair(asked.folder / table["name"], table.target, asked.split, folder / "pair")
        python = asked.peers if entrant in PEERS else asked.other if entrant == "other" else None
        if entrant in PEERS:
            shutil.copy(Path(__file__).with_name("arena_peers.py"), folder)
            arguments = (entrant, table.target, table.metric, PEERS_MULTIPLE * seconds)
            found = {"seconds": run(python, "arena_peers.py", *arguments, folder=folder).seconds}
        else:
            found = _ours(table, folder, python or sys.executable, asked.tune, asked.seed)
        found["error"] = error(table.metric, test[table.target], folder / "out.csv")
        if asked.predict and entrant not in PEERS:
            test.iloc[np.arange(PREDICTED_ROWS) % len(test)].to_csv(
                folder / "many.csv", index=False
            )
            cost = _tuneline(python or sys.executable, folder, "predict", "many.csv", *PREDICTING)
            found["predict_seconds"] = cost.seconds
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--name", default="arena", help="A run resumes the last one of its name.")
    parser.add_argument("--tables", nargs="+", help="Default: all.")
    parser.add_argument("--most-rows", type=int, default=sys.maxsize, help="Skip larger tables.")
    parser.add_argument("--tune", type=json.loads, default={}, help="`tune` params, as JSON.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", type=int, default=0, help="Above 0, redraw the test rows.")
    parser.add_argument("--other", help="The Python of another tuneline, to run side by side.")
    parser.add_argument("--peers", help="A Python with FLAML and AutoGluon, to race them.")
    parser.add_argument("--predict", action="store_true", help="Also time 100,000 predictions.")
    parser.add_argument("--plot", type=Path, help="A PNG file for error against time.")
    asked = parser.parse_args()
    index = pd.read_csv(asked.folder / "index.csv").sort_values("rows")
    index = index[index.name.isin(asked.tables or index.name) & (index.rows <= asked.most_rows)]
    entrants = ["ours", *(["other"] if asked.other else []), *(PEERS if asked.peers else [])]
    records, found = Records(asked.name), []
    for _, table in index.iterrows():
        run_key = {
            "table": table["name"],
            "tune": asked.tune,
            "seed": asked.seed,
            "split": asked.split,
        }
        seconds = 0.0
        for entrant in entrants:
            key = run_key | {"entrant": entrant}
            found.append(
                records.find(key) or records.add(key | measure(asked, table, entrant, seconds))
            )
            seconds = seconds or found[-1]["seconds"]
    published = pd.read_csv(asked.folder / "published.csv")
    summarise(pd.DataFrame(found), published, asked.plot)


if __name__ == "__main__":
    main()
