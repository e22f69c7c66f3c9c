"""Usage: arena_peers.py PEER TARGET METRIC SECONDS, in a folder with pair/. Writes out.csv.

It runs in the peers' own environment, since AutoGluon needs an older pandas. Both peers blend, get
both cores, and count their start-up. Predicting is off the clock.
"""

import sys
import time

START = time.perf_counter()

import pandas as pd  # noqa: E402


def _left(seconds: float) -> float:
    return seconds - (time.perf_counter() - START)


def flaml(train: pd.DataFrame, test: pd.DataFrame, target: str, metric: str, seconds: float):
    from flaml import AutoML

    search, task = AutoML(), "regression" if metric == "rmse" else "classification"
    options = {"metric": metric, "task": task, "n_jobs": 2, "verbose": 0}
    # By default its stacker also gets the unscaled columns, which can ruin it.
    options["ensemble"] = {"passthrough": False}
    search.fit(train.drop(columns=target), train[target], time_budget=_left(seconds), **options)
    if metric == "rmse":
        return search.predict(test)
    return pd.DataFrame(search.predict_proba(test), columns=search.classes_)


def autogluon(train: pd.DataFrame, test: pd.DataFrame, target: str, metric: str, seconds: float):
    from autogluon.tabular import TabularPredictor

    task = {"rmse": "regression", "roc_auc": "binary", "log_loss": "multiclass"}[metric]
    search = TabularPredictor(target, task, metric, verbosity=0)
    # Its best preset, less the trial of stacking and the cluster that a minute cannot pay for.
    search.fit(
        train,
        presets="best_quality",
        time_limit=_left(seconds),
        dynamic_stacking=False,
        num_stack_levels=0,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    return search.predict(test) if metric == "rmse" else search.predict_proba(test)


if __name__ == "__main__":
    peer, target, metric, seconds = sys.argv[1:]
    kinds = None if metric == "rmse" else {target: str}
    train, test = (pd.read_csv(f"pair/{name}.csv", dtype=kinds) for name in ("train", "test"))
    fit = {"flaml": flaml, "autogluon": autogluon}[peer]
    found = fit(train, test.drop(columns=target), target, metric, float(seconds))
    if metric == "rmse":
        pd.DataFrame({"prediction": found}).to_csv("out.csv", index=False)
    else:
        found.add_prefix("p_").to_csv("out.csv", index=False)
