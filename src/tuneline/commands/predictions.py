"""Reading a file of true values and predictions, from any tool, as an outcome."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np

from tuneline.arrays import Array
from tuneline.data.cells import Vocabulary
from tuneline.data.kinds.kind import Given
from tuneline.data.non_data import data_rows
from tuneline.data.number_format import lenient_numbers, own_numbers
from tuneline.data.source import row_weights
from tuneline.data.target import (
    POSITIVE_WORDS,
    Target,
    guessed_task,
    positive_class,
    read_labels,
    read_numbers,
)
from tuneline.errors import TunelineError, choices, listed
from tuneline.io.header import Expected
from tuneline.io.reader import read_table
from tuneline.io.table import Table
from tuneline.metrics.information import class_probabilities
from tuneline.metrics.outcomes import Classified, Outcome, Regressed
from tuneline.metrics.thresholds import DEFAULT_THRESHOLD, predicted_classes
from tuneline.params import Task

TASKS = get_args(Task)
CLASS_PREFIX = re.compile(r"^(.*?_|\.)?(p|class|pred|prob|proba|probability|score|logit)[_.]", re.I)


@dataclass(frozen=True)
class Request:
    file: Path
    truth: str
    predicted: str | None
    probability: list[str]
    positive: str | None
    beta: float
    task: str
    logits: bool
    weight: str | None
    by: list[str]


@dataclass(frozen=True)
class Predictions:
    outcome: Outcome
    classes: list[str]
    rows_without_truth: int
    # The rows that are scored.
    table: Table


def _refuse_first(table: Table, bad: Array, column: str, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        cell = str(table.frame[column].iloc[row])
        raise TunelineError(f"{table.where(row, column)}: {cell!r} {problem}")


def _numbers(table: Table, column: str) -> Array:
    values = own_numbers(table, column)[1].values
    _refuse_first(table, ~np.isfinite(values), column, "is not a number. Mend or remove that row.")
    return values


def _probabilities(table: Table, request: Request) -> Array:
    """One column for each `--probability`, or for a single one, its complement and itself."""
    given = np.column_stack([_numbers(table, column) for column in request.probability])
    if request.logits:
        return class_probabilities(given)
    for column, values in zip(request.probability, given.T, strict=True):
        problem = "is not a probability from 0 to 1. For raw scores, add --logits."
        _refuse_first(table, (values < 0) | (values > 1), column, problem)
    if given.shape[1] == 1:
        return np.hstack([1 - given, given])
    # Rounding moves each column by up to half of its last decimal.
    decimals = next((one for one in (2, 3, 4) if (given.round(one) == given).all()), 5)
    sums = given.sum(axis=1)
    if (wrong := abs(sums - 1) > given.shape[1] * 0.501 * 10.0**-decimals).any():
        row = int(wrong.argmax())
        raise TunelineError(
            f"{table.source}, row {table.frame.index[row]}: the probabilities sum to "
            f"{sums[row]:.6g}, not 1. Give one --probability for each class, or add --logits."
        )
    return given


def _class_named(name: str, classes: list[str]) -> str:
    """The class that a name such as `p_yes` stands for, which may be a new one."""
    bare = CLASS_PREFIX.sub("", name)
    spellings = [name, name.removeprefix("p_"), bare, bare.replace("_", " ")]
    places = map(Vocabulary(classes).place, spellings)
    return next((classes[place] for place in places if place >= 0), bare)


def _two_classes(request: Request, classes: list[str], truth: Array) -> list[str]:
    """The negative class, then the positive one."""
    chosen = request.positive
    if len(request.probability) == 1:
        named = _class_named(request.probability[0], classes)
        if named in classes and chosen and _class_named(chosen, classes) != named:
            raise TunelineError(
                f"--probability {request.probability[0]!r} is named after {named!r}, but "
                f"--positive is {chosen!r}. Give the positive class's column, or both columns."
            )
        chosen = named if named in classes else chosen
    if len(classes) == 1:
        only = classes[0]
        positive = _class_named(chosen, classes) if chosen else None
        if positive == only or (not chosen and only.lower() in POSITIVE_WORDS):
            return [f"not {only}", only]
        return [only, positive or f"not {only}"]
    place = positive_class(classes, np.bincount(truth, minlength=2), chosen, "--positive")
    return [classes[1 - place], classes[place]]


def _classified(table: Table, request: Request, labels: Target) -> tuple[Outcome, list[str]]:
    truth, seen, predicted = labels.values.astype(np.intp), labels.classes, None
    if request.predicted:
        said = read_labels(table, request.predicted, seen)
        _refuse_first(table, ~said.present, request.predicted, "is not a label. Fill it in.")
        if len(seen) > 1 and said.values.min() >= len(seen):
            foreign = listed(said.classes[len(seen) :], 4)
            raise TunelineError(
                f"{table.source}: {request.predicted!r} holds {foreign}"
                f", and {request.truth!r} holds {listed(seen, 4)}. Use the same labels in both."
            )
        predicted, seen = said.values.astype(np.intp), said.classes
    classes, columns = seen, [_class_named(column, seen) for column in request.probability]
    if columns and (len(columns) > 1 or len(seen) > 2):
        if len(set(columns)) < len(columns) or set(seen) - set(columns):
            raise TunelineError(
                f"Give one --probability for each class, named after it: {listed(seen)}. "
                f"The columns given are {listed(request.probability)}."
            )
        classes = list(dict.fromkeys(seen + columns))
    if len(classes) <= 2:
        classes = _two_classes(request, classes, truth)
    elif request.positive is not None:
        raise TunelineError(f"--positive needs two classes, and there are {len(classes)}.")

    places, probabilities = np.array([classes.index(label) for label in seen]), None
    if columns:
        order = [columns.index(label) for label in classes] if len(columns) > 1 else [0, 1]
        probabilities = _probabilities(table, request)[:, order]
    if predicted is not None:
        predicted = places[predicted]
    else:
        assert probabilities is not None
        predicted = predicted_classes(probabilities, DEFAULT_THRESHOLD)
    return Classified(places[truth], predicted, len(classes), probabilities, request.beta), classes


def _with_columns_found(request: Request, table: Table) -> Request:
    """With no column named, read those that `tuneline predict` writes."""
    predicted, probability = request.predicted, request.probability
    if not predicted and not probability:
        if "prediction" not in table.frame:
            raise TunelineError(
                f"Name a column with --predicted or --probability: {listed(table.frame.columns)}."
            )
        predicted = "prediction"
        probability = [name for name in table.frame.columns if name.startswith("p_")]
        if len(probability) == 2 and request.positive is None:
            request = replace(request, positive=probability[1].removeprefix("p_"))
    return replace(
        request,
        truth=table.name(request.truth),
        predicted=predicted and table.name(predicted),
        probability=list(map(table.name, probability)),
    )


def _truth(table: Table, request: Request) -> Target:
    if request.probability or request.positive is not None:
        if request.task == "regression":
            raise TunelineError("Regression takes no --probability or --positive. Remove them.")
        return read_labels(table, request.truth)
    task = request.task
    if task == "auto":
        # The predictions show below whether a few whole numbers were taken for counts.
        task = guessed_task(table, request.truth, counts_are_numbers=False)
    if task == "regression":
        return read_numbers(table, request.truth)
    truth = read_labels(table, request.truth)
    if request.task != "auto" or not request.predicted:
        return truth
    # Fractions predicted for a few whole numbers, such as ratings, come from a regression.
    cells = table.frame[request.predicted]
    said = lenient_numbers(cells[Vocabulary(truth.classes).places(cells) < 0]).values
    if not (said[np.isfinite(said)] % 1).any():
        return truth
    if len(truth.classes) == 2 and np.nanmin(said) >= 0 and np.nanmax(said) <= 1:
        raise TunelineError(
            f"{table.source}: {request.predicted!r} looks like probabilities. "
            "Name it with --probability, or add --task regression."
        )
    return read_numbers(table, request.truth)


def read_predictions(request: Request) -> Predictions:
    if request.task not in TASKS:
        raise TunelineError(f"--task: {request.task!r} is unknown. {choices(request.task, TASKS)}")
    wanted = filter(None, [request.truth, request.predicted, *request.probability, request.weight])
    left_out: Counter[str] = Counter()
    table = data_rows(read_table(request.file, Expected([*wanted, *request.by])), left_out)
    request = _with_columns_found(request, table)
    if request.logits and not request.probability:
        raise TunelineError(
            "--logits needs the columns of raw scores. Name each with --probability."
        )
    truth = _truth(table, request)
    known, unknown = truth.present, left_out.total() + int((~truth.present).sum())
    if not known.any():
        raise TunelineError(f"{table.source}: {request.truth!r} is empty. Check --truth.")
    weights = None
    if request.weight:
        weights = row_weights(table, table.name(request.weight), Given(), known)
        known = known & (weights > 0)
        weights = weights[known]
    if not known.all():
        table, truth = table.rows(known), Target(truth.values[known], truth.classes)
    if truth.classes:
        outcome, classes = _classified(table, request, truth)
    else:
        assert request.predicted
        outcome, classes = Regressed(truth.values, _numbers(table, request.predicted)), []
    return Predictions(replace(outcome, weights=weights), classes, unknown, table)
