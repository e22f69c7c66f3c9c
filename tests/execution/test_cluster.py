"""Against a real scheduler and workers on 127.0.0.1, in folders of their own."""

import os
import re
import shutil
import signal
import socket
from contextlib import suppress

import pytest
from helpers import ROOT, Project, made_up

from tuneline.execution import cluster as module

TUNE = ("python", "-m", "tuneline", "tune")


def wait_for(process, pattern):
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
    raise AssertionError(f"The process ended before {pattern!r}")


class Cluster:
    def __init__(self, folder):
        self.place, self.processes = Project(folder), []
        scheduler = self.start("scheduler", "--port", 0)
        self.address = wait_for(scheduler, r"Scheduler at:\s+(\S+)")[1]

    def start(self, *arguments, **environment):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(self.place.start("dask", *arguments, *local, **environment))
        return self.processes[-1]

    def add_workers(self, count, **environment):
        options = ["--nthreads", 2, "--no-nanny", "--local-directory", "."]
        workers = [
            self.start("worker", self.address, *options, **environment) for _ in range(count)
        ]
        for worker in workers:
            wait_for(worker, "Registered to")
        return workers


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path / "cluster")
    yield started
    for process in started.processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def test_a_cluster_gives_the_same_bytes_though_a_worker_dies(project, cluster):
    (project / "estimators").mkdir()
    (project / "estimators/own.py").write_text("from sklearn.naive_bayes import GaussianNB\n")
    changes = {
        "custom.own": {"estimator": "estimators.own.GaussianNB"},
        "tune.models": ["boosting", "forest", "mlp", "linear", "own"],
        "tune.trials": 16,
        "tune.in_flight": 6,
    }
    frame = made_up()
    frame["note"] = "a " + frame.colour + " parcel that came after " + frame.age.astype(str)
    assert "Text columns" in project.using(frame, changes).stages("prepare")
    project.shell(*TUNE)
    local = project.results()
    shutil.rmtree(project / "metrics")

    doomed, _ = cluster.add_workers(2)
    search = project.start(*TUNE, DASK_SCHEDULER_ADDRESS=cluster.address)
    wait_for(search, "trial 4/16")
    doomed.kill()
    assert "and 0 from the cache" in search.communicate()[0]
    assert project.results() == local


def test_a_worker_with_another_version_is_named(project, cluster, tmp_path):
    other = shutil.copytree(ROOT / "src/tuneline", tmp_path / "other/tuneline") / "__init__.py"
    other.write_text(other.read_text() + '__version__ = "0.0.1"\n')
    cluster.add_workers(1, PYTHONPATH=str(tmp_path / "other"))
    project.using(made_up()).stages("prepare")
    said = project.shell(*TUNE, expect=2, DASK_SCHEDULER_ADDRESS=cluster.address)
    assert "has tuneline 0.0.1" in said
    assert "Traceback" not in said


def test_losing_the_last_worker_is_a_message(project, cluster):
    (only,) = cluster.add_workers(1)
    project.using(made_up(), {"tune.models": ["boosting"], "tune.trials": 80}).stages("prepare")
    impatient = "from tuneline.execution import cluster; cluster.WORKER_SECONDS = 0.5"
    command = f"{impatient}; from tuneline.__main__ import main; main()"
    search = project.start("python", "-c", command, "tune", DASK_SCHEDULER_ADDRESS=cluster.address)
    wait_for(search, "trial 20/80")
    only.kill()
    assert "has no workers" in search.communicate(timeout=120)[0]
    assert search.returncode == 2


def test_an_unreachable_scheduler_is_a_message(project, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        project.using(made_up()).stages("prepare")
        assert "Cannot reach a Dask scheduler" in project.refusal("tune")
