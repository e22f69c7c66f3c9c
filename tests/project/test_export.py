"""An export runs where only the packages that it lists can be imported, and equals `predict`."""

import ast
import json
import shutil
import tomllib
import zipfile
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Project, made_up
from packaging.requirements import Requirement

from tuneline.data.kinds import KINDS
from tuneline.families import FAMILIES
from tuneline.project.export.relocation import Relocation

TASKS = ("binary", "many", "regression")
# A new kind needs its cells here.
CELLS = {
    "number": lambda frame: frame.age.map("${:,.2f}".format),
    "category": lambda frame: frame.colour.str.upper(),
    "date": lambda frame: pd.to_datetime(frame.age * 97, unit="D").dt.strftime("%d/%m/%Y"),
    "text": lambda frame: "a " + frame.colour + " parcel that came after " + frame.age.astype(str),
}
SERVE = """
import csv, importlib, json, sys
from concurrent.futures import ThreadPoolExecutor
sys.modules.update(dict.fromkeys(json.loads(sys.argv[1])))
import numpy, pandas
found = {}
for folder, name, table in json.loads(sys.argv[2]):
    sys.path.append(folder)
    model = importlib.import_module(name).load()
    rows, frame = list(csv.DictReader(open(table, encoding="utf-8"))), pandas.read_csv(table)
    numbers = model.predict_proba if len(model.classes_) else model.predict
    with ThreadPoolExecutor(4) as pool:
        singly = numpy.concatenate(list(pool.map(numbers, rows[:40])))
    numpy.testing.assert_allclose(singly, numbers(frame)[:40], 1e-9)
    numpy.testing.assert_allclose(numbers(rows), numbers(frame), 1e-9)
    found[name] = model.predict(frame).tolist(), model.classes_.tolist(), numbers(frame).tolist()
json.dump(found, open("found.json", "w"))
"""
FEATURES = """
import json
from pathlib import Path

import estimators.scale

RATES = json.loads((Path(__file__).parent / "rates.json").read_text())

def add(frame):
    return frame.assign(rate=frame.colour.map(RATES).astype(float) * estimators.scale.FACTOR)
"""
RULE = """
from sklearn.linear_model import LogisticRegression

class Rule(LogisticRegression):
    pass
"""


def dependencies(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]


def installed_with(lines):
    found = set()
    for one in map(Requirement, lines):
        if not one.marker or one.marker.evaluate({"extra": ""}):
            found |= {one.name.lower()} | installed_with(requires(one.name) or [])
    return found


def assert_serves_as_predict(projects, server):
    """Return all that pip would install."""
    exports, allowed = [], set()
    for name, project in projects.items():
        project.tuneline("export", "--output", server / name / "export", "--name", name)
        project.tuneline("predict", "table.csv", "--output", "out.csv")
        allowed |= installed_with(dependencies(server / name / "export"))
        exports.append([str(server / name / "export"), name, str(project / "table.csv")])
    providers = packages_distributions()
    absent = [one for one in providers if allowed.isdisjoint(map(str.lower, providers[one]))]
    server.shell("python", "-c", SERVE, json.dumps([*absent, "tuneline"]), json.dumps(exports))
    for name, (labels, classes, numbers) in json.loads((server / "found.json").read_text()).items():
        expected = pd.read_csv(projects[name] / "out.csv")
        assert expected.iloc[:, -1].nunique() > 20
        columns = [f"p_{label}" for label in classes] or "prediction"
        assert np.array(numbers) == pytest.approx(expected[columns].to_numpy(), rel=1e-9)
        assert not classes or labels == expected.prediction.tolist()
    return allowed


def contents(folder):
    return {one.relative_to(folder): one.read_bytes() for one in folder.rglob("*") if one.is_file()}


def test_every_family_task_and_kind_is_served_by_at_most_eight_packages(tmp_path):
    first, *others = FAMILIES
    members = [{"model": name, "share": 1 / len(FAMILIES)} for name in others]
    settings = {
        "train.model": first,
        f"train.blend.{first}": members,
        "train.mlp.epochs": 3,
        "train.boosting.derived": True,
        "train.boosting.linear_start": True,
        "data.kinds": {kind: kind for kind in KINDS},
        "split.random": True,
        "split.folds": 2,
        "tune.trials": 1,
        "evaluate.refits": 0,
        "refit.model": "trained",
    }
    projects = {}
    for task in TASKS:
        frame = made_up(task, 200)
        cells = {kind: CELLS[kind](frame).mask(frame.index % 17 == 0) for kind in KINDS}
        projects[task] = Project(tmp_path / task).using(frame.assign(**cells), settings)
        projects[task].stages()
    installed = assert_serves_as_predict(projects, Project(tmp_path / "server"))
    assert len(installed) <= 8
    assert installed.isdisjoint({"dvc", "scikit-learn"})


@pytest.fixture
def own(project):
    (project / "estimators").mkdir()
    for name, text in {
        "features.py": FEATURES,
        "scale.py": "FACTOR = 2",
        "rates.json": '{"red": 3, "blue": 1}',
        "rule.py": RULE,
        "unused.py": "import optuna",
        ".env": "TOKEN=secret",
    }.items():
        (project / "estimators" / name).write_text(text)
    settings = {
        "data.features": "estimators.features.add",
        "custom.rule.estimator": "estimators.rule.Rule",
        "train.model": "rule",
        "refit.model": "trained",
        "evaluate.refits": 0,
    }
    project.using(made_up(), settings).stages()
    return project


def test_it_carries_the_users_function_estimator_and_their_files(own, tmp_path):
    server = Project(tmp_path / "server")
    installed = assert_serves_as_predict({"own": own}, server)
    assert {"scikit-learn", "skops"} <= installed
    assert installed.isdisjoint({"optuna", "lightgbm"})
    carried = {path.name for path in (server / "own/export/own/estimators").iterdir()}
    assert carried - {"__pycache__"} == {"features.py", "scale.py", "rates.json", "rule.py"}

    (own / "estimators/scale.py").write_text("FACTOR = 3")
    assert "has changed since" in own.refusal("export", "--output", "later")


def test_code_that_needs_the_projects_folder_is_refused(project):
    own = project.using(made_up(), {"data.features": "estimators.add", "tune.trials": 1})
    (own / "estimators").mkdir()
    code = "def add(frame):\n    open('table.csv').close()\n    return frame"
    (own / "estimators/__init__.py").write_text(code)
    own.stages()
    assert "table.csv" in own.refusal("export", "--output", "out")
    assert not (own / "out").exists()


def test_it_records_its_origin_builds_a_wheel_and_replaces_only_itself(repository):
    repository.tuneline("export", "--output", "out")
    recorded = json.loads((repository / "out/tuneline_model/provenance.json").read_text())
    assert recorded["commit"] == repository.shell("git", "rev-parse", "HEAD").strip()
    assert recorded["uncommitted_changes"] is False
    assert recorded["data"]["md5"] in (repository / "table.csv.dvc").read_text()
    assert recorded["test"]["scores"] == repository.json("test")["tuned"]
    assert not any(one.startswith("lightgbm") for one in dependencies(repository / "out"))

    first = contents(repository / "out")
    (repository / "out/Dockerfile").write_bytes(b"mine")
    (repository / "out/tuneline_model/stale.py").touch()
    repository.tuneline("export", "--output", "out")
    assert contents(repository / "out") == first | {Path("Dockerfile"): b"mine"}

    (repository / ".gitignore").write_text("*.skops\n")
    Project(repository / "out").shell("hatchling", "build", "--target", "wheel")
    held = zipfile.ZipFile(next((repository / "out/dist").glob("*.whl"))).namelist()
    assert {path.as_posix() for path in first} - set(held) == {"pyproject.toml"}


def test_a_model_that_the_results_do_not_describe_is_refused(repository):
    shutil.copyfile(repository / "models/trained.skops", repository / "models/final.skops")
    assert "not the model that dvc.lock records" in repository.refusal("export", "--output", "out")
    repository.set({"seed": 3})
    assert "stale against 'seed'" in repository.refusal("export", "--output", "out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--output", "."], "something other than an export"),
        (["--output", "table.csv"], "something other than an export"),
        (["--output", "estimators/out"], "outside it"),
        (["--output", "out", "--name", "../x"], "cannot name a package"),
        (["--output", "out", "--name", "pandas"], "would hide"),
        (["--output", "out", "--version", '1"'], "not a version"),
    ],
)
def test_a_refusal_writes_nothing(repository, arguments, cause):
    assert cause in repository.refusal("export", *arguments)
    assert repository.shell("git", "status", "--porcelain") == ""


def test_only_imports_are_rewritten_and_lines_keep_their_numbers():
    code = (
        "s = 'é from tuneline import x'; import os, estimators.a as b\n"
        "from tuneline.errors import (\n    choices,\n)  # why\n"
        "from . import tuneline\nimport tuneline_other\n"
    )
    moved = Relocation("m").source(code.encode()).decode()
    assert moved == (
        "s = 'é from tuneline import x'; import os; import m.estimators.a as b\n"
        "from m.tuneline.errors import choices  # why\n\n\n"
        "from . import tuneline\nimport tuneline_other\n"
    )
    assert ast.parse(moved).body[-1].lineno == ast.parse(code).body[-1].lineno
