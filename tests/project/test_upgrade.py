"""Projects that 0.1.0 and 0.2.0 made and ran. That of 0.2.0 has counts as its classes."""

import errno
import json
import os
import tarfile
from pathlib import Path

import pytest
from helpers import ROOT, Project
from ruamel.yaml import YAML

from tuneline import __version__, layout
from tuneline.params import DataParams, Params, read_params
from tuneline.project import pipeline, upgrade_params, workflow
from tuneline.project.params_file import params_text, params_tree

WORKFLOW = ".github/workflows/tuneline.yml"
DEFAULTS = Params(data=DataParams(path="table.csv", target="y", task="classification"))


def released(version, folder):
    with tarfile.open(ROOT / f"tests/fixtures/{version}/project.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    project = Project(folder)
    project.shell("git", "init", "--quiet")
    return project.commit("old")


@pytest.fixture
def old(tmp_path):
    return released("0.2.0", tmp_path / "old")


def contents(project):
    paths = [path for path in project.folder.rglob("*") if ".git" not in path.parts]
    return {
        path.relative_to(project.folder): path.is_file() and path.read_bytes() for path in paths
    }


def loaded(path):
    return YAML(typ="safe").load(path)


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_released_project_upgrades_runs_and_compares(version, tmp_path):
    project = released(version, tmp_path)
    assert "tuneline upgrade" in project.refusal("prepare")
    project.tuneline("upgrade")
    after = contents(project)
    assert "up to date" in project.tuneline("upgrade").out
    assert contents(project) == after
    assert "unspecified" in project.shell("git", "check-attr", "eol", "run.bat")
    project.shell("dvc", "repro")
    assert all((project / path).is_file() for path in [*pipeline.CACHED, *pipeline.COMMITTED])
    found = json.loads(project.commit().tuneline("compare", "old", "HEAD", "--json").out)
    assert (found["comparable"], found["stale"]) == (True, {})
    assert "accuracy" in found["models"]["tuned"]
    assert not project.shell("git", "ls-files", *pipeline.CACHED)


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_unedited_project_gets_this_versions_files_and_keeps_its_model(version, tmp_path):
    project = released(version, tmp_path)
    first = ROOT / f"src/tuneline/project/released/{version}/params.yaml"
    (project / "params.yaml").write_bytes(first.read_bytes())
    project.tuneline("upgrade")
    found, new = loaded(project / "params.yaml"), YAML(typ="safe").load(params_text(DEFAULTS))
    assert found.keys() == new.keys()
    assert (found["data"], found["tune"]) == (new["data"], new["tune"])
    assert loaded(first)["train"]["forest"].items() <= found["train"]["forest"].items()
    assert loaded(project / "dvc.yaml") == pipeline.pipeline_tree()
    assert (project / WORKFLOW).read_text() == workflow.text_for("", "")
    comments = {line.partition("#")[2] for line in params_text(DEFAULTS).splitlines()}
    lines = (project / "params.yaml").read_text().splitlines()
    assert {line.partition("#")[2] for line in lines} == comments


def test_only_an_unedited_search_follows_new_defaults_and_only_once(old, monkeypatch):
    def changed_defaults(params):
        tree = params_tree(params)
        tree["tune"] |= {"trials": 40, "in_flight": 6}
        tree["tune"]["space"]["linear"]["ramps"] = [0, 5]
        tree["tune"]["space"]["mlp"]["ramps"] = [0, 5]
        return tree

    monkeypatch.setattr(upgrade_params, "params_tree", changed_defaults)
    old.set({"tune.space.mlp.layers": 2}).tuneline("upgrade")
    tune = loaded(old / "params.yaml")["tune"]
    assert (tune["trials"], tune["models"], tune["in_flight"]) == (3, ["linear"], 6)
    assert tune["space"]["linear"]["ramps"] == [0, 5]
    assert (tune["space"]["mlp"]["ramps"], tune["space"]["mlp"]["layers"]) == ([0, 4, 12], 2)
    old.set({"tune.in_flight": 4, "data.task": "auto"})
    assert "up to date" in old.tuneline("upgrade").out


def test_the_users_comments_stages_and_edits_stay(old):
    replace(old / "params.yaml", "\nsplit:", "\n# Agreed with Ana.\nsplit:")
    replace(old / "params.yaml", "folds: 5", "folds: 3  # few rows")
    replace(old / "dvc.yaml", "    - ${data.path}\n", "    - ${data.path}\n    - a.txt  # why\n")
    replace(old / "dvc.yaml", "cmd: python -m tuneline tune", "cmd: nice tuneline tune")
    mine = "  # Runs last.\n  publish:\n    cmd: echo 'done'\n    deps: [metrics/test.json]\n"
    (old / "dvc.yaml").write_text((old / "dvc.yaml").read_text() + mine)
    replace(old / WORKFLOW, "ubuntu-latest", "self-hosted")
    replace(old / WORKFLOW, 'SOURCE: ""', "SOURCE: wheels/tuneline-0.2.0-py3-none-any.whl")
    (old / ".gitattributes").write_text("* text=auto eol=lf\n*.bat -text\n")
    assert "set TUNELINE_SOURCE" in old.tuneline("upgrade").err

    params, stages = (old / "params.yaml").read_text(), (old / "dvc.yaml").read_text()
    assert "\n\n# Agreed with Ana.\nsplit:\n" in params
    assert "  folds: 3  # few rows\n" in params
    assert mine in stages
    assert "    - a.txt  # why\n" in stages
    found = loaded(old / "dvc.yaml")["stages"]
    assert found["tune"]["cmd"] == "nice tuneline tune"
    assert found["prepare"]["outs"] == pipeline.pipeline_tree()["stages"]["prepare"]["outs"]
    assert found.keys() == {*layout.STAGES, "publish"}
    expected = workflow.text_for("", "@").replace("ubuntu-latest", "self-hosted")
    expected = expected.replace('"@"', "wheels/tuneline-0.2.0-py3-none-any.whl")
    assert (old / WORKFLOW).read_text() == expected
    assert (old / ".gitattributes").read_text().endswith("\n*.bat -text\n")


def test_a_pinned_commit_moves_and_a_clashing_workflow_keeps_its_steps(old, monkeypatch):
    monkeypatch.setattr(workflow, "pip_source", lambda: "git+https://example.com/t.git@new")
    replace(old / WORKFLOW, 'SOURCE: ""', 'SOURCE: "git+https://example.com/t.git@old"')
    replace(old / WORKFLOW, "--check", "--check --tolerance 0.01")
    before = (old / WORKFLOW).read_text()
    assert "keeps its steps" in old.tuneline("upgrade").err
    assert (old / WORKFLOW).read_text() == before.replace("@old", "@new")


def test_the_task_is_pinned_after_a_failed_run_but_not_for_another_target(old, tmp_path):
    other = old.copy(tmp_path / "other").set({"data.target": "income"})
    (old / layout.UNCERTAINTY).unlink()
    for project, task in ((old, "classification"), (other, "auto")):
        project.tuneline("upgrade")
        assert read_params(project / "params.yaml").data.task == task


def test_writing_the_version_by_hand_leads_to_upgrade(old):
    (old / "tuneline.version").write_text(f"{__version__}\n")
    assert "dvc.yaml is an earlier version's. Run `tuneline upgrade`" in old.refusal("prepare")
    old.tuneline("upgrade")
    assert "Task: classification" in old.stages("prepare")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tuneline.version", "10.0.0", "of tuneline 10.0.0"),
        ("dvc.yaml", "stages: [", "dvc.yaml, line 1"),
        ("params.yaml", "data: {path: a, target: b}\ntune: {method: x}", "not a known method"),
        (
            "params.yaml",
            "data: {path: a, target: b}\ncustom: {mlp: {estimator: a.B}}",
            "Rename your model",
        ),
        ("prepared/remaining.npz", "mine", "a file of yours has that name"),
    ],
)
def test_a_refusal_changes_nothing(old, name, text, cause):
    (old / name).parent.mkdir(exist_ok=True)
    (old / name).write_text(text)
    before = contents(old)
    assert cause in old.refusal("upgrade")
    assert contents(old) == before


@pytest.mark.parametrize("call", ["write_bytes", "replace"])
def test_a_full_disk_at_the_last_file_changes_nothing(old, monkeypatch, call):
    real, before = getattr(Path, call), contents(old)

    def failing(path, argument):
        if path.name.startswith("tuneline.version"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(path, argument)

    monkeypatch.setattr(Path, call, failing)
    assert "No space left" in old.refusal("upgrade")
    assert contents(old) == before


def test_a_run_killed_after_any_file_is_completed_by_the_next(old, monkeypatch, tmp_path):
    real, snapshots = Path.replace, []

    def snapshot_first(path, target):
        snapshots.append(old.copy(tmp_path / str(len(snapshots))))
        return real(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", snapshot_first)
        old.tuneline("upgrade")
    assert len(snapshots) >= 5
    for killed in snapshots:
        assert "tuneline upgrade" in killed.refusal("prepare")
        killed.tuneline("upgrade")
        assert contents(killed) == contents(old)


def test_a_new_stage_and_section_are_added_unless_the_user_has_the_name(old, monkeypatch, tmp_path):
    stage = pipeline.Stage(["seed"], [layout.TRAINING_ROWS], [Path("models/new.bin")], [], [])
    monkeypatch.setitem(pipeline.STAGES, "later", stage)
    taken = old.copy(tmp_path / "taken")
    replace(taken / "dvc.yaml", "stages:\n", "stages:\n  later: {cmd: tuneline report}\n")
    assert "a stage of yours named 'later'" in taken.refusal("upgrade")
    replace(old / "params.yaml", "evaluate:\n  refits: 2", "#")
    old.tuneline("upgrade")
    assert loaded(old / "dvc.yaml") == pipeline.pipeline_tree()
    assert "\n\nevaluate:\n  refits: " in (old / "params.yaml").read_text()
