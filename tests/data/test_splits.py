from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared
from hypothesis import given
from hypothesis import strategies as st

from tuneline import TunelineError
from tuneline.data.splits import TEST, UNUSED, hashed_split, time_split

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 10), st.sampled_from([0.1, 0.2, 0.5]))
def test_each_class_is_shared_out_evenly(seed, folds, test_size):
    classes = np.random.default_rng(seed).choice(3, 400, p=[0.8, 0.15, 0.05])
    fold_ids = hashed_split(np.arange(400, dtype=np.uint64), classes, test_size, folds, seed)
    for own in (fold_ids[classes == label] for label in range(3)):
        assert abs((own == TEST).sum() - test_size * len(own)) <= 0.5
        assert np.ptp(np.bincount(own[own >= 0], minlength=folds)) <= 1


@given(seeds)
def test_a_group_has_one_place(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(40, size=300).astype(np.uint64)
    fold_ids = hashed_split(groups, random.integers(2, size=300), 0.2, 5, seed)
    assert pd.Series(fold_ids).groupby(groups).nunique().max() == 1
    assert set(fold_ids) == {TEST, 0, 1, 2, 3, 4}


@given(seeds)
def test_each_period_follows_all_that_it_trains_on(seed):
    times = np.random.default_rng(seed).integers(60, size=300)
    fold_ids = time_split(np.arange(300), times, 0.2, 4)
    periods = [times[fold_ids == place] for place in (-1, 0, 1, 2, 3, TEST)]
    assert all(one.max() < later.min() for one, later in pairwise(periods))
    assert UNUSED not in fold_ids


def test_a_new_column_moves_no_row_and_new_rows_move_few(tmp_path):
    frame = made_up(rows=2200)
    before = prepared(tmp_path, frame[:2000]).fold_ids
    assert (prepared(tmp_path, frame[:2000].assign(new=frame.age % 3)).fold_ids == before).all()
    after = prepared(tmp_path, frame).fold_ids[:2000]
    assert ((after == TEST) == (before == TEST)).mean() > 0.98


def test_with_an_id_sorting_moves_no_row(tmp_path):
    frame = made_up().assign(name=[f"r{row}" for row in range(300)])
    results = [prepared(tmp_path, one, id="name") for one in (frame, frame.sort_values("age"))]
    first, second = (dict(zip(one.names, one.fold_ids, strict=True)) for one in results)
    assert first == second


@pytest.mark.parametrize("numbered", [False, True])
def test_pasted_rows_stay_beside_their_originals(tmp_path, numbered):
    twice = pd.concat([made_up()] * 2)
    fold_ids = prepared(tmp_path, twice.assign(row=range(600)) if numbered else twice).fold_ids
    assert (fold_ids[:300] == fold_ids[300:]).all()


def test_natural_repeats_still_split_evenly(tmp_path):
    frame = made_up(rows=1000)[["colour", "y"]]
    tested = frame[prepared(tmp_path, frame).fold_ids == TEST]
    assert len(tested) == 200
    assert tested.colour.nunique() == 4


@pytest.mark.parametrize(
    "changed",
    [
        {"comment": [f"call back about order {row}" for row in range(600)]},
        {"exported": np.repeat(["2024-01-15", "2024-02-15"], 300)},
        {"batch": np.repeat([1, 2], 300)},
        {
            "exported": np.repeat(["2024-01-15", "2024-02-15"], 300),
            "by": np.resize([*"abcdefg"], 600),
        },
    ],
    ids="-".join,
)
def test_pasted_rows_stay_together_though_a_column_differs(tmp_path, changed):
    fold_ids = prepared(tmp_path, pd.concat([made_up()] * 2).assign(**changed)).fold_ids
    assert (fold_ids[:300] == fold_ids[300:]).all()


def test_a_gap_precedes_the_test_rows_and_each_fold(tmp_path):
    days = np.arange(300)
    frame = made_up().assign(when=pd.date_range("2021-01-01", periods=300))
    result = prepared(tmp_path, frame, {"time": "when", "gap": 7})
    assert days[result.fold_ids == UNUSED].tolist() == list(range(233, 240))
    assert result.rows_left_out == {"split.gap": 7}
    assert len(result.remaining.target) == 67
    rows = result.training
    for fold in range(5):
        start = days[:233][rows.fold_ids == fold].min()
        assert days[:233][rows.trained_in(fold)].tolist() == list(range(start - 7))


@pytest.mark.parametrize(
    ("split", "cause"),
    [({"gap": 7}, "needs split.time"), ({"gap": 50, "time": "age"}, "nothing to")],
)
def test_a_gap_that_cannot_hold_stops(tmp_path, split, cause):
    with pytest.raises(TunelineError, match=cause):
        prepared(tmp_path, made_up(), split)
