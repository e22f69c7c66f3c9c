import dataclasses
import os

import numpy as np
import pytest

from tuneline.execution import cache as module
from tuneline.execution.cache import FitCache
from tuneline.execution.jobs import FitResult, Job
from tuneline.execution.stopping import Curve
from tuneline.families import FAMILIES
from tuneline.metrics.losses import Quantile, Squared

FIT = Job(FAMILIES["linear"], {"alpha": 1.0}, Squared(), seed=0, fold=0)
RESULT = FitResult(Curve(np.array([1]), np.array([0.5]), np.arange(1000.0)))


def test_everything_that_decides_a_fit_is_in_its_key(monkeypatch):
    changes = {"family": FAMILIES["mlp"], "values": {"alpha": 2.0}, "seed": 1, "fold": 1}
    changes |= {"rows": 10, "earliest": 2, "loss": Quantile(0.5)}
    keys = [FitCache(None, table).key(FIT) for table in ("rows", "other rows")]
    keys += [
        FitCache(None, "rows").key(dataclasses.replace(FIT, **{k: v})) for k, v in changes.items()
    ]
    monkeypatch.setattr(module, "version", lambda name: "0")
    deciding = [one for one in dataclasses.fields(Job) if one.compare]
    assert len({*keys, FitCache(None, "rows").key(FIT)}) == len(deciding) + 3


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_is_a_miss_or_still_right(tmp_path, seed):
    cache, random = FitCache(tmp_path, ""), np.random.default_rng(seed)
    cache.put("key", FitResult(Curve(*[np.arange(5.0)] * 3)))
    assert cache.get("key")
    content = bytearray((tmp_path / "key.zip").read_bytes())
    place = random.integers(len(content))
    content[place] ^= 1 << random.integers(8)
    (tmp_path / "key.zip").write_bytes(content[:place] if seed % 4 == 0 else content)
    found = cache.get("key")
    assert found is None or found.curve.losses.tolist() == [0, 1, 2, 3, 4]


def test_a_file_under_another_name_is_a_miss(tmp_path):
    FitCache(tmp_path, "").put("other", RESULT)
    (tmp_path / "other.zip").rename(tmp_path / "key.zip")
    assert FitCache(tmp_path, "").get("key") is None


def test_the_least_recently_used_fits_go_first(tmp_path):
    for age, key in enumerate("abcdef"):
        FitCache(tmp_path, "").put(key, RESULT)
        os.utime(tmp_path / f"{key}.zip", (age, age))
    assert FitCache(tmp_path, "").get("a")
    FitCache(tmp_path, "", most_bytes=20_000).prune()
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "f"]


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    cache = FitCache(tmp_path / "file", "")
    cache.put("key", RESULT)
    cache.prune()
    assert cache.get("key") is None
