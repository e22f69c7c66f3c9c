import re
import sys
import zipfile

import pytest
from helpers import ROOT, Project, made_up

import tuneline
from tuneline.model import archive


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    X, path = made_up(), tmp_path_factory.mktemp("saved") / "model.skops"
    y = X.pop("y")
    tuneline.Classifier(models=["boosting"], trials=1, folds=2).fit(X, y).save(path)
    with zipfile.ZipFile(path) as saved:
        return {name: saved.read(name) for name in saved.namelist()}


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (rb"\nleft_child=\d ", b"\nleft_child=0 "),
        (rb"\nright_child=\d ", b"\nright_child=- "),
        (rb"\nsplit_feature=\d", b"\nsplit_feature=9"),
        (rb"\nleaf_value=", b"\nleaf_walue="),
        (rb'\\"classes\\": \[\\"no\\"', rb'\\"classes\\": [7'),
        (rb'\\"missing\\": \[\]', rb'\\"missing\\": 7'),
    ],
)
def test_damage_behind_a_good_checksum_is_refused(members, tmp_path, whole, damaged):
    with zipfile.ZipFile(tmp_path / "model.skops", "w") as saved:
        for name, content in members.items():
            saved.writestr(name, re.sub(whole, damaged, content, count=1))
    with pytest.raises(tuneline.TunelineError, match="is damaged"):
        tuneline.load(tmp_path / "model.skops")


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_DESCRIBED_BYTES"])
def test_a_file_that_unpacks_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 10_000)
    with zipfile.ZipFile(tmp_path / "model.skops", "w", zipfile.ZIP_DEFLATED) as saved:
        saved.writestr(archive.CONTENTS, b" " * 10_001)
    with pytest.raises(tuneline.TunelineError, match="needs more memory"):
        tuneline.load(tmp_path / "model.skops")


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux limits")
def test_random_damage_gives_predictions_or_a_refusal():
    said = Project(ROOT).shell("python", "-m", "benchmarks.fuzz_models", "linear", "--cases=24")
    assert " refused" in said
    assert " predicted" in said
