"""What `prepare` and `init` say that they understood of the table."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tuneline.console import number
from tuneline.data.preparation import Prepared
from tuneline.data.target import MOST_INTEGER_CLASSES, are_counts
from tuneline.errors import counted, listed
from tuneline.params import Params


def _task(prepared: Prepared, task: str) -> Iterator[str]:
    schema, target = prepared.training.schema, prepared.training.target
    if not schema.classes:
        span = f"from {number(target.min())} to {number(target.max())}"
        unit = prepared.target.format and prepared.target.format.unit
        yield f"Task: regression of {schema.target!r}, {span}{f' {unit}' if unit else ''}"
        if task == "auto" and len(np.unique(target)) <= MOST_INTEGER_CLASSES and are_counts(target):
            yield "Its values fall off as counts do. For classes, set data.task: classification."
        return
    positive = f", positive class {schema.classes[1]!r}" if len(schema.classes) == 2 else ""
    yield f"Task: classification of {schema.target!r}, {len(schema.classes)} classes{positive}"
    if task == "auto" and len(schema.classes) > 2 and schema.labels().dtype.kind in "if":
        yield "Its few numbers are taken for classes. For amounts, set data.task: regression."
    counts = np.bincount(target)
    largest = np.argsort(-counts, kind="stable")
    shares = [f"{schema.classes[one]!r} {counts[one] / len(target):.1%}" for one in largest[:12]]
    yield f"Class shares: {', '.join(shares)}{', ...' if len(counts) > 12 else ''}"
    folds = int(prepared.training.fold_ids.max()) + 1
    if rare := [schema.classes[one] for one in largest if counts[one] < folds]:
        yield f"Classes with fewer training rows than folds: {listed(rare)}"
    if unseen := prepared.target.classes[len(schema.classes) :]:
        yield f"Classes that only test rows have, which count as errors: {listed(unseen)}"


def summary(prepared: Prepared, params: Params) -> Iterator[str]:
    """What was understood, in a few lines."""
    yield from _task(prepared, params.data.task)
    training, split = prepared.training, params.split
    by = {"group": split.group, "time": split.time}
    ways = [f"by {role} {name!r}" for role, name in by.items() if name]
    way = " and ".join(ways) or ("stratified" if training.schema.classes else "at random")
    yield (
        f"Rows: {len(training.target):,} to train on in {training.fold_ids.max() + 1} folds, "
        f"{len(prepared.test_features):,} to test on, split {way}"
    )
    kinds, reasons = defaultdict(list), defaultdict(list)
    for column in training.schema.columns:
        kinds[column.kind].append(column.name)
    for name, reason in prepared.columns_left_out.items():
        reasons[reason].append(name)
    for kind, names in sorted(kinds.items()):
        yield f"{kind.capitalize()} columns: {listed(names, 40)}"
    if units := [
        f"{one.name!r} in {one.format['unit']}"
        for one in training.schema.columns
        if one.format.get("unit")
    ]:
        yield f"Units: {', '.join(units[:40])}"
    for reason, names in reasons.items():
        yield f"Left out ({reason}): {listed(names, 40)}"
    for reason, count in prepared.rows_left_out.items():
        yield f"Left out ({reason}): {counted(count, 'row')}"
    yield from prepared.notes
