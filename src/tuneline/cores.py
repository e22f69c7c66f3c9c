"""How much of this machine a run uses. Nothing here changes a result."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from tuneline.errors import TunelineError

MOST_JOBS = 1024
CONTROL_GROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores() -> int:
    if chosen := os.environ.get("TUNELINE_JOBS", "").strip():
        if not chosen.isdecimal() or not 1 <= int(chosen) <= MOST_JOBS:
            raise TunelineError(
                f"TUNELINE_JOBS must be a whole number from 1 to {MOST_JOBS}, not {chosen!r}."
            )
        return int(chosen)
    return _allowed_cores()


def _quota() -> float:
    """A container's share of the processors, from version 2 or 1 of Linux's control groups."""
    for names in QUOTA_FILES:
        # With no limit the files are absent, or say `max` or -1.
        with suppress(OSError, ValueError):
            text = " ".join((CONTROL_GROUP / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return math.ceil(quota / period)
    return math.inf


@cache
def _allowed_cores() -> int:
    """As many as the machine, the process's affinity and a container's quota all allow."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A pool of processes can have no more on Windows.
    return int(min(cores, _quota(), 61 if sys.platform == "win32" else MOST_JOBS))
