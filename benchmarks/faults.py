"""Stop `dvc repro` at random moments, and check that the next one is as if undisturbed."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from benchmarks.processes import TUNELINE, run
from benchmarks.records import print_markdown
from benchmarks.tables import BY_NAME
from tuneline.layout import STAGES

REPRO = (sys.executable, "-m", "dvc", "repro")
TABLE = BY_NAME["OJ"]
# Ctrl-C reaches the whole process group. A kill, such as for memory, reaches one process.
FAULTS = {"Ctrl-C": (os.killpg, signal.SIGINT), "kill": (os.kill, signal.SIGKILL)}


def contents(folder: Path) -> dict[Path, bytes]:
    patterns = ["params.yaml", "table.csv", "metrics/**/*.json", "models/*.skops", "*/test.csv"]
    paths = [path for pattern in patterns for path in folder.glob(pattern)]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def stage_process(repro: psutil.Popen, stage: str) -> psutil.Process:
    while repro.poll() is None:
        for child in repro.children(recursive=True):
            with suppress(psutil.Error):
                if child.cmdline()[-2:] == ["tuneline", stage]:
                    return child
        time.sleep(0.02)
    raise RuntimeError(f"{stage} never ran")


def disturb(folder: Path, stage: str, fault: str, delay: float) -> str:
    """What the run printed. The workers hold its pipe, so a worker that lives on is a timeout."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    repro = psutil.Popen(REPRO, cwd=folder, start_new_session=True, **pipes)
    process, (send, number) = stage_process(repro, stage), FAULTS[fault]
    time.sleep(delay)
    with suppress(ProcessLookupError):
        send(repro.pid if send is os.killpg else process.pid, number)
    return repro.communicate(timeout=120)[0]


def trials(folder: Path, rounds: int) -> Iterator[dict[str, object]]:
    new, used, random = folder / "new", folder / "used", np.random.default_rng(0)
    new.mkdir()
    TABLE.frame().to_csv(new / "table.csv", index=False)
    run(*TUNELINE, "init", "--data", "table.csv", "--target", TABLE.target, folder=new)
    shutil.copytree(new, used)
    seconds = {stage: run(*TUNELINE, stage, folder=used).seconds for stage in STAGES}
    undisturbed = contents(used)
    for fault in list(FAULTS) * rounds:
        shutil.rmtree(used)
        shutil.copytree(new, used)
        for stage in STAGES:
            delay = random.uniform(0, 0.9 * seconds[stage])
            said = disturb(used, stage, fault, delay)
            yield {
                "fault": fault,
                "stage": stage,
                "after, s": round(delay, 2),
                "no traceback": "Traceback" not in said,
                "right files": contents(used).items() <= undisturbed.items(),
            }
        run(*REPRO, folder=used)
        yield {"fault": fault, "stage": "next repro", "right files": contents(used) == undisturbed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    # A shell starts background jobs with Ctrl-C ignored, and the stages would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with TemporaryDirectory() as folder:
        found = pd.DataFrame(trials(Path(folder), parser.parse_args().rounds))
    print_markdown(found.astype(object).fillna(""))
    sys.exit(int(found[["no traceback", "right files"]].eq(False).any(axis=None)))


if __name__ == "__main__":
    main()
