"""Timing whole processes, with the memory of all their children."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TUNELINE = (sys.executable, "-m", "tuneline")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float


def _megabytes(root: psutil.Process) -> float:
    """Proportional set size, which counts a page that forked workers share only once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 1e6


def run(*command: object, folder: Path | None = None, memory_every: float | None = None) -> Cost:
    """Watching memory takes a little CPU, so races do not."""
    peak, done = [0.0], threading.Event()
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = psutil.Popen(
            list(map(str, command)), cwd=folder, stdout=log, stderr=log, start_new_session=True
        )

        def watch() -> None:
            while not done.wait(memory_every):
                peak.append(_megabytes(child))

        threading.Thread(target=watch, daemon=True).start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            code = os.waitstatus_to_exitcode(status)
            seconds = time.perf_counter() - start
        finally:
            done.set()
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        if code:
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Cost(seconds, max(peak), usage.ru_utime + usage.ru_stime)
