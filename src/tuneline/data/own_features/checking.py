"""Trying the feature function on parts of the training rows, to learn what its results rest on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from tuneline.arrays import Array, spread
from tuneline.data.cells import as_text
from tuneline.data.own_features.applying import REORDERS, FunctionError
from tuneline.errors import listed

# These bound what the checks cost, since the function may be slow.
MOST_ROWS, ROWS_TO_SPARE_A_COLUMN, MOST_SINGLE_ROWS = 20_000, 2000, 40
# Vectorised arithmetic may round a row differently at another place in an array.
TOLERANCE = 1e-6
ROW_BY_ROW = (
    "A row must get the same features whichever rows come with it. Write constants in the place "
    "of means, counts, ranks or bins of the frame, and return categories and gaps as they are."
)
Apply = Callable[[pd.DataFrame], pd.DataFrame]


def are_same(first: pd.Series, second: pd.Series) -> bool:
    """Whatever types pandas has chosen for them."""
    first, second = first.infer_objects(), second.infer_objects()
    if first.dtype.kind in "iuf" and second.dtype.kind in "iuf":
        ours, theirs = (one.to_numpy(np.float64, na_value=np.nan) for one in (first, second))
        slack = TOLERANCE**2 * np.abs(ours[np.isfinite(ours)]).max(initial=0)
        return bool(np.allclose(ours, theirs, TOLERANCE, slack, equal_nan=True))
    return bool((as_text(first).to_numpy() == as_text(second).to_numpy()).all())


def _differing(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    shared = first.columns.intersection(second.columns)
    changed = [name for name in shared if not are_same(first[name], second[name])]
    return changed + first.columns.symmetric_difference(second.columns).tolist()


def needed_inputs(apply: Apply, frame: pd.DataFrame, unused: Sequence[str]) -> list[str]:
    """Without those of no use to the model or the function, so that new rows may lack them."""
    frame = frame.iloc[spread(len(frame), ROWS_TO_SPARE_A_COLUMN)]
    whole = apply(frame)
    spare = [name for name in frame.columns if name in unused or name not in whole]

    def can_lack(names: list[str]) -> bool:
        with suppress(FunctionError):
            result = apply(frame.drop(columns=names))
            return set(_differing(whole, result)) <= set(names)
        return False

    if not can_lack(spare):
        candidates, spare = spare, []
        for name in candidates:
            if can_lack([*spare, name]):
                spare.append(name)
    return [name for name in frame.columns if name not in spare]


def _parts(frame: pd.DataFrame) -> Iterator[Array]:
    """Two shuffled halves, then single rows: those that filling a gap or clipping would change."""
    order = np.random.default_rng(0).permutation(len(frame))[:MOST_ROWS]
    yield from np.array_split(order, 2)
    gaps = frame.isna().to_numpy()
    rows = [order[0], *gaps.argmax(axis=0)[gaps.any(axis=0)]]
    for _, cells in frame.select_dtypes("number").dropna(axis=1, how="all").items():
        rows += [cells.argmin(), cells.argmax()]
    yield from np.array(list(dict.fromkeys(rows))[:MOST_SINGLE_ROWS])[:, None]


def _is_reordered(frame: pd.DataFrame, result: pd.DataFrame) -> bool:
    """Sorting and then numbering the rows anew leaves the index as it was."""
    moved = [one for one in frame if one in result and not are_same(frame[one], result[one])]
    sides = [(as_text(frame[one]), as_text(result[one])) for one in moved]
    return any(are_same(first.sort_values(), second.sort_values()) for first, second in sides)


def _differing_on_gaps(apply: Apply, frame: pd.DataFrame) -> list[str]:
    """New rows may have gaps that the training rows lack."""
    frame = frame.head(ROWS_TO_SPARE_A_COLUMN)
    with_gaps = frame.reindex(range(len(frame) + 1))
    try:
        return _differing(apply(with_gaps).tail(1), apply(with_gaps.tail(1)))
    except FunctionError:
        # The function need not take them: such a row would stop `predict`, with the cause.
        return []


def refuse_dependence(apply: Apply, name: str, frame: pd.DataFrame, result: pd.DataFrame) -> None:
    """Raise unless each row's result comes from that row alone."""
    differing: list[str] = []
    for rows in _parts(frame):
        try:
            differing = _differing(result.iloc[rows], apply(frame.iloc[rows]))
        except FunctionError as error:
            alone = "one row alone" if len(rows) == 1 else "half of the rows"
            raise FunctionError(
                name, f"depends on the other rows. Given {alone}, it {error.problem} {ROW_BY_ROW}"
            ) from error
        if differing:
            break
    differing = differing or _differing_on_gaps(apply, frame)
    if not differing:
        return
    if _is_reordered(frame, result):
        raise FunctionError(name, REORDERS)
    if unsteady := _differing(result, apply(frame)):
        raise FunctionError(
            name,
            f"gives another {listed(unsteady, 5)} each time, for the same rows. "
            "Use no random numbers and no clock.",
        )
    raise FunctionError(
        name, f"makes {listed(differing, 5)} depend on the other rows. {ROW_BY_ROW}"
    )
