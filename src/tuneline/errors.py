"""The one exception that tuneline raises for bad input, and the wording that messages share."""

import difflib
from collections.abc import Iterable


class TunelineError(Exception):
    """Bad input. The message says what is wrong, where, and how to fix it."""


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def choices(name: str, allowed: Iterable[str]) -> str:
    """Name the nearest valid choice, then all of them."""
    valid = list(allowed)
    nearest = difflib.get_close_matches(name, valid, n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}Choose from {listed(valid, most=20)}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
