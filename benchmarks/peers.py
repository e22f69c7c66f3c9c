"""Optuna and FLAML as an experienced user would set them up, on all the cores.

A peer runs in its own process, and its clock starts when that process does. It searches until its
last deadline. Its best point at each deadline is then refitted, off the clock, and saved as
predictions for the test rows.
"""

import json
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

FOLDS = 5
CORES = len(os.sched_getaffinity(0))
SCORING = {"roc_auc": "roc_auc", "log_loss": "neg_log_loss", "rmse": "neg_root_mean_squared_error"}


@dataclass
class Job:
    peer: str
    folder: str
    target: str
    metric: str
    seed: int
    started: float
    deadlines: list[float]

    def __post_init__(self) -> None:
        self.inputs, self.test = (
            pd.read_csv(Path(self.folder, "data", f"{name}.csv")) for name in ("train", "test")
        )
        self.truth, _ = self.inputs.pop(self.target), self.test.pop(self.target)
        self.is_classifier = self.metric != "rmse"
        if self.is_classifier:
            self.truth = pd.Series(np.unique(self.truth, return_inverse=True)[1])
        self.categorical = list(self.inputs.select_dtypes(exclude=["number", "bool"]))
        for name in self.categorical:
            self.inputs[name] = self.inputs[name].astype("category")
            known = self.inputs[name].cat.categories
            self.test[name] = pd.Categorical(
                self.test[name].where(self.test[name].isin(known)), known
            )

    @property
    def elapsed(self) -> float:
        return time.time() - self.started

    def outputs(self, model) -> np.ndarray:
        return (model.predict_proba if self.is_classifier else model.predict)(self.test)

    def folds(self):
        from sklearn.model_selection import KFold, StratifiedKFold

        kind = StratifiedKFold if self.is_classifier else KFold
        return kind(FOLDS, shuffle=True, random_state=self.seed)


def tree_settings(trial) -> dict:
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


def _boosting(job: Job, trial):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if job.is_classifier else LGBMRegressor)(
        n_estimators=trial.suggest_int("n_estimators", 50, 1000, log=True),
        learning_rate=trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
        random_state=job.seed,
        **tree_settings(trial),
    )


def _encoded(job: Job, model):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=50)
    return make_pipeline(
        make_column_transformer((one_hot, job.categorical), remainder=numbers), model
    )


def _forest(job: Job, trial):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = (RandomForestClassifier if job.is_classifier else RandomForestRegressor)(
        n_estimators=trial.suggest_int("n_estimators", 50, 500, log=True),
        max_features=trial.suggest_float("max_features", 0.1, 1.0),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 30, log=True),
        max_samples=trial.suggest_float("max_samples", 0.3, 1.0),
        random_state=job.seed,
    )
    return _encoded(job, forest)


def _mlp(job: Job, trial):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.preprocessing import StandardScaler

    units, layers = trial.suggest_int("units", 16, 128, log=True), trial.suggest_int("layers", 1, 3)
    network = (MLPClassifier if job.is_classifier else MLPRegressor)(
        hidden_layer_sizes=[units] * layers,
        learning_rate_init=trial.suggest_float("learning_rate", 3e-4, 3e-2, log=True),
        alpha=trial.suggest_float("alpha", 1e-5, 10, log=True),
        early_stopping=True,
        random_state=job.seed,
    )
    if not job.is_classifier:
        network = TransformedTargetRegressor(network, transformer=StandardScaler())
    return _encoded(job, network)


# Each study begins at its library's defaults.
TREES = {
    "num_leaves": 31,
    "min_child_samples": 20,
    "colsample_bytree": 1.0,
    "subsample": 1.0,
    "reg_lambda": 1e-3,
}
BOOSTING = TREES | {"n_estimators": 100, "learning_rate": 0.1}
FOREST = {"n_estimators": 100, "max_features": 0.33, "min_samples_leaf": 1, "max_samples": 1.0}
MLP = {"units": 100, "layers": 1, "learning_rate": 1e-3, "alpha": 1e-4}


def _study(job: Job, loss: Callable, refit: Callable, first: dict, threads: int) -> list:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=job.seed))
    study.enqueue_trial(first)
    finished = []
    options = {
        "timeout": max(0.1, job.deadlines[-1] - job.elapsed),
        "n_jobs": threads,
        "callbacks": [lambda _, trial: finished.append((job.elapsed, trial))],
    }
    search = threading.Thread(target=study.optimize, args=[loss], kwargs=options, daemon=True)
    search.start()
    while search.is_alive() and (job.elapsed < job.deadlines[-1] or not finished):
        time.sleep(0.05)
    trials = {trial.number: (when, trial) for when, trial in finished if trial.value is not None}
    outputs = cache(lambda number: refit(trials[number][1]))
    # A peer with no result at a deadline is given its first one.
    return [
        outputs(
            min(
                (trial for when, trial in trials.values() if when <= max(deadline, finished[0][0])),
                key=lambda trial: trial.value,
            ).number
        )
        for deadline in job.deadlines
    ]


def _cross_validated(job: Job, build: Callable, first: dict, threads: int = CORES) -> list:
    """Trials run in threads where the library releases the GIL, and else folds run in processes."""
    from sklearn.model_selection import cross_val_score

    def loss(trial) -> float:
        options = {"cv": job.folds(), "scoring": SCORING[job.metric], "n_jobs": CORES // threads}
        return -cross_val_score(build(job, trial), job.inputs, job.truth, **options).mean()

    def refit(trial) -> np.ndarray:
        return job.outputs(build(job, trial).fit(job.inputs, job.truth))

    return _study(job, loss, refit, first, threads)


def _lgb_cv(job: Job) -> list:
    import lightgbm

    task = {
        "roc_auc": {"objective": "binary", "metric": "auc"},
        "log_loss": {"objective": "multiclass", "num_class": job.truth.nunique()},
        "rmse": {"objective": "regression", "metric": "rmse"},
    }[job.metric]

    def settings(trial) -> dict:
        rate = trial.suggest_float("learning_rate", 0.02, 0.3, log=True)
        return tree_settings(trial) | task | {"learning_rate": rate, "seed": job.seed}

    def loss(trial) -> float:
        stop = lightgbm.early_stopping(30, verbose=False)
        rows = lightgbm.Dataset(job.inputs, job.truth)
        curves = lightgbm.cv(settings(trial), rows, 2000, job.folds(), callbacks=[stop])
        curve = next(values for name, values in curves.items() if name.endswith("-mean"))
        trial.set_user_attr("rounds", len(curve))
        return -curve[-1] if job.metric == "roc_auc" else curve[-1]

    def refit(trial) -> np.ndarray:
        rows = lightgbm.Dataset(job.inputs, job.truth)
        found = lightgbm.train(settings(trial), rows, trial.user_attrs["rounds"]).predict(job.test)
        return np.column_stack([1 - found, found]) if job.metric == "roc_auc" else found

    return _study(job, loss, refit, TREES | {"learning_rate": 0.1}, CORES)


def _flaml(job: Job, learners: list[str] | str) -> list:
    from flaml import AutoML
    from flaml.automl.training_log import training_log_reader

    log = str(Path(job.folder, "flaml.log"))
    task = "classification" if job.is_classifier else "regression"
    automl, start = AutoML(), job.elapsed
    automl.fit(
        job.inputs,
        job.truth,
        task=task,
        metric=job.metric,
        estimator_list=learners,
        time_budget=max(0.1, job.deadlines[-1] - start),
        n_jobs=CORES,
        seed=job.seed,
        log_file_name=log,
        verbose=0,
    )
    with training_log_reader(log) as reader:
        records = list(reader.records())

    @cache
    def refit(record: int) -> np.ndarray:
        again = AutoML()
        again.retrain_from_log(
            log, job.inputs, job.truth, task=task, record_id=record, train_full=True, n_jobs=CORES
        )
        return job.outputs(again)

    # The log holds only improvements, so the last one in time is the best.
    earlier = [
        max(
            (one.record_id for one in records if start + one.wall_clock_time <= deadline), default=0
        )
        for deadline in job.deadlines[:-1]
    ]
    return [*map(refit, earlier), job.outputs(automl)]


PEERS: dict[str, Callable[[Job], list]] = {
    "Optuna, cross_val_score": lambda job: _cross_validated(job, _boosting, BOOSTING),
    "Optuna, lgb.cv": _lgb_cv,
    "Optuna, forest": lambda job: _cross_validated(job, _forest, FOREST),
    "Optuna, MLP": lambda job: _cross_validated(job, _mlp, MLP, threads=1),
    "FLAML, lgbm": lambda job: _flaml(job, ["lgbm"]),
    "FLAML, rf": lambda job: _flaml(job, ["rf"]),
    "FLAML, all learners": lambda job: _flaml(job, "auto"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    asked = Job(**json.loads(sys.argv[1]))
    np.save(Path(asked.folder, "peer.npy"), np.stack(PEERS[asked.peer](asked)))
    # Trials that overran the deadline are not waited for.
    os._exit(0)
