"""Against a mock of GitHub's comments API on 127.0.0.1."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from helpers import ROOT, Project
from ruamel.yaml import YAML

from tuneline.reporting.github import publish

WORKFLOW = ".github/workflows/tuneline.yml"


class Comments(BaseHTTPRequestHandler):
    def answer(self):
        comments = self.server.comments
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        # A fault is a status, and whether the request takes effect all the same.
        status, takes_effect = (self.server.faults.get(self.command) or [(200, True)]).pop(0)
        if self.command == "POST" and takes_effect:
            comments.append({"id": len(comments), "user": {"type": "Bot"}, **body})
        if self.command == "PATCH" and takes_effect:
            comments[int(self.path.rpartition("/")[2])] |= body
        page = int(self.path.rpartition("&page=")[2]) if self.command == "GET" else 1
        self.send_response(status if self.headers["Authorization"] == "Bearer token" else 403)
        if status in (403, 429):
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(json.dumps(comments[page * 100 - 100 : page * 100]).encode())

    do_GET = do_POST = do_PATCH = answer  # noqa: N815


@pytest.fixture
def github(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Comments)
    # People's comments fill the first page, and look like ours.
    quoted = {"user": {"type": "User"}, "body": "<!-- tuneline / -->"}
    server.comments = [{"id": number, **quoted} for number in range(100)]
    server.faults = {}
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    event = {"pull_request": {"number": 7, "head": {"repo": {"full_name": "team/models"}}}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    for name, value in {
        "API_URL": f"http://127.0.0.1:{server.server_port}",
        "EVENT_PATH": tmp_path / "event.json",
        "STEP_SUMMARY": tmp_path / "summary.md",
        "REPOSITORY": "team/models",
        "TOKEN": "token",
    }.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))
    yield server
    server.shutdown()
    server.server_close()


def test_the_workflows_step_keeps_one_comment_against_the_merge_base(repository, github, tmp_path):
    step = YAML().load(repository / WORKFLOW)["jobs"]["compare"]["steps"][-1]["run"]
    repository.set({"seed": 5}).commit("moved-on").shell("git", "checkout", "--quiet", "first")
    repository.commit().shell("bash", "-c", step, BASE="moved-on")
    assert "No params changed" in github.comments[100]["body"]
    repository.set({"tune.trials": 9}).commit().shell("bash", "-c", step, BASE="moved-on", expect=1)
    assert len(github.comments) == 101
    assert "The check fails" in github.comments[100]["body"]
    assert "The check fails" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(("name", "value"), [("REPOSITORY", "upstream/models"), ("TOKEN", "weak")])
def test_a_fork_or_a_weak_token_gets_only_the_summary(
    repository, github, tmp_path, monkeypatch, name, value
):
    monkeypatch.setenv(f"GITHUB_{name}", value)
    assert "comment" in repository.tuneline("compare", "--check", "--github").err
    assert len(github.comments) == 100
    assert "roc_auc is the same" in (tmp_path / "summary.md").read_text()


def test_the_workflow_asks_little_and_puts_nothing_into_a_shell():
    workflow = YAML().load(ROOT / WORKFLOW)
    assert workflow["permissions"] == {"contents": "read", "pull-requests": "write"}
    assert not any("${{" in step.get("run", "") for step in workflow["jobs"]["compare"]["steps"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_passes_actionlint(repository):
    assert repository.shell("actionlint", WORKFLOW, ROOT / WORKFLOW) == ""


@pytest.mark.parametrize(
    ("faults", "waits", "comments"),
    [
        ({"POST": [(502, True)]}, [1], 1),
        ({"POST": [(502, False), (429, False)]}, [1, 7], 1),
        ({"GET": [(403, False), (503, False)]}, [7, 2], 1),
        ({"GET": [(502, False)] * 5}, [1, 2, 4, 8], 0),
        ({"POST": [(404, False)]}, [], 0),
    ],
)
def test_a_passing_fault_is_waited_out_and_doubles_no_comment(
    github, monkeypatch, capsys, faults, waits, comments
):
    waited = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=waited.append))
    github.faults = faults
    publish("A verdict")
    assert (waited, len(github.comments) - 100) == (waits, comments)
    assert ("Cannot post" in capsys.readouterr().err) == (comments == 0)


def test_a_branch_older_than_the_project_passes_and_one_that_deletes_it_fails(project):
    project.shell("git", "init", "--quiet")
    project.commit("start").commit("older").shell("git", "checkout", "--quiet", "start")
    inner = Project(project / "model")
    (inner / "params.yaml").write_text("seed: 0")
    project.commit("base")
    check = ("--merge-base", "--check")
    assert "before this project began" in inner.tuneline("compare", "base", "older", *check).err
    assert "no metrics" in project.refusal("compare", "base", "older", *check)
    (inner / "params.yaml").unlink()
    assert "no metrics" in inner.commit().refusal("compare", "base", "HEAD", *check)
