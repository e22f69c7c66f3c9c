"""Time to equal test loss, beside Optuna and FLAML. docs/benchmarks.md gives the method."""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

import tuneline
from benchmarks.processes import TUNELINE, run
from benchmarks.race_summary import summarise
from benchmarks.records import Records
from benchmarks.tables import BY_NAME, DESIGN, HELD_OUT, PublicTable

TEST_SHARE = 0.35
MULTIPLES = (1, 2, 4, 5, 10)
# Our families, then each peer with the multiple of our time that it should need.
RACES = {
    "all": {"FLAML, all learners": 10},
    "boosting": {"Optuna, cross_val_score": 10, "FLAML, lgbm": 10, "Optuna, lgb.cv": 4},
    "forest": {"Optuna, forest": 5, "FLAML, rf": 5},
    "mlp": {"Optuna, MLP": 5},
}


class Heat:
    """One table, split under one seed, in a folder that every tuner reads."""

    def __init__(self, table: PublicTable, seed: int, folder: Path) -> None:
        self.table, self.seed, self.folder = table, seed, folder
        frame = table.frame()
        truth = frame[table.target]
        self.classes = [] if truth.dtype.kind in "if" else sorted(truth.unique())
        self.metric = {0: "rmse", 2: "roc_auc"}.get(len(self.classes), "log_loss")
        train, self.test = train_test_split(
            frame, test_size=TEST_SHARE, random_state=seed, stratify=truth if self.classes else None
        )
        (folder / "data").mkdir()
        train.to_csv(folder / "data" / "train.csv", index=False)
        self.test.to_csv(folder / "data" / "test.csv", index=False)

    def loss(self, outputs: np.ndarray) -> float:
        truth = self.test[self.table.target]
        if self.metric == "roc_auc":
            return 1 - roc_auc_score(truth == self.classes[1], outputs[:, 1])
        if self.metric == "log_loss":
            return log_loss(truth, outputs, labels=self.classes)
        return root_mean_squared_error(truth, outputs)

    def ours(self, families: str, **tune: object) -> dict[str, float]:
        tune |= {} if families == "all" else {"models": [families]}
        data = {"path": "data", "target": self.table.target}
        params = {"data": data, "seed": self.seed, "tune": tune}
        (self.folder / "params.yaml").write_text(json.dumps(params))
        # A cold cache, which is written as in a real project.
        shutil.rmtree(self.folder / ".dvc", ignore_errors=True)
        (self.folder / ".dvc").mkdir()
        costs = [run(*TUNELINE, stage, folder=self.folder) for stage in ("prepare", "tune")]
        model = tuneline.load(self.folder / "models" / "tuned.skops")
        if self.classes:
            outputs = pd.DataFrame(model.predict_proba(self.test), columns=model.classes_)
            outputs = outputs[self.classes].to_numpy()
        else:
            outputs = model.predict(self.test)
        return {"seconds": sum(cost.seconds for cost in costs), "loss": self.loss(outputs)}

    def peer(self, name: str, seconds: float, multiples: list[int]) -> dict[str, object]:
        job = {
            "peer": name,
            "folder": str(self.folder),
            "target": self.table.target,
            "metric": self.metric,
            "seed": self.seed,
            "started": time.time(),
            "deadlines": [multiple * seconds for multiple in multiples],
        }
        run(sys.executable, "-m", "benchmarks.peers", json.dumps(job))
        losses = list(map(self.loss, np.load(self.folder / "peer.npy")))
        return {"multiples": multiples, "losses": losses}


def race(records: Records, heat: Heat, families: str, asked: list[int] | None) -> None:
    key = {"table": heat.table.name, "seed": heat.seed, "families": families}
    ours = records.once(key | {"tuner": "tuneline"}, lambda: heat.ours(families))
    for peer, target in RACES[families].items():
        if not records.find(key | {"tuner": peer}):
            multiples = asked or [multiple for multiple in MULTIPLES if multiple <= target]
            records.add(key | {"tuner": peer} | heat.peer(peer, ours["seconds"], multiples))
        print(ours, records.find(key | {"tuner": peer}), file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="boosting on the credit table, once")
    parser.add_argument(
        "--tables", nargs="+", default=["held-out"], choices=["held-out", "design", *BY_NAME]
    )
    parser.add_argument("--families", nargs="+", default=list(RACES), choices=RACES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--multiples", type=int, nargs="+", help="default: up to each peer's target"
    )
    parser.add_argument("--name", default="race", help="resumes benchmarks/work/NAME.jsonl")
    parser.add_argument("--plot", type=Path, help="write test loss against time as a PNG")
    asked = parser.parse_args()
    if asked.quick:
        asked.tables, asked.families, asked.seeds, asked.name = (
            ["credit_data"],
            ["boosting"],
            1,
            "quick",
        )
    groups = {"held-out": HELD_OUT, "design": DESIGN}
    tables = [table for name in asked.tables for table in groups.get(name) or [BY_NAME[name]]]
    records = Records(asked.name)
    for seed in range(asked.seeds):
        for table in tables:
            with TemporaryDirectory() as folder:
                heat = Heat(table, seed, Path(folder))
                for families in asked.families:
                    race(records, heat, families, asked.multiples)
    names = [table.name for table in tables]
    summarise([record for record in records.all if record["table"] in names], asked.plot)


if __name__ == "__main__":
    main()
