"""A run that is stopped or cannot write loses nothing, and the next one is as if undisturbed."""

import os
import signal
import sys

import psutil
import pytest
from helpers import STAGES, Project, made_up

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")

# Kills the process at its nth attempt to put a finished file in place.
DIE_AT_WRITE = """
import os, sys
left = int(sys.argv.pop(1))
def audit(event, arguments):
    global left
    if event == "os.rename" and str(arguments[0]).endswith(".part") and not (left := left - 1):
        os.kill(os.getpid(), 9)
sys.addaudithook(audit)
from tuneline.__main__ import main
main()
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("undisturbed"))
    made.using(made_up(), {"tune.models": ["boosting"], "tune.trials": 32}).stages()
    return made


@pytest.fixture
def fresh(undisturbed, project):
    for name in ("params.yaml", "table.csv"):
        (project / name).write_bytes((undisturbed / name).read_bytes())
    (project / ".dvc").mkdir()
    yield project
    for name in ("params.yaml", "table.csv"):
        assert (project / name).read_bytes() == (undisturbed / name).read_bytes()


def test_a_stage_killed_as_it_writes_leaves_only_whole_files(fresh, undisturbed):
    for stage, write in zip(STAGES, (2, 7, 20, 6, 1), strict=True):
        fresh.shell("python", "-c", DIE_AT_WRITE, write, stage, expect=-signal.SIGKILL)
        assert fresh.results().items() <= undisturbed.results().items()
        said = fresh.stages(stage)
        assert stage != "tune" or "and 19 from the cache" in said
    assert fresh.results() == undisturbed.results()


@pytest.mark.parametrize("fault", ["ctrl-c", "kill the stage", "kill a worker"])
def test_a_stopped_search_leaves_no_worker_and_resumes(fresh, undisturbed, fault):
    fresh.set({"tune.trials": 400}).stages("prepare", "train")
    search = fresh.start("python", "-m", "tuneline", "tune", TUNELINE_JOBS="2")
    while len(list((fresh / ".dvc").rglob("*.zip"))) < 20:
        assert search.poll() is None
    workers = psutil.Process(search.pid).children()
    assert len(workers) == 2
    stop, code, words = {
        "ctrl-c": (lambda: os.killpg(search.pid, signal.SIGINT), 130, "Interrupted"),
        "kill the stage": (search.kill, -signal.SIGKILL, ""),
        "kill a worker": (workers[0].kill, 2, "worker process was killed"),
    }[fault]
    stop()
    # The workers hold the pipe too, so this returns only when they have all ended.
    said = search.communicate(timeout=120)[0]
    assert (search.returncode, words in said, "Traceback" in said) == (code, True, False), said
    assert not (fresh / "models/tuned.skops").exists()
    (fresh / "params.yaml").write_bytes((undisturbed / "params.yaml").read_bytes())
    assert "and 0 from the cache" not in fresh.stages("tune", "evaluate", "refit")
    assert fresh.results() == undisturbed.results()


@pytest.mark.parametrize("stage", [*STAGES, "adopt"])
def test_a_full_disk_is_a_message_and_spoils_no_file(undisturbed, tmp_path, stage):
    import resource

    copy, limits = undisturbed.copy(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        said = copy.refusal(stage)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in said
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_an_output_folder_that_cannot_be_written_is_named(fresh):
    # Permissions do not bind root, so a file stands in the folder's way.
    (fresh / "prepared").touch()
    assert "Cannot write prepared/train.npz" in fresh.refusal("prepare")
