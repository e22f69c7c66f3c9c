"""Reading the target: the task, the classes, and which class is positive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.cells import TRUTH, Distinct, Vocabulary, is_gap, plain_number, spelling_key
from tuneline.data.kinds.number import has_leading_zeros
from tuneline.data.number_format import lenient_numbers, own_numbers, sampled_amounts
from tuneline.data.numbers import NumberFormat
from tuneline.data.parsing import parse
from tuneline.data.schema import LabelType
from tuneline.errors import TunelineError, choices, counted, listed
from tuneline.io.table import Table

MOST_CLASSES = 1000
MOST_INTEGER_CLASSES = 10
# More labels than this are amounts if they look it, and no classes if few rows share each.
MANY_LABELS = 20
FEWEST_COUNTS = 5
LARGEST_TARGET = 1e75
NEVER_A_LABEL = ("", "?", "#n/a")
# Beside words such as `Mild` and `Severe`, these are labels too.
MAY_BE_A_LABEL = ("none", "missing", "nat")
POSITIVE_WORDS = ("yes", "true", "1", "y", "t", "positive", "pos", "+1")
# Beside one of these words, the start of it is the same label.
OFTEN_SHORTENED = re.compile(
    "yes|no|true|false|male|female|positive|negative|ja|nein|nee|oui|non|sí|si|sim|não|да|нет"
)
# A target may have a few codes for missing values, such as -999 and -998.
MOST_CODES = 3
NINES = re.compile(r"-?9{2,}[6-9]?(\.9+)?")


@dataclass(frozen=True)
class Target:
    """Numbers, or places in `classes`. NaN marks the rows that have no target."""

    values: Array
    classes: list[str]
    # Of a numeric target, for reading it in a second file.
    format: NumberFormat | None = None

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


def read_numbers(
    table: Table, name: str, decimal: str | None = None, like: NumberFormat | None = None
) -> Target:
    if like:
        written, parsed = like, parse(table.frame[name], like, table.saved_as)
    else:
        written, parsed = own_numbers(table, name, decimal)
    unusable = parsed.strays | (np.isfinite(parsed.values) & (abs(parsed.values) > LARGEST_TARGET))
    if unusable.any():
        row = int(unusable.argmax())
        unit = f" in {unit}" if (unit := written.unit or written.currency.upper()) else ""
        raise TunelineError(
            f"{table.where(row, name)}: {str(table.frame[name].iloc[row])!r} is not a number{unit} "
            f"within ±{LARGEST_TARGET:g}, as regression needs. Mend it, leave it empty, or list "
            "it as `missing` in data.formats. If the column holds labels, set data.task: "
            "classification."
        )
    return Target(parsed.values, [], written)


def _merged_labels(cells: pd.Series) -> Distinct:
    """`Y` beside `Yes` is one class, and so are `1` and `true` where all labels say yes or no."""
    distinct = Distinct.of(cells)
    keys = list(map(spelling_key, distinct.text))
    written = {key for key in keys if not is_gap(key)}
    words = sorted(filter(OFTEN_SHORTENED.fullmatch, written))
    if written <= TRUTH.keys() and words:
        return distinct.merged([str(TRUTH.get(key, key)) for key in keys])

    def in_full(key: str) -> str:
        fitting = [word for word in words if word.startswith(key)]
        return fitting[0] if key in written and len(fitting) == 1 else key

    return distinct.merged(list(map(in_full, keys)))


def _are_labels(texts: list[str], known: Sequence[str]) -> Array:
    """Which spellings are labels. `NA` and `None` are, among labels of their own sort."""
    others = [text for text in {*texts, *known} if not is_gap(text)]
    numbers = lenient_numbers(pd.Series(others, dtype="str"))
    if not numbers.strays.any():
        return np.isfinite(lenient_numbers(pd.Series(texts, dtype="str")).values)
    words: Sequence[str] = MAY_BE_A_LABEL
    if len(others) == 1:
        return np.array([text.lower() not in NEVER_A_LABEL for text in texts])
    if all(spelling_key(text) in TRUTH for text in others):
        words = ()
    elif not all(re.search(r"\w", text) for text in others):
        words = (*words, "-", "--")
    elif (
        all(re.fullmatch("[A-Z]{2,5}", text) for text in others) and len(min(others, key=len)) == 2
    ):
        words = (*words, "na")
    return np.array([not is_gap(text) or text.lower() in words for text in texts])


def read_labels(table: Table, name: str, known: Sequence[str] = ()) -> Target:
    """Known classes keep their places, and new ones follow in order."""
    labels = _merged_labels(table.frame[name])
    texts, vocabulary = labels.text, Vocabulary(known)
    usable = _are_labels(texts, known)
    places = np.array([vocabulary.place(text) for text in texts], np.float64)
    usable |= np.array([text in known for text in texts], bool)
    new = np.flatnonzero(usable & (places < 0)).tolist()
    if len(known) + len(new) > MOST_CLASSES:
        raise TunelineError(
            f"{table.source}: {name!r} has {len(new):,} different labels, and the limit is "
            f"{MOST_CLASSES:,}. Check that it is the target, or merge its rare labels."
        )
    numbers = lenient_numbers(pd.Series(texts, dtype="str"))
    if numbers.strays.any():
        new.sort(key=lambda place: spelling_key(texts[place]))
    else:
        new.sort(key=lambda place: numbers.values[place])
    places[new] = len(known) + np.arange(len(new))
    places[~usable] = np.nan
    return Target(places[labels.codes], [*known, *(texts[place] for place in new)])


def are_counts(values: Array) -> bool:
    """Whole numbers from 0 that peak early and thin out, as visits do and classes do not."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if (
        len(distinct) < FEWEST_COUNTS
        or (distinct[:FEWEST_COUNTS] != np.arange(FEWEST_COUNTS)).any()
    ):
        return False
    peak = int(counts.argmax())
    if len(counts) > FEWEST_COUNTS and peak < len(counts) - 1 and counts[-1] > counts[-2]:
        # The highest count often stands for that many or more.
        counts = counts[:-1]
    rises, noise = np.diff(counts), 2 * np.sqrt(counts[1:] + counts[:-1])
    has_one_peak = (rises[peak:] <= noise[peak:]).all() and (rises[:peak] >= -noise[:peak]).all()
    return bool(has_one_peak and peak < len(counts) / 2 and counts[-1] < counts[peak] / 4)


def guessed_task(table: Table, name: str, counts_are_numbers: bool = True) -> str:
    distinct = Distinct.of(table.frame[name])
    parsed = lenient_numbers(distinct.cells)
    numbers = np.unique(parsed.values[np.isfinite(parsed.values)])
    # A few words among many numbers are typing errors, which read_numbers will name.
    words = int(parsed.strays.sum())
    most = 2 if (numbers % 1).any() and not words else MOST_INTEGER_CLASSES
    if has_leading_zeros(distinct) and len(distinct.codes) > MANY_LABELS * len(numbers):
        return "classification"
    if len(numbers) > max(most, 2 * words):
        return "regression"
    if counts_are_numbers and not words and are_counts(parsed.values[distinct.codes]):
        return "regression"
    if len(distinct.counts) > MANY_LABELS:
        amounts = sampled_amounts(distinct, 200)
        if len({one.value for _, one, _ in amounts}) > max(
            MANY_LABELS, len(distinct.sample(200)) / 2
        ):
            return "regression"
        has_digits = np.mean([bool(re.search(r"\d", text)) for text in distinct.text]) > 0.9
        if has_digits and np.median(distinct.counts) <= 2 and len(distinct.counts) <= MOST_CLASSES:
            raise TunelineError(
                f"{table.source}: {name!r} has {len(distinct.counts):,} different values, such as "
                f"{listed(distinct.text, 3)}, and they are not read as numbers. Write them as "
                "plain numbers or, if they are labels, set data.task: classification."
            )
    return "classification"


def _are_codes(codes: Array, rest: Array) -> bool:
    """Whether the values at one end of a target lie apart from the rest, as no amounts do."""
    distance = abs(codes[:, None] - rest[[0, -1]]).min()
    is_far = distance > np.ptp(rest)
    if all(NINES.fullmatch(f"{code:g}") for code in codes):
        return bool(is_far or codes.max() < 0 <= rest[0])
    if len(rest) < MOST_INTEGER_CLASSES:
        # Among few values, -1 is as likely a class.
        return bool(is_far and codes.max() < -1 and rest[0] >= 0)
    if codes.max() < 0 <= rest[0] and not (codes % 1).any():
        return bool(distance > 3 * np.median(np.diff(rest[:20])))
    return bool(is_far and codes.max() < min(0, rest[0]))


def refuse_missing_code(table: Table, name: str, target: Target) -> None:
    """A value that recurs far from all others, such as -200, stands for a missing one."""
    numbers = target.values[target.present]
    if target.classes:
        labels = np.array(list(map(plain_number, target.classes)), np.float64)
        numbers = labels[numbers.astype(np.intp)]
    values, counts = np.unique(numbers, return_counts=True)
    if np.isnan(values).any():
        return
    for size in range(1, min(MOST_CODES, len(values) - 2) + 1):
        for end in (slice(size), slice(-size, None)):
            codes, rest = values[end], np.delete(values, end)
            if counts[end].min() < max(3, counts.sum() / 500) or not _are_codes(codes, rest):
                continue
            shown = [f"{code:.15g}" for code in codes]
            raise TunelineError(
                f"{table.source}: the target {name!r} is {' or '.join(shown)} in "
                f"{counted(counts[end].sum(), 'row')}, and from {rest[0]:g} to {rest[-1]:g} in "
                f"the others. If {shown[0]} stands for a missing value, set "
                f"`data.formats: {{{name!r}: {{missing: [{', '.join(shown)}]}}}}`. "
                f"If it is a real value, set `data.keep: [{name!r}]`."
            )


def positive_class(classes: Sequence[str], counts: Array, chosen: str | None, key: str) -> int:
    """The chosen class, else yes, true or 1 where a label says so, else the rarer one."""
    if chosen is not None:
        place = Vocabulary(classes).place(chosen)
        if place < 0:
            raise TunelineError(f"{key}: {chosen!r} is not a class. {choices(chosen, classes)}")
        return place
    keys = map(spelling_key, classes)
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
        if positive_class(labels, counts[seen], positive, "data.positive") == 0:
            seen.reverse()
    elif positive is not None:
        raise TunelineError("data.positive: it needs a two-class target. Remove it.")
    return (reordered(target, seen + unseen) if seen else target), len(seen)
