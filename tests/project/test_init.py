from dataclasses import replace

import pytest
from helpers import ROOT, Project, made_up
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tuneline import layout
from tuneline.data.preparation import prepare_table
from tuneline.params import parse_params, read_params, validate_params
from tuneline.project.params_file import params_text

INIT = ("init", "--data", "table.csv", "--target", "y")


def listing(project):
    return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}


def test_data_is_tracked_by_dvc_and_results_by_git(repository):
    tracked = set(repository.shell("git", "ls-files").split())
    assert {"table.csv.dvc", "dvc.lock", "metrics/test.json", "tuneline.version"} < tracked
    assert not {"table.csv", "models/tuned.skops", "predictions/test.csv"} & tracked
    assert "analytics = false" in (repository / ".dvc/config").read_text()


def test_an_existing_repository_keeps_its_files_and_its_tracked_data(project):
    made_up(rows=1000).assign(y=["yes"] * 30 + ["no"] * 970).to_csv(project / "table.csv")
    (project / ".gitignore").write_text("secret")
    project.shell("git", "init", "--quiet")
    project.commit().tuneline(*INIT)
    assert (project / ".gitignore").read_text().endswith("\nsecret")
    assert not (project / "table.csv.dvc").exists()
    assert read_params(project / "params.yaml").objective.threshold == "f_beta"


def test_a_subfolder_of_a_dvc_repository_takes_a_pair_of_files_from_outside(repository, tmp_path):
    (tmp_path / "pair").mkdir()
    for seed, name in enumerate(["train", "test"]):
        made_up("regression", seed=seed).to_parquet(tmp_path / f"pair/{name}.parquet")
    inner = Project(repository / "second")
    inner.tuneline("init", "--data", tmp_path / "pair", "--target", "y")
    inner.set({"train.model": "linear", "tune.trials": 1, "evaluate.refits": 0}).shell(
        "dvc", "repro"
    )
    assert "300 test rows are the same" in inner.commit().tuneline("compare", "--check").out
    assert '"second/"' in (repository / ".github/workflows/tuneline-second.yml").read_text()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("params.yaml", "mine", "already has 'params.yaml'"),
        ("dvc.yaml", "mine", "already has 'dvc.yaml'"),
        ("metrics/test.json", "mine", "already has 'metrics/test.json'"),
        ("models", "mine", "already has 'models'"),
        (".gitignore", "*.json", "git ignores"),
        ("table.csv", "a,b\n1,2\n", "no column 'y'"),
    ],
)
def test_a_refusal_changes_nothing(project, name, text, cause):
    project.shell("git", "init", "--quiet")
    made_up().to_csv(project / "table.csv")
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text(text)
    before = listing(project)
    assert cause in project.refusal(*INIT)
    assert listing(project) == before


def test_another_version_never_adds_to_the_results(repository):
    (repository / "tuneline.version").write_text("0.0.1\n")
    assert "come from tuneline 0.0.1" in repository.refusal("train")
    assert repository.shell("dvc", "status").count("tuneline.version") == len(layout.STAGES)


@given(st.text(min_size=1) | st.sampled_from(["no", "null", "1e5", "a: b", "#c", "${x}", "01"]))
def test_any_column_name_survives_params_yaml(name):
    columns = {"drop": [name], "kinds": {name: "text"}, "formats": {name: {"missing": ["-200"]}}}
    params = validate_params({"data": {"path": "t.csv", "target": name, **columns}})
    text = params_text(params)
    assert parse_params(text.encode()).data == params.data
    assert YAML(typ="safe", pure=True).load(text)["data"]["target"] == name


def test_this_repositorys_params_are_those_that_init_writes():
    own = read_params(ROOT / "params.yaml").data.model_dump()
    assert (ROOT / "params.yaml").read_text() == params_text(validate_params({"data": own}))


def test_adopt_changes_only_values_under_train(project):
    project.using(made_up(), {"tune.blend": 1}).stages("prepare", "tune")
    before = (ROOT / "params.yaml").read_text()
    (project / "params.yaml").write_text(before)
    project.tuneline("adopt")
    pairs = zip(
        before.splitlines(), (project / "params.yaml").read_text().splitlines(), strict=True
    )
    changed = [(old, new) for old, new in pairs if old != new]
    assert (
        {"model"}
        <= {new.split(":")[0].strip() for _, new in changed}
        <= {"model", "alpha", "ramps"}
    )
    assert all(old.partition("#")[2] == new.partition("#")[2] for old, new in changed)


def test_adopt_leaves_a_space_that_shares_an_alias_with_train(project):
    (project / "params.yaml").write_text(
        "data: {path: t.csv, target: y}\n"
        "train: {linear: &shared {alpha: 3}}\n"
        "tune: {space: {linear: *shared}}\n"
    )
    (project / "metrics").mkdir()
    winner = '{"model": "linear", "hyperparameters": {"alpha": 3, "ramps": 4}}'
    (project / "metrics/tune.json").write_text(winner)
    project.tuneline("adopt")
    tree = YAML(typ="safe").load(project / "params.yaml")
    assert tree["train"]["linear"] == {"alpha": 3, "ramps": 4}
    assert tree["tune"] == {"space": {"linear": {"alpha": 3}}}


def test_only_our_own_files_get_rules_for_line_ends(repository):
    names = ["run.bat", "metrics/mine.json", "estimators/a.py", "metrics/test.json"]
    rules = repository.shell("git", "check-attr", "eol", *names).splitlines()
    assert [rule.split()[-1] for rule in rules] == ["unspecified", "unspecified", "lf", "lf"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--metric", "rmse"], ["as regression needs", "--task"]),
        (["--metric", "auc"], ["Did you mean 'roc_auc'", "--metric"]),
        (["--kind", "age=big"], ["'category'", "--kind COLUMN=KIND"]),
        (["--kind", "age"], ["names no column", "--kind COLUMN=KIND"]),
        (["--format", "age={decimal: x}"], ["decimal", "--format"]),
        (["--group", "family"], ["no column 'family'", "--group"]),
    ],
)
def test_a_stop_names_its_flag_and_writes_nothing(project, flags, words):
    made_up().to_csv(project / "table.csv", index=False)
    message = project.refusal(*INIT, *flags)
    assert all(word in message for word in words), message
    assert list(project.folder.iterdir()) == [project / "table.csv"]


def test_init_joins_a_pipeline_and_depends_on_the_table_that_it_makes(project):
    project.shell("git", "init", "--quiet")
    (project / ".dvc").mkdir()
    made_up().to_csv(project / "table.csv", index=False)
    theirs = "stages:\n  make:  # ours\n    cmd: make\n    outs: [table.csv]\n"
    (project / "dvc.yaml").write_text(theirs)
    lock = "stages: {make: {cmd: make, outs: [{path: table.csv, hash: md5, md5: abc}]}}"
    (project / "dvc.lock").write_text(lock)
    inner = Project(project / "model")
    inner.tuneline("init", "--data", "../table.csv", "--target", "y")
    assert read_params(inner / "params.yaml").data.path == "../table.csv"
    assert "set TUNELINE_SOURCE in .github/workflows/tuneline.yml" in project.tuneline(*INIT).err
    assert (project / "dvc.yaml").read_text().startswith(f"{theirs}  prepare:\n")
    assert list(project.folder.rglob("table.csv*")) == [project / "table.csv"]


def test_init_records_the_encoding_and_says_how_to_predict_an_unlabelled_file(project, monkeypatch):
    def as_a_competition(data, split):
        found = {"encoding": "cp1250", "unlabelled_file": project / "my data/test.csv"}
        return replace(prepare_table(data, split), **found)

    monkeypatch.setattr("tuneline.project.init.prepare_table", as_a_competition)
    (project / ".dvc").mkdir()
    (project / "my data").mkdir()
    for seed, name in enumerate(["train", "test"]):
        made_up(seed=seed).to_csv(project / f"my data/{name}.csv", index=False)
    project.shell("git", "init", "--quiet")
    said = project.commit().tuneline("init", "--data", "my data", "--target", "y").out
    assert "tuneline predict 'my data/test.csv' --output submission.csv" in said
    assert read_params(project / "params.yaml").data.encoding == "cp1250"
