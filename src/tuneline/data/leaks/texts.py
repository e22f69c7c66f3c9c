"""Text columns as the categories that the checks take."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tuneline.arrays import Array
from tuneline.data.dataset import Dataset
from tuneline.data.leaks.columns import ColumnValues, shuffled
from tuneline.data.leaks.restating import SUSPICIOUS, restating_skill
from tuneline.data.schema import Column
from tuneline.data.tokens import text_keys_of, token_codes

SAMPLE_ROWS = 5000
# A word names a class if nearly all its rows are of that class, and they are many of the class's.
PURE, LEAST_COVERED = 0.99, 0.05
# Minus the logarithm of the chance that so many rows share the class by luck.
LEAST_SURPRISE = 15


def _naming_words(slots: Array, target: Array) -> pd.DataFrame:
    """The code of each word that names a class, with that class."""
    rows, codes = token_codes(slots)
    uses = pd.DataFrame({"row": rows, "code": codes, "label": target[rows]}).drop_duplicates()
    words = uses.groupby(["code", "label"]).size().reset_index(name="rows")
    in_class = np.bincount(target)[words.label]
    is_pure = words.rows >= PURE * words.groupby("code").rows.transform("sum")
    is_surprising = words.rows * np.log(len(target) / in_class) >= LEAST_SURPRISE
    return words[is_pure & is_surprising & (words.rows >= LEAST_COVERED * in_class)]


def _named_classes(slots: Array, words: pd.DataFrame) -> Array:
    rows, codes = token_codes(slots)
    places, named = pd.Index(words.code).get_indexer(codes), np.full(len(slots), np.nan)
    named[rows[places >= 0]] = words.label.to_numpy()[places[places >= 0]]
    return named


def _labels(name: str, slots: Array, rows: Dataset) -> Array:
    """The class that a text's words name, if they give it away. Else, which rows share the text."""
    if rows.schema.classes:
        sample = shuffled(np.arange(len(slots)), SAMPLE_ROWS)
        words = _naming_words(slots[sample], rows.target[sample])
        named = ColumnValues(name, "category", _named_classes(slots[sample], words))
        if restating_skill(named, rows.target[sample]) >= SUSPICIOUS:
            return _named_classes(slots, words)
    written, keys = text_keys_of(*token_codes(slots))
    labels = np.full(len(slots), np.nan)
    labels[written] = pd.factorize(keys)[0]
    return labels


def with_texts_as_labels(rows: Dataset) -> Dataset:
    if not rows.schema.text_slices():
        return rows
    columns, parts, slices = [], [], rows.schema.feature_slices()
    for column in rows.schema.columns:
        part = rows.features[:, slices[column.name]]
        if column.kind == "text":
            part = _labels(column.name, part, rows).astype(np.float32)[:, None]
            count = int(np.nanmax(part, initial=0)) + 1
            column = Column(column.name, "category", list(map(str, range(count))))
        columns.append(column)
        parts.append(part)
    return replace(rows, schema=replace(rows.schema, columns=columns), features=np.hstack(parts))
