"""Timing whole processes, with the memory of all their children."""

import os
import signal
import subprocess
import sys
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
    # Each line that it printed, with the seconds since it started.
    lines: list[tuple[float, str]]


def _megabytes(root: psutil.Process) -> float:
    """Proportional set size, which counts a page that forked workers share only once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 1e6


def _kill(root: psutil.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(root.pid, signal.SIGKILL)


def run(
    *command: object,
    folder: Path | None = None,
    memory_every: float | None = None,
    environment: dict[str, str] | None = None,
    limit: float | None = None,
) -> Cost:
    """Watching memory takes a little CPU, so races do not. Past `limit` seconds it is stopped."""
    peak, lines, done, start = [0.0], [], threading.Event(), time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    child = psutil.Popen(
        list(map(str, command)), cwd=folder, env=environment, start_new_session=True, **pipes
    )

    def watch() -> None:
        while not done.wait(memory_every):
            peak.append(_megabytes(child))

    def listen() -> None:
        lines.extend((time.perf_counter() - start, line) for line in child.stdout)

    def stop() -> None:
        if not done.wait(limit):
            _kill(child)

    threads = [threading.Thread(target=one) for one in (watch, listen, stop)]
    for thread in threads:
        thread.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    finally:
        done.set()
        _kill(child)
        for thread in threads:
            thread.join()
    if limit and seconds >= limit:
        raise subprocess.TimeoutExpired(command, limit)
    if os.waitstatus_to_exitcode(status):
        said = "".join(line for _, line in lines)
        raise subprocess.SubprocessError(f"{command} failed:\n{said[-3000:]}")
    return Cost(seconds, max(peak), usage.ru_utime + usage.ru_stime, lines)


def environment_of(scripts: Path = Path(sys.executable).parent) -> dict[str, str]:
    """As a user has it who installed tuneline and DVC in the folder of these scripts."""
    variables = os.environ | {
        "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",
        "DVC_NO_ANALYTICS": "1",
    }
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "Timer", f"GIT_{role}_EMAIL": "timer@example.com"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    if scripts != Path(sys.executable).parent:
        variables.pop("PYTHONPATH", None)
    return variables
