"""The text of a new params.yaml, with every key listed so that `dvc exp run -S` can set it."""

from typing import Any

from tuneline.families import FAMILIES
from tuneline.families.space import Dimension, Range
from tuneline.metrics.thresholds import EXAMPLES
from tuneline.params import Params, typed
from tuneline.project.yaml_text import Inline, block_lines
from tuneline.search.optimisers import OPTIMISERS

COMMENTS = {
    "data.path": "a table, or a folder with train.EXT and test.EXT",
    "data.task": "auto, classification, regression",
    "data.positive": "null: yes/true/1 where the labels say so, else the rarer class",
    "data.id": "a column that names each row",
    "data.drop": "columns to leave out",
    "data.keep": "columns to use although they look like ids or like the target",
    "data.encoding": "auto, or a name such as cp1250",
    "data.kinds": "COLUMN: number, category, date or text",
    "data.formats": 'COLUMN: {decimal: ",", date: "%d/%m/%Y", missing: [-200]}',
    "data.weight": "a column of row weights; never a feature",
    "data.features": "such as estimators.features.add: a frame of typed columns in, a frame out",
    "data.segments": "columns by whose values the test scores are broken down",
    "split.gap": "under split.time, days left out before each tested period",
    "split.random": "true: rows to come are like these, so ask about no entity or date",
    "split.group": "rows that share this column's value stay together",
    "split.time": "always test on rows later than those trained on",
    "split.seed": "moves rows between the test rows and the folds",
    "objective.metric": "auto: roc_auc for two classes, log_loss for more, else rmse",
    "objective.threshold": f"or {', '.join(EXAMPLES)}",
    "objective.beta": "the weight of recall in f_beta",
    "objective.quantile": "for the metric pinball",
    "objective.costs": "of each kind of mistake, for the metric and the threshold `cost`",
    "refit.model": "or trained: the one that is fitted on every row, for `predict`",
    "seed": "models and search; it never moves a row",
    "train.model": ", ".join(FAMILIES),
    "train.blend": "models to average with; `tuneline adopt` fills this in",
    "tune.method": ", ".join(OPTIMISERS),
    "tune.in_flight": "candidates tried at once; raise it for many cores",
    "tune.blend": "most trials to average; null: 5, or fewer on a large table",
    "tune.space": "a range, a list of choices, or one fixed value",
    "evaluate.refits": "refits under other seeds, to measure the noise of retraining",
    "review.guard": "further metrics that `compare --check` protects",
    "review.accept": "a reason: the change that writes a new one passes the check",
    "custom": "your own models, as NAME: {estimator: sklearn.svm.SVC}",
} | {
    f"train.{family.name}.{name}": tunable.comment
    for family in FAMILIES.values()
    for name, tunable in family.tunables.items()
}


def _searched(dimension: Dimension) -> object:
    if isinstance(dimension, Range):
        return Inline(low=dimension.low, high=dimension.high, log=dimension.log)
    return list(dimension.options) if len(dimension.options) > 1 else dimension.options[0]


def params_tree(params: Params) -> dict[str, Any]:
    tree = params.model_dump()
    tree["objective"]["threshold"] = typed(tree["objective"]["threshold"])
    for name, family in FAMILIES.items():
        tree["train"][name] = family.defaults
        searched = {key: _searched(one) for key, one in family.searched.items()}
        tree["tune"]["space"][name] = searched
    return tree


def params_text(params: Params) -> str:
    sections = [block_lines({key: one}, COMMENTS) for key, one in params_tree(params).items()]
    return "\n".join("".join(f"{line}\n" for line in section) for section in sections)
