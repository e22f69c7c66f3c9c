"""How much of this machine a run uses. Nothing here changes a result."""

import os

from tuneline.errors import TunelineError

MOST_JOBS = 1024


def usable_cores() -> int:
    if chosen := os.environ.get("TUNELINE_JOBS", "").strip():
        if not chosen.isdecimal() or not 1 <= int(chosen) <= MOST_JOBS:
            raise TunelineError(
                f"TUNELINE_JOBS must be a whole number from 1 to {MOST_JOBS}, not {chosen!r}."
            )
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
