import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import Project

from tuneline.reporting import runs

SCORED = ("prepare", "train", "tune", "evaluate")
METRIC = "def miss(truth, p, sample_weight=None):\n    return abs(truth - p).mean()\n"


def table(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(2), columns=list("abcd"))
    signal = frame.a + frame.b + 0.8 * frame.c + 0.5 * frame.d
    return frame.assign(y=(signal + random.logistic(size=rows) > 1).astype(int))


def amounts(rows=400):
    frame = table(rows)
    return frame.assign(
        y=(1000 * np.exp(frame.a / 3 + table(rows, 2).a / 3)).round(), w=1 + frame.index % 3
    )


def committed(project, frame, changes=None):
    project.using(frame, {"tune.trials": 1, "train.linear.alpha": 1.0} | (changes or {}))
    project.stages(*SCORED)
    project.shell("git", "init", "--quiet")
    return project.commit()


def checked(project, changes=None, frame=None, *, expect):
    if frame is not None:
        frame.to_csv(project / "table.csv", index=False)
    project.set(changes or {}).stages(*SCORED)
    return json.loads(project.tuneline("compare", "--check", "--json", expect=expect).out)


@pytest.fixture(autouse=True)
def _nothing_is_stale(monkeypatch):
    """These projects have no dvc.lock, which takes DVC seconds to write."""
    monkeypatch.setattr(runs, "stale_against", lambda *_: [])


@pytest.fixture(scope="module")
def _base(tmp_path_factory):
    return committed(Project(tmp_path_factory.mktemp("base")), table())


@pytest.fixture
def base(_base, tmp_path):
    return _base.copy(tmp_path)


def test_a_threshold_that_ruins_recall_fails_and_the_headline_says_so(base):
    found = checked(base, {"objective.threshold": 0.95}, expect=1)
    assert found["models"]["tuned"]["roc_auc"]["verdict"] == "same"
    assert re.match(r"tuned balanced_accuracy is worse by .* recall went from", found["headline"])


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"objective.threshold": "precision:0.97"}, 0),
        ({"objective.threshold": 0.95, "objective.costs.false_positive": 20}, 0),
        ({"objective.threshold": 0.95, "objective.costs.false_negative": 20}, 1),
        ({"objective.threshold": "precision:0.97", "review.guard": ["recall"]}, 1),
    ],
)
def test_only_a_rule_or_costs_that_ask_for_the_trade_excuse_it(base, changes, code):
    found = checked(base, changes, expect=code)
    assert found["models"]["tuned"]["balanced_accuracy"]["verdict"] == "worse"


def test_the_bases_guard_counts_and_a_misspelt_one_is_refused(base):
    base.set({"review.guard": ["specificity"]}).commit()
    found = checked(base, {"review.guard": [], "objective.threshold": 0.35}, expect=1)
    assert "specificity is worse" in found["headline"]
    assert "Did you mean 'recall'" in base.set({"review.guard": ["recal"]}).refusal("compare")


def test_a_reason_passes_its_own_change_only_and_never_a_stale_run(base, monkeypatch):
    checked(base, {"data.drop": ["a"], "review.accept": "a @leaks"}, expect=0)
    text = base.tuneline("compare", "--check").out
    assert text.startswith("### Accepted: tuned roc_auc is worse")
    assert "`a @leaks`" in text
    assert "Columns removed: `a`." in text
    with monkeypatch.context() as patch:
        patch.setattr(runs, "stale_against", lambda *_: ["seed"])
        assert "stale" in base.tuneline("compare", "--check", expect=1).out.splitlines()[0]
    checked(base.commit(), {"data.drop": ["a", "b"]}, expect=1)


def test_a_new_split_passes_alone_and_fails_beside_another_change(base):
    assert checked(base, {"split.seed": 1}, expect=0)["cross_validated"] == {}
    assert "split by itself" in checked(base, {"data.drop": ["d"]}, expect=1)["headline"]
    shuffled = table().sample(frac=1, random_state=0)
    assert "split by itself" in checked(base, {"split.seed": 0}, shuffled, expect=1)["headline"]


def test_the_folds_catch_a_loss_that_the_test_rows_miss_unless_the_model_was_adopted(project):
    base = committed(project, table(), {"split.test_size": 0.04})
    found = checked(base, {"data.drop": ["d"]}, expect=1)
    assert found["headline"].startswith("trained roc_auc is worse")
    assert found["models"]["trained"]["roc_auc"]["verdict"] == "unclear"
    validated = found["cross_validated"]
    assert list(validated) == ["trained"]
    assert validated["trained"]["roc_auc"]["head"] == base.json("train")["cv"]["roc_auc"]

    base.set({"data.drop": [], "tune.space.linear.alpha": 37}).stages("prepare", "tune", "adopt")
    base.stages("train", "evaluate")
    checked(base.commit(), {"tune.space.linear.alpha": 5}, expect=0)
    assert checked(base.commit(), {"data.drop": ["d"]}, expect=0)["cross_validated"] == {}


def test_redefined_labels_are_not_comparable_and_a_few_mended_ones_are(base):
    frame = table()
    mended = frame.assign(y=frame.y.where(frame.index % 500 > 0, 1 - frame.y))
    assert checked(base, None, mended, expect=0)["comparable"]
    assert not checked(base, None, frame.assign(y=(frame.a + table(seed=1).a > 0.5) * 1), expect=1)[
        "comparable"
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda frame: frame.assign(y=np.log(frame.y)),
        lambda frame: frame.assign(y=frame.y / 1000).sort_values("b"),
        lambda frame: frame.assign(y=frame.y.clip(upper=frame.y.quantile(0.95))),
        lambda frame: frame.assign(w=frame.w.where(frame.y < 2000, 0.01)),
    ],
    ids=["logarithm", "units and order", "clipped", "weights"],
)
def test_other_targets_or_weights_under_the_same_name_are_not_comparable(project, edit):
    committed(project, amounts(), {"data.weight": "w"})
    assert not checked(project, None, edit(amounts()), expect=1)["comparable"]


@pytest.mark.parametrize(
    ("frame", "metric", "change"),
    [
        (amounts(), "pinball", {"objective.quantile": 0.1}),
        (amounts(), "mae", {"data.weight": "w"}),
        (table(400), "cost", {"objective.costs.false_negative": 0.1}),
    ],
)
def test_another_meaning_of_the_objective_cannot_pass(project, frame, metric, change):
    committed(project, frame, {"objective.metric": metric})
    assert checked(project, change, expect=1)["failures"] == ["the runs are not comparable"]


def test_an_own_metric_gets_a_verdict_without_its_code_which_must_not_change(project):
    (project / "estimators").mkdir()
    (project / "estimators/own.py").write_text(METRIC)
    committed(project, table(600), {"objective.metric": "estimators.own.miss"})
    checked(project, {"data.drop": ["a"]}, expect=1)
    project.commit()
    (project / "estimators/own.py").write_text(METRIC.replace(".mean()", ".mean() / 2"))
    assert not checked(project, expect=1)["comparable"]
    (project / "estimators/own.py").unlink()
    assert "miss is worse by" in project.tuneline("compare", "HEAD~1", "HEAD").out.split("\n")[0]


def test_a_new_period_gets_no_verdict_but_the_way_to_one(project):
    frame = amounts(600).assign(day=range(600))
    committed(project, frame[:500], {"split.time": "day"})
    assert checked(project, None, frame, expect=0)["headline"].startswith("The test periods differ")
    text = project.tuneline("compare").out
    assert "--on FILE" in text
    assert "optimistic" not in text


def test_a_segment_that_got_worse_is_named_and_small_ones_are_pooled(project):
    frame = amounts(1500).assign(site=np.resize([*"NESW"], 1500), kind=np.resize([1, 2, 3], 1500))
    frame.loc[::97, "site"] = "Mrs Smith's"
    frame["y"] = frame.a * 9 + np.where(frame.site == "S", frame.b, 0) + table(1500, 1).a
    committed(project, frame, {"data.segments": ["site"], "data.drop": ["site"]})
    spoilt = frame.assign(a=frame.a.where(frame.site != "E", frame.a + frame.c / 6))
    project.set({"review.accept": "only the segments matter here"})
    found = checked(project, {"data.kinds": {"kind": "category"}}, spoilt, expect=0)
    assert {one["segment"][0] for one in found["worse_segments"]} == {"E"}
    assert found["columns"]["changed_kind"] == {"kind": ["number", "category"]}
    assert not any(b"Smith" in one.read_bytes() for one in (project / "metrics").rglob("*.json"))

    records = [one for one in project.json("plots/segments") if one["model"] == "tuned"]
    tested = pd.read_csv(project / "predictions/test.csv")
    assert sum(one["rows"] for one in records) == len(tested)
    first = tested[frame.site[tested.key - 1].to_numpy() == records[0]["segment"]]
    assert records[0]["value"] == pytest.approx((first.tuned_loss**2).mean() ** 0.5, rel=1e-3)
    assert records[0]["low"] < records[0]["value"] < records[0]["high"]


def test_rank_orders_experiments_by_the_folds_and_sets_other_splits_apart(base):
    start = base.shell("git", "rev-parse", "HEAD").strip()
    changes = {"poor": {"data.drop": ["a"]}, "moved": {"split.seed": 3}, "fair": {"data.drop": "d"}}
    for name, change in changes.items():
        base.set(change).stages(*SCORED)
        base.commit().shell(
            "git", "update-ref", f"refs/exps/{start[:2]}/{start[2:]}/{name}", "HEAD"
        )
        base.shell("git", "reset", "--quiet", "--hard", start)
    found = json.loads(base.tuneline("rank", "--json").out)
    assert [one["name"] for one in found["experiments"]] == ["fair", "poor", "moved"]
    assert found["head"]["trained"] == base.json("train")["cv"]["roc_auc"]
    assert "split.seed=3 (not comparable: split.seed)" in base.tuneline("rank").out
