import runpy

import pytest
from helpers import ROOT


@pytest.mark.filterwarnings("ignore")
def test_damage_gives_a_result_or_our_own_error(tmp_path):
    fuzz = runpy.run_path(ROOT / "benchmarks/fuzz.py")
    schema = fuzz["clean_schema"](tmp_path)
    outcomes = [fuzz["run_case"](seed, tmp_path, schema) for seed in (*range(24), 94)]
    assert all(sum(one[outcome] for one in outcomes) > 10 for outcome in ("read", "refused"))
