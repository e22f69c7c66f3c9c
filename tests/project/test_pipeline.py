"""The pipeline under the real DVC."""

import json
import re
import shutil
import zipfile

import pandas as pd
import pytest
import vl_convert
from helpers import ROOT, STAGES, Project, made_up

from tuneline.project import pipeline
from tuneline.project.own_repository import own_files, stage_code


def ran(output):
    return re.findall(r"Running stage '(\w+)'", output)


def test_this_repositorys_generated_files_are_current():
    """If not, run `python -m tuneline.project.own_repository`."""
    for path, text in own_files().items():
        assert (ROOT / path).read_text() == text, path
    for path, lines in pipeline.NEEDED_LINES.items():
        assert set(lines) <= set((ROOT / path).read_text().splitlines())


def test_each_stage_lists_every_module_that_it_really_imports(project):
    project.using(made_up(), {"tune.method": "annealing"})
    for stage in STAGES:
        loaded = re.findall(
            r"^import '(tuneline[\w.]*)'",
            project.shell("python", "-v", "-m", "tuneline", stage),
            re.M,
        )
        listed = {
            ".".join(path.with_suffix("").parts[1:]).removesuffix(".__init__")
            for path in stage_code(stage)
        }
        assert f"tuneline.project.stages.{stage}" in loaded
        assert set(loaded) <= listed
        assert "tuneline.reporting.charts" not in listed


def test_experiments_redo_only_what_changed_and_diff_in_a_bare_clone(repository, tmp_path):
    assert ran(repository.shell("dvc", "repro")) == []
    overrides = ["-S", "train.model=mlp", "-S", "train.mlp.learning_rate=1e-5"]
    assert ran(repository.shell("dvc", "exp", "run", "--name", "slow", *overrides)) == [
        "train",
        "evaluate",
    ]
    assert "`mlp`, and was `linear`" in repository.tuneline("compare", "first", "slow").out

    repository.commit().shell("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    diff = clone.shell("dvc", "metrics", "diff", "--md", "first")
    assert re.search(r"trained.roc_auc +\| 0\.\d+ +\| 0\.\d+ +\| -0\.\d+", diff)
    assert "uncertainty" not in diff
    plots = json.loads(clone.shell("dvc", "plots", "diff", "first", "--json"))
    assert not plots.get("errors")
    drawn = {name: found[0]["content"] for name, found in plots["data"].items() if found}
    drawn = {name: vl_convert.vegalite_to_svg(spec) for name, spec in drawn.items() if spec}
    assert len(drawn) == 8
    assert all("first" in picture and "workspace" in picture for picture in drawn.values())

    repository.shell("dvc", "exp", "run", "-S", "data.positive=no")
    assert repository.json("uncertainty")["run"][0]["question"]["positive"] == "no"


def test_a_queued_sweep_runs_the_experiments_own_code_two_at_once(repository):
    shutil.copytree(ROOT / "src", repository / "src", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "dvc.yaml", repository.folder)
    repository.shell("dvc", "commit", "--force")
    stage = repository.commit() / "src/tuneline/project/stages/train.py"
    original = stage.read_text()
    stage.write_text(original.replace('{"model": spec.main.family}', '{"model": "edited"}'))
    assert re.findall(r"^(\w+):", repository.shell("dvc", "status"), re.M) == ["train"]
    sweep = ["--name", "sweep", "-S", "train.linear.alpha=2,3000"]
    repository.shell("dvc", "exp", "run", "--queue", *sweep)
    stage.write_text(original)
    repository.shell("dvc", "exp", "run", "--run-all", "--jobs", 2)
    for name, alpha in (("sweep-1", 2), ("sweep-2", 3000)):
        text = repository.tuneline("compare", "HEAD", name).out
        assert "`edited`, and was `linear`" in text
        assert f"| `train.linear.alpha` | `1.0` | `{alpha}` |" in text
        assert "stale" not in text


def test_a_second_clone_pulls_and_predicts(repository, tmp_path):
    repository.shell("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    repository.commit().shell("dvc", "push")
    repository.shell("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert "dvc pull" in clone.refusal("predict", "table.csv", "--output", "out.csv")
    clone.shell("dvc", "pull")
    for side in (repository, clone):
        side.tuneline("predict", "table.csv", "--output", "out.csv")
    assert pd.read_csv(clone / "out.csv").equals(pd.read_csv(repository / "out.csv"))


@pytest.mark.filterwarnings("ignore")
def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    Project(ROOT).shell("hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    held = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    source = ROOT / "src"
    paths = [one for one in source.rglob("*") if one.is_file() and one.suffix != ".pyc"]
    assert {path.relative_to(source).as_posix() for path in paths} < held
    assert "tuneline/py.typed" in held


def test_two_experiment_branches_merge_as_the_manual_says(repository):
    for name, change in {"a": {"train.linear.alpha": 30}, "b": {"evaluate.refits": 1}}.items():
        repository.shell("git", "checkout", "--quiet", "-b", name, "first")
        repository.set(change).shell("dvc", "repro")
        repository.commit()
    assert "CONFLICT" in repository.shell("git", "merge", "a", expect=1)
    manual = (ROOT / "docs/projects.md").read_text().partition("git merge main\n")[2]
    repository.shell("bash", "-ec", manual.partition("```")[0])
    assert repository.shell("git", "status", "--porcelain") == ""
    text = repository.tuneline("compare", "first", "HEAD").out
    assert "train.linear.alpha" in text
    assert "evaluate.refits" in text
    assert "stale" not in text
