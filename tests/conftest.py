import os
import signal
import sys
import tempfile
from pathlib import Path

# As the command line does, before NumPy loads.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TUNELINE_JOBS"], "1")

import pytest
from helpers import QUICK, Project, made_up
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and our subprocesses would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_scratch = tempfile.TemporaryDirectory()
for _name in ("DASK_SCHEDULER_ADDRESS", "DVC_ROOT", "GITHUB_TOKEN", "GITHUB_STEP_SUMMARY"):
    os.environ.pop(_name, None)
os.environ |= {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "DVC_SITE_CACHE_DIR": _scratch.name,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "no_proxy": "127.0.0.1",
}
for _role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{_role}_NAME": "Tester", f"GIT_{_role}_EMAIL": "tester@example.com"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(autouse=True)
def _forget_estimators(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in [name for name in sys.modules if name.startswith("estimators")]:
        del sys.modules[name]


@pytest.fixture(scope="session")
def _first_run(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("first_run"))
    made_up(rows=800).to_csv(made / "table.csv", index=False)
    made.tuneline("init", "--data", "table.csv", "--target", "y")
    made.set(QUICK).shell("dvc", "repro")
    return made.commit("first")


@pytest.fixture
def repository(_first_run, tmp_path):
    """A project made by `init`, run by the real DVC, and committed with the tag `first`."""
    return _first_run.copy(tmp_path / "repository")
