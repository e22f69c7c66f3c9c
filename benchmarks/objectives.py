"""The default search on each loss, against the best constant and LightGBM tuned by Optuna.

Optuna gets as many CPU seconds as our whole fit took. Its refit is off the clock.
"""

import argparse
import time
import warnings

import lightgbm
import numpy as np
import optuna
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import KFold, TimeSeriesSplit

import tuneline
from benchmarks.records import Records, print_markdown
from benchmarks.tables import PublicTable

DESIGN = [
    PublicTable("Ecdat", "MedExp", "med"),
    PublicTable("AER", "DoctorVisits", "visits"),
    PublicTable("modeldata", "hotel_rates", "avg_price_per_room", time="arrival_date"),
]
# Nothing about the losses was designed on these.
HELD_OUT = [
    PublicTable("wooldridge", "charity", "gift", ("respond",)),
    PublicTable("Ecdat", "VietNamI", "pharvis"),
]
TEST_SIZE, QUANTILE, RESAMPLES, FOLDS = 0.2, 0.9, 500, 5
# Optuna begins at LightGBM's defaults.
TREES = {
    "num_leaves": 31,
    "min_child_samples": 20,
    "colsample_bytree": 1.0,
    "subsample": 1.0,
    "reg_lambda": 1e-3,
}
SCORES = {
    "mae": metrics.mean_absolute_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "poisson": metrics.mean_poisson_deviance,
    "pinball": lambda *pair: metrics.mean_pinball_loss(*pair, alpha=QUANTILE),
}
CONSTANTS = {
    "mae": np.median,
    "rmsle": lambda truth: np.expm1(np.log1p(truth).mean()),
    "poisson": np.mean,
    "pinball": lambda truth: np.quantile(truth, QUANTILE),
}
# Each is also the metric that LightGBM stops on. For rmsle, it is fitted to log(1 + target).
LIGHTGBMS = {
    "mae": {"objective": "l1"},
    "rmsle": {"objective": "l2"},
    "poisson": {"objective": "poisson"},
    "pinball": {"objective": "quantile", "alpha": QUANTILE},
}


def tree_settings(trial: optuna.Trial) -> dict:
    return {
        "num_leaves": trial.suggest_int("num_leaves", 4, 128, log=True),
        "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1.0),
        "subsample": trial.suggest_float("subsample", 0.5, 1.0),
        "reg_lambda": trial.suggest_float("reg_lambda", 1e-3, 30, log=True),
        "subsample_freq": 1,
        "verbosity": -1,
        "n_jobs": 1,
    }


def _for_lightgbm(table: PublicTable, train: pd.DataFrame, test: pd.DataFrame) -> list:
    both = pd.concat([train, test]).drop(columns=table.target)
    if table.time:
        dates = both.pop(table.time).dt
        both = both.assign(weekday=dates.weekday, month=dates.month, day=dates.dayofyear)
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude=["number", "bool"]), "category"))
    return [both[: len(train)], both[len(train) :]]


def tuned_lightgbm(
    table: PublicTable, halves: tuple, metric: str, seconds: float, seed: int
) -> tuple[np.ndarray, int]:
    """Its predictions for the test rows, and the number of trials that it finished."""
    deadline = time.process_time() + seconds
    inputs, test = _for_lightgbm(table, *halves)
    truth = halves[0][table.target]
    truth = np.log1p(truth) if metric == "rmsle" else truth
    folds = TimeSeriesSplit(FOLDS) if table.time else KFold(FOLDS, shuffle=True, random_state=seed)

    def settings(trial) -> dict:
        rate = trial.suggest_float("learning_rate", 0.02, 0.3, log=True)
        return tree_settings(trial) | LIGHTGBMS[metric] | {"learning_rate": rate, "seed": seed}

    def loss(trial) -> float:
        rows, stop = lightgbm.Dataset(inputs, truth), lightgbm.early_stopping(30, verbose=False)
        curves = lightgbm.cv(settings(trial), rows, 2000, folds, callbacks=[stop])
        curve = next(values for name, values in curves.items() if name.endswith("-mean"))
        trial.set_user_attr("rounds", len(curve))
        return curve[-1]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(TREES | {"learning_rate": 0.1})
    while time.process_time() < deadline:
        study.optimize(loss, n_trials=1)
    best, rows = study.best_trial, lightgbm.Dataset(inputs, truth)
    found = lightgbm.train(settings(best), rows, best.user_attrs["rounds"]).predict(test)
    return np.maximum(np.expm1(found) if metric == "rmsle" else found, 0), len(study.trials)


def _ratio_interval(score, truth: np.ndarray, theirs: np.ndarray, ours: np.ndarray) -> list[float]:
    """A paired bootstrap over the test rows."""
    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    ratios = [score(truth[one], theirs[one]) / score(truth[one], ours[one]) for one in draws]
    return np.quantile(ratios, [0.025, 0.975]).tolist()


def measure(table: PublicTable, metric: str, seed: int) -> dict:
    train, test = halves = table.halves(TEST_SIZE, seed)
    objective = {"metric": metric} | ({"quantile": QUANTILE} if metric == "pinball" else {})
    model = tuneline.Regressor(**objective, time=table.time, seed=seed)
    start = time.process_time()
    model.fit(train.drop(columns=table.target), train[table.target])
    seconds = time.process_time() - start
    peer, trials = tuned_lightgbm(table, halves, metric, seconds, seed)
    constant = np.full(len(test), CONSTANTS[metric](train[table.target]))
    ours, truth, score = model.predict(test), test[table.target].to_numpy(), SCORES[metric]
    found = {"cpu_seconds": seconds, "peer_trials": trials}
    for name, predicted in {"ours": ours, "peer": peer, "constant": constant}.items():
        found[name] = score(truth, predicted)
        found[f"{name}_shares"] = [np.mean(truth < predicted), np.mean(truth <= predicted)]
        if name != "ours":
            found[f"{name}_interval"] = _ratio_interval(score, truth, predicted, ours)
    return found


def _against(record: dict, name: str) -> str:
    ratio, (low, high) = record[name] / record["ours"], record[f"{name}_interval"]
    shown = f"{ratio:.3f}" if round(ratio, 3) >= 1 else f"**{ratio:.3f}**"
    return f"{record[name]:.4g}, {shown} ({low:.2f} to {high:.2f})"


def summarise(found: list[dict]) -> None:
    print("Test loss, and its ratio to ours with a 95% interval. Our losses are in bold.\n")
    losses = [
        {
            "table": one["table"],
            "loss": one["metric"],
            "CPU seconds": f"{one['cpu_seconds']:.0f}",
            "ours": f"{one['ours']:.4g}",
            "LightGBM and Optuna": _against(one, "peer"),
            "its trials": one["peer_trials"],
            "best constant": _against(one, "constant"),
        }
        for one in found
    ]
    print_markdown(pd.DataFrame(losses))
    print(f"Test rows strictly below the {QUANTILE} quantile, and at or below it.\n")
    names = {"ours": "ours", "peer": "LightGBM and Optuna", "constant": "best constant"}
    shares = [
        {"table": one["table"]}
        | {title: "{:.1%}, {:.1%}".format(*one[f"{name}_shares"]) for name, title in names.items()}
        for one in found
        if one["metric"] == "pinball"
    ]
    print_markdown(pd.DataFrame(shares))


def main() -> None:
    tables = {table.name: table for table in [*DESIGN, *HELD_OUT]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="objectives", help="A run resumes the last of its name.")
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--metrics", nargs="+", choices=SCORES, default=list(SCORES))
    parser.add_argument("--seed", type=int, default=0, help="Of the split and of both searches.")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    records, found = Records(asked.name), []
    for name in asked.tables:
        for metric in asked.metrics:
            key = {"table": name, "metric": metric, "seed": asked.seed}
            record = records.find(key) or records.add(
                key | measure(tables[name], metric, asked.seed)
            )
            found.append(record)
    summarise(found)


if __name__ == "__main__":
    main()
