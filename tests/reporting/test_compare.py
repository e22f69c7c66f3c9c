import json
import re
import shutil

import pandas as pd
import pytest
from helpers import Project, made_up
from markdown_it import MarkdownIt
from sklearn.metrics import roc_auc_score

from tuneline.reporting.markdown import code, table

WORSE = {"train.model": "forest", "train.forest.n_estimators": 1}


def compared(project, *arguments, expect=0):
    return json.loads(project.tuneline("compare", "--json", *arguments, expect=expect).out)


def rerun(project, changes, *stages):
    """Quicker than `dvc repro`, and leaves the same dvc.lock."""
    project.set(changes).stages(*stages)
    project.shell("dvc", "commit", "--force")


def test_an_unchanged_run_is_the_same(repository):
    found = compared(repository, "--check")
    assert found["metric"] == "roc_auc"
    assert {one["verdict"] for model in found["models"].values() for one in model.values()} == {
        "same"
    }
    value = repository.json("test")["tuned"]["roc_auc"]
    assert found["models"]["tuned"]["roc_auc"] == {
        "base": value,
        "head": value,
        "change": 0,
        "low": 0,
        "high": 0,
        "verdict": "same",
    }


def test_a_real_loss_fails_the_check_in_a_bare_clone(repository, tmp_path):
    changes = WORSE | {"train.mlp.units": 5, "objective.metric": "specificity"}
    rerun(repository, changes, "train", "tune", "evaluate")
    repository.commit().shell("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert not (clone / "table.csv").exists()

    text = clone.tuneline("compare", "first", "HEAD", "--check", expect=1).out
    assert re.match(r"### trained roc_auc is worse by 0\.\d+ \(0\.\d+ to 0\.\d+\)", text)
    assert "| `train.mlp.units` (family not in use) | `64` | `5` |" in text
    assert "| `train.forest.n_estimators` | `20` | `1` |" in text
    assert "The data is the same. The 160 test rows are the same." in text
    assert "stale" not in text
    found = compared(clone, "first")["models"]["trained"]
    assert (found["log_loss"]["verdict"], found["log_loss"]["change"] > 0) == ("worse", True)
    least = -compared(clone, "first")["overall"]["trained"]["roc_auc"]["high"]
    for share, fails in {0.99: True, 1.01: False}.items():
        found = compared(clone, "first", "--tolerance", least * share, "--check", expect=1)
        assert ("trained roc_auc" in found["headline"]) == fails
    clone.tuneline("compare", "first", "--check", "--tolerance", 0.3)
    assert compared(clone, "HEAD", "first")["models"]["trained"]["roc_auc"]["verdict"] == "better"


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("params.yaml", "trials: 3", "trials: 4", "tune.trials"),
        ("estimators/__init__.py", "Your", "Our", "estimators"),
        ("metrics/test.json", '"tp": ', '"tp": 1', "metrics/test.json"),
    ],
)
def test_stale_metrics_are_reported_and_still_get_verdicts(repository, path, old, new, cause):
    (repository / path).write_text((repository / path).read_text().replace(old, new))
    assert f"stale** against `{cause}`" in repository.tuneline("compare").out
    found = compared(repository.commit(), "first", "HEAD", "--check", expect=1)
    assert found["stale"] == {"head": [cause]}
    assert found["models"]["tuned"]["roc_auc"]["verdict"] == "same"


def test_edited_data_is_stale_before_and_after_dvc_is_told(repository):
    made_up(seed=1).to_csv(repository / "table.csv", index=False)
    assert compared(repository)["stale"] == {"head": ["table.csv"]}
    repository.shell("dvc", "add", "table.csv")
    assert compared(repository.commit(), "first", "HEAD")["stale"] == {"head": ["table.csv"]}


def test_shrinking_the_test_rows_cannot_pass_the_check(repository):
    repository.set({"split.test_size": 0.01}).stages()
    assert "too few test rows" in compared(repository, "--check", expect=1)["failures"][0]


def test_a_pipeline_that_was_run_in_part_is_stale(repository):
    repository.set(WORSE).shell("dvc", "repro", "train")
    assert compared(repository)["stale"] == {"head": ["models/trained.skops"]}


@pytest.mark.parametrize(
    ("change", "what"),
    [({"data.positive": "no"}, "positive class"), ({"data.target": "age"}, "target")],
)
def test_another_question_is_not_comparable(repository, change, what):
    repository.set(change).stages()
    assert f"The {what} changed from" in repository.tuneline("compare").out
    found = compared(repository, "--check", expect=1)
    assert found["models"] == {}
    assert "the runs are not comparable" in found["failures"]


@pytest.mark.parametrize(
    ("frame", "change", "words"),
    [
        (
            made_up(rows=800).assign(new=[0, 1] * 400),
            {},
            "The data changed. The 160 test rows are the same",
        ),
        (
            made_up(rows=800).iloc[[*range(800), *range(5)]],
            {},
            "The data changed (800 to 805 rows). The",
        ),
        (made_up(rows=800).sort_values("age"), {}, "redraws the split"),
        (made_up(rows=800), {"split.seed": 1}, "The data is the same. The test rows changed"),
        (made_up(rows=800), {"split.time": "income"}, "compared unpaired"),
    ],
    ids=["column", "appended", "sorted", "seed", "time"],
)
def test_a_change_of_data_or_test_rows_is_described(repository, frame, change, words):
    frame.to_csv(repository / "table.csv", index=False)
    repository.set(change).stages()
    assert words in repository.tuneline("compare").out


def test_a_base_with_no_metrics_passes(repository):
    repository.shell("git", "checkout", "--quiet", "--orphan", "unborn")
    assert "`HEAD` has no metrics" in repository.tuneline("compare", "--check").out
    (repository / "metrics/uncertainty.json").unlink()
    assert "workspace has no metrics" in repository.refusal("compare", "first")


def test_a_missing_revision_is_a_message(repository, tmp_path):
    assert "lacks the revision 'nope'" in repository.refusal("compare", "nope")
    repository.commit().shell(
        "git", "clone", "--depth", 1, repository.folder.as_uri(), tmp_path / "shallow"
    )
    shallow = Project(tmp_path / "shallow")
    shallow.shell("sh", "-c", re.search("`(.*)`", shallow.refusal("compare", "HEAD~1"))[1])
    assert "is the same" in shallow.tuneline("compare", "HEAD~1").out


def test_damaged_or_newer_evidence_is_a_message(repository):
    path = repository / "metrics/uncertainty.json"
    path.write_text(path.read_text().replace('"format": 2', '"format": 99'))
    assert "upgrade tuneline" in repository.refusal("compare")
    path.write_text("<<<<<<< HEAD")
    assert "is damaged" in repository.refusal("compare")


@pytest.mark.parametrize(
    "text", ["<b>", "a|b", "</script>", "`x`", "*a* _b_", "[a](b)", "&lt;", "a\\"]
)
def test_users_text_stays_text_in_markdown(text):
    parser = MarkdownIt().enable("table")
    page = parser.render(table(["one", "two"], [[code(text), "end"]]))
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert f"<td><code>{escaped}</code></td>\n<td>end</td>" in page


def test_an_objective_from_a_newer_version_asks_for_an_upgrade(repository):
    path = repository / "metrics/uncertainty.json"
    path.write_text(path.read_text().replace("roc_auc", "lift"))
    assert "'lift', which this tuneline does not know" in repository.refusal("compare")


def test_both_revisions_are_scored_on_the_same_new_rows(repository):
    new = made_up(rows=500, seed=5)
    new.loc[3, "y"] = None
    new.to_csv(repository / "new.csv", index=False)
    repository.tuneline("predict", "new.csv", "--model", "tuned", "--output", "old.csv")
    known = new.y.notna()
    expected = roc_auc_score(
        new.y[known] == "yes", pd.read_csv(repository / "old.csv").p_yes[known]
    )
    repository.set({"data.drop": ["age"]}).stages("prepare", "train", "tune", "evaluate")

    found = compared(repository, "--on", "new.csv")["models"]["tuned"]["roc_auc"]
    assert (found["base"], found["verdict"]) == (pytest.approx(expected), "worse")
    assert "was trained on" in repository.refusal("compare", "--on", "table.csv")
    lock = (repository / "dvc.lock").read_text()
    folder = re.sub(r"path: table.csv(\s+hash: md5\s+md5: \w+)", r"path: pair\1.dir", lock)
    (repository / "dvc.lock").write_text(folder)
    (repository / "pair").mkdir()
    new.to_csv(repository / "pair/train.csv", index=False)
    assert "was trained on" in repository.refusal("compare", "--on", "pair/train.csv")
    (repository / "dvc.lock").write_text(lock)
    shutil.rmtree(repository / ".dvc/cache")
    assert "`dvc fetch --all-commits" in repository.refusal("compare", "--on", "new.csv")
