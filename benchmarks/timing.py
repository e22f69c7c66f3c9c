"""Each command and the Python interface, beside its floor or peer, on tables not tuned to."""

import statistics
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics as oracle

import tuneline
from benchmarks.processes import TUNELINE, run
from benchmarks.records import print_markdown
from benchmarks.tables import PublicTable
from tuneline.metrics import Classified, score
from tuneline.model.saved import load_model

TABLES = [
    PublicTable("AER", "HousePrices", "price"),
    PublicTable("AER", "Fertility", "morekids", (), 300_000),
]
DVC = (sys.executable, "-m", "dvc")
GIT = ("git", "-c", "user.name=Timer", "-c", "user.email=timer@example.com")
REPEATS = 3
READ = "import pandas; frame = pandas.read_csv('table.csv')"
BARE_PREDICT = f"""{READ}
import lightgbm
model = lightgbm.Booster(model_file='bare.txt')
columns = frame.drop(columns=TARGET)
for name in columns.select_dtypes('str'):
    columns[name] = pandas.factorize(columns[name])[0]
pandas.DataFrame(model.predict(columns.to_numpy(float))).to_csv('bare.csv')
"""


def python(code: str) -> tuple[str, ...]:
    return sys.executable, "-c", code


def commands(table: PublicTable, folder: Path) -> Iterator[tuple[str, str, str, str]]:
    def cost(command: tuple, repeats: int = REPEATS) -> str:
        costs = [run(*command, folder=folder, memory_every=0.1) for _ in range(repeats)]
        seconds = statistics.median(one.seconds for one in costs)
        peak = max(one.megabytes for one in costs)
        return f"{seconds:.2f} s" + f", {peak:,.0f} MB" * (peak > 0)

    frame = table.frame()
    frame.to_csv(folder / "table.csv", index=False)
    read, imports = cost(python(READ)), cost(python("import lightgbm, skops.io"))
    yield "--help", cost((*TUNELINE, "--help")), "import pandas", cost(python("import pandas"))
    init = (*TUNELINE, "init", "--data", "table.csv", "--target", table.target)
    yield "init", cost(init, 1), "read_csv", read
    params = folder / "params.yaml"
    params.write_text(params.read_text().replace("model: forest", "model: boosting"))
    yield "prepare", cost((*TUNELINE, "prepare")), "read_csv", read
    for stage in ("train", "tune", "evaluate"):
        yield stage, cost((*TUNELINE, stage), 1), "import lightgbm, skops", imports
    for command in ((*DVC, "commit", "--force"), (*GIT, "add", "."), (*GIT, "commit", "-m", "Run")):
        run(*command, folder=folder)
    experiment = (*DVC, "exp", "run", "-S", "train.boosting.num_leaves=8")
    yield "dvc exp run -S train…", cost(experiment, 1), "dvc repro, idle", cost((*DVC, "repro"), 1)
    yield (
        "compare",
        cost((*TUNELINE, "compare")),
        "dvc metrics diff",
        cost((*DVC, "metrics", "diff")),
    )
    report = (*TUNELINE, "report", "HEAD", "workspace", "--output", "report.html")
    yield "report", cost(report, 1), "dvc plots diff", cost((*DVC, "plots", "diff"), 1)

    path = folder / "models/trained.skops"
    (folder / "bare.txt").write_bytes(load_model(path, [], 1)[0].state["0.family.trees"].tobytes())
    predict = (*TUNELINE, "predict", "table.csv", "--output", "out.csv", "--model", "trained")
    bare = python(BARE_PREDICT.replace("TARGET", repr(table.target)))
    yield "predict", cost(predict), "read_csv, bare model, to_csv", cost(bare)
    pd.read_csv(folder / "out.csv").assign(truth=frame[table.target]).to_csv(folder / "scored.csv")
    peer = python("import pandas, sklearn.metrics; pandas.read_csv('scored.csv')")
    yield (
        "score",
        cost((*TUNELINE, "score", "scored.csv", "--truth", "truth")),
        "read_csv, import sklearn.metrics",
        cost(peer),
    )

    model, booster = tuneline.load(path), lightgbm.Booster(model_file=folder / "bare.txt")
    for rows in (frame, frame[:1]):
        numbers = (
            rows.drop(columns=table.target).apply(lambda one: pd.factorize(one)[0]).to_numpy(float)
        )
        ours, theirs = quickest(model.predict, rows), quickest(booster.predict, numbers)
        yield (
            f"model.predict, {'one row' if len(rows) == 1 else 'all rows'}",
            ours,
            "bare model",
            theirs,
        )


def quickest(function, *arguments) -> str:
    seconds = min(timeit.repeat(lambda: function(*arguments), number=1, repeat=REPEATS))
    return f"{1000 * seconds:,.2f} ms"


def scikit_learns(truth: np.ndarray, chance: np.ndarray) -> None:
    for name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "cohen_kappa"):
        getattr(oracle, f"{name}_score")(truth, chance >= 0.5)
    for name in ("roc_auc_score", "average_precision_score", "log_loss", "brier_score_loss"):
        getattr(oracle, name)(truth, chance)


def ours(truth: np.ndarray, chance: np.ndarray) -> None:
    score(Classified(truth, (chance >= 0.5).astype(int), 2, np.column_stack([1 - chance, chance])))


def main() -> None:
    found = []
    for table in TABLES:
        with TemporaryDirectory() as folder:
            columns = ["command", table.name, "floor or peer", f"its cost on {table.name}"]
            found.append(pd.DataFrame(commands(table, Path(folder)), columns=columns))
    joined = found[0].merge(found[1])
    print_markdown(joined.iloc[:, [0, 1, 4, 2, 3, 5]])
    chance = np.random.default_rng(0).random(1_000_000)
    truth = np.random.default_rng(1).binomial(1, chance)
    times = quickest(ours, truth, chance), quickest(scikit_learns, truth, chance)
    print("Every two-class metric on a million rows: {}, and {} in scikit-learn.".format(*times))


if __name__ == "__main__":
    main()
