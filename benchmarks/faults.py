"""Disturb each stage, `upgrade` and `export`, and check that the next run is as if undisturbed."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from ruamel.yaml import YAML

from benchmarks.processes import TUNELINE, environment_of, run
from benchmarks.records import print_markdown
from benchmarks.tables import BY_NAME
from tuneline.layout import STAGES

TABLE = BY_NAME["OJ"]
RELEASED = Path(__file__).parent.parent / "tests/fixtures/0.2.0/project.tar.gz"
# Ctrl-C reaches the whole process group. A kill, such as for memory, reaches one process.
SIGNALS = {"Ctrl-C": (os.killpg, signal.SIGINT), "kill": (os.kill, signal.SIGKILL)}
# Runs a command, and at its nth change to a file kills it or lets no file grow any more.
AT_A_WRITE = """
import atexit, os, resource, sys
fault, nth, seen, parent = sys.argv.pop(1), int(sys.argv.pop(1)), 0, os.getpid()
sys.dont_write_bytecode = True
def audit(event, arguments):
    global seen
    is_write = event == "open" and arguments[2] & os.O_CREAT
    if is_write or event in ("os.rename", "os.remove", "os.rmdir"):
        seen += 1
        if seen == nth and fault == "kill at a write":
            os.kill(parent, 9)
        elif seen == nth:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, resource.RLIM_INFINITY))
sys.addaudithook(audit)
atexit.register(lambda: print(seen))
from tuneline.__main__ import main
main()
"""
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
Trials = Iterator[dict[str, object]]


def contents(folder: Path) -> dict[Path, bytes]:
    """Without DVC's and git's own state, or a killed run's partial files."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path: (folder / path).read_bytes()
        for path in paths
        if not any(one in (".git", "tmp", "cache") or one.endswith(".part") for one in path.parts)
    }


def restored(source: Path, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return shutil.copytree(source, folder)


def stage_process(repro: psutil.Popen, stage: str) -> psutil.Process:
    while repro.poll() is None:
        for child in repro.children(recursive=True):
            with suppress(psutil.Error):
                if [Path(one).name for one in child.cmdline()[-2:]] == ["tuneline", stage]:
                    return child
        time.sleep(0.02)
    raise RuntimeError(f"{stage} never ran")


def signalled(folder: Path, stage: str, fault: str, delay: float) -> str:
    """What the run printed. The workers hold its pipe, so a worker that lives on is a timeout."""
    command = "dvc", "repro", "--single-item", stage
    repro = psutil.Popen(command, cwd=folder, start_new_session=True, **PIPES)
    process, (send, number) = stage_process(repro, stage), SIGNALS[fault]
    time.sleep(delay)
    with suppress(ProcessLookupError):
        send(repro.pid if send is os.killpg else process.pid, number)
    return repro.communicate(timeout=120)[0]


def under_dvc(new: Path, rounds: int, random: np.random.Generator) -> Trials:
    used = restored(new, new.with_name("used"))
    costs, after = {}, {}
    for stage in STAGES:
        costs[stage], after[stage] = run("dvc", "repro", stage, folder=used), contents(used)
    for fault in list(SIGNALS) * rounds:
        restored(new, used)
        for stage, cost in costs.items():
            start = next(at for at, line in cost.lines if line.startswith("Running stage"))
            said = signalled(used, stage, fault, random.uniform(0, 0.8 * (cost.seconds - start)))
            if "Traceback" in said:
                print(said, file=sys.stderr)
            left = contents(used).items() - after[stage].items()
            run("dvc", "repro", stage, folder=used)
            yield {
                "command": f"dvc repro {stage}",
                "fault": fault,
                "no traceback": "Traceback" not in said,
                "only whole files": {path.name for path, _ in left} <= {"dvc.lock"},
                "next run the same": contents(used) == after[stage],
            }


def at_writes(
    start: Path, command: Sequence[str], rounds: int, random: np.random.Generator
) -> Trials:
    """Leaves `start` as the undisturbed command does."""

    def disturbed(folder: Path, fault: str, nth: int) -> subprocess.CompletedProcess[str]:
        arguments = sys.executable, "-c", AT_A_WRITE, fault, str(nth), *command
        return subprocess.run(arguments, cwd=folder, timeout=600, check=False, **PIPES)

    earlier, before = restored(start, start.with_name("earlier")), contents(start)
    counted = disturbed(start, "none", 0)
    counted.check_returncode()
    after, writes = contents(start), int(counted.stdout.split()[-1])
    for fault in ("kill at a write", "full disk"):
        # The last few writes are those that put the results in place.
        for nth in [*random.integers(1, writes + 1, rounds), max(1, writes - random.integers(4))]:
            used = restored(earlier, start.with_name("used"))
            said, left = disturbed(used, fault, nth).stdout, contents(used)
            run(*TUNELINE, *command, folder=used)
            yield {
                "command": command[0],
                "fault": fault,
                "no traceback": "Traceback" not in said,
                "only whole files": left.items() <= before.items() | after.items(),
                "next run the same": contents(used) == after,
            }


def new_project(folder: Path) -> Path:
    """With small models, since a fault does not depend on their size."""
    folder.mkdir()
    TABLE.frame().to_csv(folder / "table.csv", index=False)
    init = "init", "--data", "table.csv", "--target", TABLE.target, "--random"
    run(*TUNELINE, *init, folder=folder)
    params = YAML().load(folder / "params.yaml")
    params["train"]["model"] = "boosting"
    params["tune"].update(trials=4, models=["boosting", "linear"])
    YAML().dump(params, folder / "params.yaml")
    return folder


def trials(scratch: Path, parts: Sequence[str], rounds: int) -> Trials:
    random, project = np.random.default_rng(0), new_project(scratch / "project")
    if "signals" in parts:
        yield from under_dvc(project, rounds, random)
    for stage in STAGES if "stages" in parts else []:
        yield from at_writes(project, [stage], rounds, random)
    if "export" in parts:
        run("dvc", "repro", folder=project)
        for model in ("tuned", "trained"):
            command = ["export", "--output", "serving", "--model", model]
            yield from at_writes(project, command, rounds, random)
    if "upgrade" in parts:
        with tarfile.open(RELEASED) as archive:
            archive.extractall(scratch / "old", filter="data")
        run("git", "init", folder=scratch / "old")
        yield from at_writes(scratch / "old", ["upgrade"], rounds, random)


def main() -> None:
    parts = ["signals", "stages", "export", "upgrade"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {min(unknown)}")
    # A shell starts background jobs with Ctrl-C ignored, and the stages would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(environment_of())
    with TemporaryDirectory() as folder:
        found = pd.DataFrame(trials(Path(folder), arguments.parts, arguments.rounds))
    groups = found.groupby(["command", "fault"], sort=False)
    print_markdown(groups.agg(lambda passed: f"{passed.sum()} of {len(passed)}").reset_index())
    sys.exit(int(not groups.all().all(axis=None)))


if __name__ == "__main__":
    main()
