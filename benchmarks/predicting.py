"""Interval coverage, calibration, and the cost and accuracy of reasons, on public tables."""

import argparse
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import tuneline
from benchmarks.objectives import DESIGN
from benchmarks.records import Records, print_markdown
from benchmarks.tables import BY_NAME, PublicTable
from tuneline.families import FAMILIES
from tuneline.model.predictor import Predictor

# Large, so that each third of the test rows measures a coverage to about a point.
TEST_SIZE = 0.4
LEVEL, EXPLAINED_ROWS = 0.9, 1000
NUMBERS = {
    name: BY_NAME[name]
    for name in ("concrete", "ames", "Wage", "Computers", "deliveries", "hotel_rates")
} | {f"{table.name}, by date" if table.time else table.name: table for table in DESIGN}
CLASSES = ("credit_data", "mlc_churn", "lending_club", "hpc_data")
SETUPS = {
    "defaults": {},
    "forest": {"models": ["forest"], "trials": 4},
    "class_weight": {"space": {name: {"class_weight": "balanced"} for name in FAMILIES}},
}


def _fitted(model, table: PublicTable, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Returns the test rows and their truth."""
    train, test = table.halves(TEST_SIZE, seed)
    model.set_params(seed=seed, time=table.time)
    model.fit(train.drop(columns=table.target), train[table.target])
    return test, test[table.target].to_numpy()


def intervals(table: PublicTable, seed: int) -> dict:
    model = tuneline.Regressor()
    test, truth = _fitted(model, table, seed)
    low, high = model.predict_interval(test, LEVEL).T
    is_covered = (low <= truth) & (truth <= high)
    thirds = np.array_split(np.argsort(model.predict(test), kind="stable"), 3)
    return {
        "test rows": f"{len(test):,}",
        "covered": f"{is_covered.mean():.1%}",
        "in each third": ", ".join(f"{is_covered[one].mean():.1%}" for one in thirds),
        "mean width in each": ", ".join(f"{(high - low)[one].mean():,.1f}" for one in thirds),
    }


def calibration(table: PublicTable, setup: str, seed: int) -> dict:
    model = tuneline.Classifier(**SETUPS[setup])
    test, truth = _fitted(model, table, seed)
    inner = model._predictor.model
    before = Predictor(replace(inner, adjustments=[])).predict_proba(test)
    after = model.predict_proba(test)
    rarest = int(pd.Series(truth).value_counts()[model.classes_].argmin())
    means = [one[:, rarest].mean() for one in (before, after)]
    return {
        "calibrated": "yes" if inner.adjustments else "no",
        "log loss before, after": f"{log_loss(truth, before):.4f}, {log_loss(truth, after):.4f}",
        "rarest class": f"{np.mean(truth == model.classes_[rarest]):.1%}",
        "its mean probability before, after": "{:.1%}, {:.1%}".format(*means),
    }


def cost_of_reasons(table: PublicTable, seed: int) -> dict:
    frame, model = table.frame(), tuneline.Classifier(seed=seed)
    train, start = frame.sample(frac=0.8, random_state=seed), time.process_time()
    model.fit(train.drop(columns=table.target), train[table.target])
    fitted = time.process_time()
    model.explain(frame[:EXPLAINED_ROWS])
    return {
        "model": str(model._predictor.model.spec),
        "CPU seconds to search": f"{fitted - start:.1f}",
        f"to explain {EXPLAINED_ROWS:,} rows": f"{time.process_time() - fitted:.1f}",
    }


def agreement(table: PublicTable, seed: int) -> dict:
    """With LightGBM's contributions, for one booster that sees the columns as they are."""
    plain = dict.fromkeys(["linear_start", "derived", "log_scale"], False)
    model = tuneline.Regressor(models=["boosting"], trials=1, space={"boosting": plain})
    test = _fitted(model, table, seed)[0][:200]
    (member,), features = model._predictor.model.members, model._predictor.features(test)
    names = [column.name for column in model._predictor.model.schema.columns]
    inputs = member.encoder(features)
    own = sum(one.predict(inputs, pred_contrib=True) for one in member.learner._boosters)[:, :-1]
    sources = np.concatenate([one.sources for one in member.encoder.transforms])
    own = own[:, np.argsort(sources)] * member.decoder.deviation
    ours = model.explain(test)[names].to_numpy()
    return {
        "correlation": f"{np.corrcoef(own.ravel(), ours.ravel())[0, 1]:.3f}",
        "same first reason": f"{np.mean(abs(own).argmax(axis=1) == abs(ours).argmax(axis=1)):.0%}",
    }


def main() -> None:
    parts = {
        "intervals": [({"table": name}, intervals, [table]) for name, table in NUMBERS.items()],
        "calibration": [
            ({"table": name, "search": setup}, calibration, [BY_NAME[name], setup])
            for name in CLASSES
            for setup in SETUPS
        ],
        "cost": [({"table": "credit_data"}, cost_of_reasons, [BY_NAME["credit_data"]])],
        "agreement": [
            ({"table": name}, agreement, [BY_NAME[name]])
            for name in ("concrete", "Computers", "deliveries")
        ],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="predicting", help="A run resumes the last of its name.")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0, help="Of the split and of the search.")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    records = Records(asked.name)
    for part in asked.parts:
        found = []
        for row, measure, arguments in parts[part]:
            key = {"part": part, "seed": asked.seed} | row
            found.append(records.find(key) or records.add(key | measure(*arguments, asked.seed)))
        print_markdown(pd.DataFrame(found).drop(columns=["part", "seed"]))


if __name__ == "__main__":
    main()
