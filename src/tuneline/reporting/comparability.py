"""Whether two runs answer the same question, and on rows that were split the same way."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from tuneline.data.dataset import Origin
from tuneline.evaluation.uncertainty_file import Uncertainty
from tuneline.metrics.jackknife import change
from tuneline.metrics.table import METRICS
from tuneline.reporting.runs import Run

WORDS = {"positive": "positive class", "weight": "weight column", "code": "metric's code"}
SPLIT_KEYS = ("test_size", "group", "time", "gap", "seed")
REDRAWN, NEW_PERIOD = "the order of the rows", "the test period"
# A quarter of the bits flip when about one target in twelve is changed.
MOST_FLIPPED_BITS = 0.25
# How many times the baseline's error may grow or shrink under one target: on the same rows, where
# only mended cells move it, on other rows, and in another period, where a trend may.
MOST_RATIO_SAME_ROWS, MOST_RATIO_OTHER_ROWS, MOST_RATIO_OTHER_PERIOD = 1.02, 1.5, 3.0


@dataclass(frozen=True)
class Mismatch:
    what: str
    # None where git cannot say what the values were.
    sides: tuple[object, object] | None = None


def _are_same_rows(base: Origin, head: Origin, target: str) -> bool:
    """Most other columns are as they were, cell for cell."""
    shared = (base.columns.keys() & head.columns.keys()) - {target}
    return sum(base.columns[name] == head.columns[name] for name in shared) > len(shared) / 2


def _has_other_scale(base: Uncertainty, head: Uncertainty, most: float, surely: bool) -> bool:
    """The baseline looks at no column, so its error is the spread of the target."""
    for name in ("mae", "rmse"):
        old, new = (run.estimates.get("baseline", {}).get(name) for run in (base, head))
        if old and new and max(old.value, new.value) > most * min(old.value, new.value):
            paired = base.origin.periods == head.origin.periods
            if not surely or change(old, new, METRICS[name], paired).verdict != "unclear":
                return True
    return False


def _has_other_targets(base: Uncertainty, head: Uncertainty) -> bool:
    """Whether the target's column means something else now, as after taking its logarithm."""
    old, new, target = base.origin, head.origin, head.question.target
    if old.table == new.table:
        return False
    if _are_same_rows(old, new, target):
        if old.columns.get(target) == new.columns.get(target):
            return False
        flipped = sum(a != b for a, b in zip(old.target_bits, new.target_bits, strict=False))
        if flipped > MOST_FLIPPED_BITS * len(old.target_bits):
            return True
        if old.test_rows == new.test_rows and base.objective == head.objective:
            return _has_other_scale(base, head, MOST_RATIO_SAME_ROWS, surely=False)
    if not _openings_differ(old, new):
        return False
    most = MOST_RATIO_OTHER_ROWS if old.periods == new.periods else MOST_RATIO_OTHER_PERIOD
    return _has_other_scale(base, head, most, surely=True)


def _has_other_weights(base: Uncertainty, head: Uncertainty) -> bool:
    old, new, weight = base.origin, head.origin, (head.question.weight or "").casefold()
    return _are_same_rows(old, new, head.question.target) and any(
        name.casefold() == weight and new.columns.get(name) != one
        for name, one in old.columns.items()
    )


def mismatches(base_run: Run, head_run: Run) -> Iterator[Mismatch]:
    base, head = base_run.uncertainty, head_run.uncertainty
    old, new = (
        asdict(run.question) | {term: getattr(run.terms, term) for term in base.metric.terms}
        for run in (base, head)
    )
    differing = [what for what in old if str(old[what]).casefold() != str(new[what]).casefold()]
    for what in differing:
        yield Mismatch(WORDS.get(what, what), (old[what], new[what]))
    if not differing and _has_other_targets(base, head):
        yield Mismatch("target's values")
    if not differing and _has_other_weights(base, head):
        yield Mismatch("weights")


def _openings_differ(base: Origin, head: Origin) -> bool:
    return any(old != new for old, new in zip(base.openings, head.openings, strict=False))


def split_changes(base: Run, head: Run) -> Iterator[str]:
    old, new = base.uncertainty.origin, head.uncertainty.origin
    before, after = base.section("split").split, head.section("split").split
    keys = [f"split.{key}" for key in SPLIT_KEYS if getattr(before, key) != getattr(after, key)]
    if old.test_rows != new.test_rows or old.periods != new.periods:
        yield from keys
        if old.key != new.key and before.group == after.group:
            yield "data.id"
    elif before.gap != after.gap:
        yield "split.gap"
    if old.table == new.table or keys:
        return
    if old.periods != new.periods:
        yield NEW_PERIOD
    # A mended label moves the few rows beside it, and leaves the rest on their side.
    is_mended = _are_same_rows(old, new, head.uncertainty.question.target)
    if old.key is None and new.periods is None and _openings_differ(old, new) and not is_mended:
        yield REDRAWN
