"""What each release stored must open in every later one. Never regenerate these fixtures."""

import json

import pandas as pd
import pytest
from helpers import ROOT, Project

import tuneline

RELEASES = sorted((ROOT / "tests/fixtures").iterdir())
assert RELEASES


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return Project(request.param).copy(tmp_path)


def test_its_models_predict_as_they_did(stored):
    rows, expected = pd.read_csv(stored / "table.csv"), pd.read_csv(stored / "expected.csv")
    assert len(expected.columns) >= 4
    for family in expected:
        model = tuneline.load(stored / f"saved/{family}.skops")
        assert model.predict_proba(rows)[:, 1] == pytest.approx(expected[family].to_numpy())


def test_its_params_run_and_its_metrics_compare_and_draw(stored):
    stored.shell("git", "init", "--quiet")
    old = stored.commit().json("test")
    stored.stages("adopt", "prepare", "train", "tune", "evaluate")
    found = json.loads(stored.tuneline("compare", "--json").out)["models"]["tuned"]
    assert {name: one["base"] for name, one in found.items()}.items() <= old["tuned"].items()
    assert len(found) == 12
    assert "The data is the same. The 30 test rows are the same" in stored.tuneline("compare").out
    stored.tuneline("report", "HEAD", "workspace", "--output", "report.html")
