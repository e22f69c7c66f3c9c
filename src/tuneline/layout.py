"""A project's stages, and where its files live."""

from pathlib import Path

STAGES = {
    "prepare": "check the table, and fix the test rows and folds",
    "train": "fit and cross-validate the `train` hyperparameters",
    "tune": "search for hyperparameters, and refit the winner",
    "evaluate": "score both models and a baseline on the test rows",
    "refit": "fit the chosen model again on every row, for `predict`",
}
PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
VERSION = Path("tuneline.version")
ESTIMATORS = Path("estimators")
TRAINING_ROWS = Path("prepared/train.npz")
REMAINING_ROWS = Path("prepared/remaining.npz")
TEST_ROWS = Path("prepared/test.npz")
MODELS = {"trained": Path("models/trained.skops"), "tuned": Path("models/tuned.skops")}
FINAL_MODEL = Path("models/final.skops")
TRAIN_METRICS = Path("metrics/train.json")
TUNE_METRICS = Path("metrics/tune.json")
TEST_METRICS = Path("metrics/test.json")
UNCERTAINTY = Path("metrics/uncertainty.json")
TEST_PREDICTIONS = Path("predictions/test.csv")
TEST_PLOTS = (
    "roc",
    "precision_recall",
    "thresholds",
    "cost",
    "calibration",
    "confusion",
    "predicted",
    "residuals",
    "importance",
    "dependence",
    "segments",
)
SEARCH_PLOT = "trials"


def plot_path(name: str) -> Path:
    return Path(f"metrics/plots/{name}.json")
