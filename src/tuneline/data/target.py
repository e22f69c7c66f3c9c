"""Reading the target: the task, the classes, and which class is positive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, Vocabulary, spelling_key
from tuneline.data.numbers import parse_numbers
from tuneline.data.reader import Table
from tuneline.data.schema import LabelType
from tuneline.errors import TunelineError, choices, listed
from tuneline.params import bad_param

MOST_CLASSES = 1000
MOST_INTEGER_CLASSES = 10
LARGEST_TARGET = 1e75
# Among words, `NA` and `None` are labels. These never are.
NO_LABEL = ("", "?", "#n/a")
POSITIVE_WORDS = ("yes", "true", "1", "y", "t", "positive", "pos", "+1")


@dataclass(frozen=True)
class Target:
    """Numbers, or places in `classes`. NaN marks the rows that have no target."""

    values: Array
    classes: list[str]

    @property
    def present(self) -> Array:
        return np.isfinite(self.values)


def label_type(cells: pd.Series, is_typed: bool) -> LabelType | None:
    """`is_typed` says that the source has types, so that its text is text and no number."""
    found = pd.api.types.infer_dtype(np.asarray(cells.dropna().unique(), object))
    types: dict[str, LabelType] = {
        "boolean": "bool",
        "integer": "int",
        "floating": "float",
        "mixed-integer-float": "float",
        "decimal": "float",
    }
    return types.get(found, "str" if is_typed else None)


def read_numbers(table: Table, name: str) -> Target:
    parsed = parse_numbers(table.frame[name], table.decimal_comma)
    unusable = parsed.strays | (np.isfinite(parsed.values) & (abs(parsed.values) > LARGEST_TARGET))
    if unusable.any():
        row = int(unusable.argmax())
        raise TunelineError(
            f"{table.where(row, name)}: {table.frame[name].iloc[row]!r} is not a number within "
            f"±{LARGEST_TARGET:g}, as regression needs. Mend it, or leave it empty. "
            "If the column holds labels, set data.task: classification."
        )
    return Target(parsed.values, [])


def read_labels(table: Table, name: str, known: Sequence[str] = ()) -> Target:
    """Known classes keep their places, and new ones follow in order."""
    cells = table.frame[name]
    labels = Distinct.of(cells).merged()
    numbers = parse_numbers(labels.text, table.decimal_comma)
    known_are_words = parse_numbers(pd.Series(known, dtype="str"), False).strays.any()
    sort_keys: pd.Series
    if numbers.strays.any() or known_are_words:
        usable, sort_keys = ~labels.text.str.lower().isin(NO_LABEL), spelling_key(labels.text)
    else:
        sort_keys = pd.Series(numbers.values)
        usable = sort_keys.abs() < np.inf
    places = np.full(len(usable), -1.0)
    if known:
        places[:] = Vocabulary(known).places(labels.text)
    new = sort_keys[usable & (places < 0)].sort_values().index
    if len(known) + len(new) > MOST_CLASSES:
        raise TunelineError(
            f"{table.source}: {name!r} has {len(new):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}. Check that it is the target, or merge its rare labels."
        )
    places[new] = len(known) + np.arange(len(new))
    places[~usable] = np.nan
    return Target(places[labels.codes], [*known, *labels.text[new]])


def read_target(table: Table, name: str, task: str) -> Target:
    if task == "auto":
        parsed = parse_numbers(table.frame[name], table.decimal_comma)
        numbers = np.unique(parsed.values[np.isfinite(parsed.values)])
        # A few words among many numbers are typing errors, which read_numbers will name.
        words = table.frame[name][parsed.strays].nunique()
        most = 2 if (numbers % 1).any() and not words else MOST_INTEGER_CLASSES
        is_numeric = len(numbers) > max(most, 2 * words)
        task = "regression" if is_numeric else "classification"
    return read_numbers(table, name) if task == "regression" else read_labels(table, name)


def positive_class(classes: Sequence[str], counts: Array, chosen: str | None, key: str) -> int:
    """The chosen class, else yes, true or 1 where a label says so, else the rarer one."""
    if chosen is not None:
        place = int(Vocabulary(classes).places(pd.Series([chosen], dtype="str"))[0])
        if place < 0:
            raise TunelineError(f"{key}: {chosen!r} is not a class. {choices(chosen, classes)}")
        return place
    keys = spelling_key(pd.Series(classes, dtype="str")).tolist()
    said = [place for place, label in enumerate(keys) if label in POSITIVE_WORDS]
    return said[0] if len(said) == 1 else int(counts[1] <= counts[0])


def reordered(target: Target, order: Sequence[int]) -> Target:
    """The same rows, with the classes listed in `order`."""
    places = np.append(np.argsort(order), np.nan)
    old = np.nan_to_num(target.values, nan=len(order)).astype(np.intp)
    return Target(places[old], [target.classes[place] for place in order])


def for_training(
    target: Target, training: Array, positive: str | None, name: str
) -> tuple[Target, int]:
    """Put the training classes first, a positive class second, and count the training classes."""
    if len(np.unique(target.values[training])) < 2:
        only = target.values[training][0]
        shown = target.classes[int(only)] if target.classes else f"{only:g}"
        raise TunelineError(
            f"The target {name!r} has only one {'class' if target.classes else 'value'}, "
            f"{shown!r}, in the training rows. A model needs at least two: check data.target."
        )
    counts = np.bincount(target.values[training].astype(np.intp)) if target.classes else np.zeros(0)
    seen = np.flatnonzero(counts).tolist()
    unseen = [place for place in range(len(target.classes)) if place not in seen]
    if len(seen) == 2:
        if unseen:
            raise TunelineError(
                f"The test rows have the label {listed(target.classes[one] for one in unseen)}, "
                f"and the training rows have only {listed(target.classes[one] for one in seen)}. "
                "Mend the label, or add training rows that have it."
            )
        labels = [target.classes[place] for place in seen]
        if positive_class(labels, counts[seen], positive, "params.yaml: data.positive") == 0:
            seen.reverse()
    elif positive is not None:
        raise bad_param("data.positive", "it needs a two-class target. Set it to null.")
    return (reordered(target, seen + unseen) if seen else target), len(seen)
