"""How much of this machine a run uses. Nothing here changes a result."""

import os
from functools import cache

from tuneline.errors import TunelineError

MOST_JOBS = 1024


def usable_cores() -> int:
    if chosen := os.environ.get("TUNELINE_JOBS", "").strip():
        if not chosen.isdecimal() or not 1 <= int(chosen) <= MOST_JOBS:
            raise TunelineError(
                f"TUNELINE_JOBS must be a whole number from 1 to {MOST_JOBS}, not {chosen!r}."
            )
        return int(chosen)
    return _allowed_cores()


@cache
def _allowed_cores() -> int:
    """As many as the machine, the process's affinity and a container's quota all allow."""
    from joblib import cpu_count

    return int(cpu_count())
