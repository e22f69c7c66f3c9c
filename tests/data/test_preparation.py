import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared

from tuneline import TunelineError
from tuneline.data.frame_preparation import prepare_frame
from tuneline.data.preparation import prepare_table
from tuneline.data.schema import Schema
from tuneline.data.splits import TEST
from tuneline.params import DataParams, SplitParams

DATA = DataParams(path="", target="y")


def from_frame(frame, **options):
    return prepare_frame(frame.drop(columns="y"), frame.y, DATA, SplitParams(), **options)


@pytest.mark.parametrize("reading", [{}, {"dtype": str, "keep_default_na": False}])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_frame_gives_the_rows_of_a_ready_made_training_file(tmp_path, task, reading):
    frame = made_up(task, 400).assign(
        when=np.resize(pd.date_range("2021-01-01", periods=97).strftime("%d/%m/%Y"), 400),
        flag=np.resize([True, False, False], 400),
    )
    frame.loc[::17, ["colour", "income"]] = np.nan
    frame[:300].to_csv(tmp_path / "train.csv", index=False)
    frame[300:].to_csv(tmp_path / "test.csv", index=False)
    data = DATA.model_copy(update={"path": str(tmp_path)})
    expected = prepare_table(data, SplitParams(random=True)).training
    found = from_frame(pd.read_csv(tmp_path / "train.csv", **reading)).training
    assert found.fingerprint == expected.fingerprint


def test_weights_follow_their_rows_and_are_no_feature(tmp_path):
    frame = made_up().assign(w=np.resize([0, 1, 2.5], 300))
    result, kept = prepared(tmp_path, frame, weight="w"), frame.w[frame.w > 0]
    assert result.rows_left_out == {"a weight of 0": 100}
    assert "w" not in result.training.schema.feature_slices()
    assert result.training.weights.tolist() == kept[result.fold_ids != TEST].tolist()
    assert result.remaining.weights.tolist() == kept[result.fold_ids == TEST].tolist()


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_an_unusable_weight_stops_with_its_row(tmp_path, bad):
    weights = np.where(np.arange(300) == 7, bad, 1)
    with pytest.raises(TunelineError, match="row 9, column 'w': the weight"):
        prepared(tmp_path, made_up().assign(w=weights), weight="w")
    with pytest.raises(TunelineError, match="row 7, column 'sample_weight': the weight"):
        from_frame(made_up(), weights=weights)


def test_weights_that_are_all_zero_stop():
    with pytest.raises(TunelineError, match="is zero"):
        from_frame(made_up(), weights=np.zeros(300))


def test_the_remaining_rows_append_their_new_categories(tmp_path):
    frame = made_up()
    row = int((prepared(tmp_path, frame).fold_ids == TEST).argmax())
    frame.loc[row, "colour"] = "mauve"
    result = prepared(tmp_path, frame)
    assert result.remaining.schema.columns[1].categories[4:] == ["mauve"]
    assert result.remaining.features[0, 1] == 4
    assert np.isnan(result.test_features[0, 1])
    np.testing.assert_array_equal(result.remaining.features[1:], result.test_features[1:])


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.5, 1.5), ("no", "yes"), ("0", "1")])
def test_labels_have_the_targets_own_type(tmp_path, labels):
    frame = made_up()
    frame["y"] = frame.y.map(dict(zip(["no", "yes"], labels, strict=True)))
    found = from_frame(frame).training.schema.labels().tolist()
    assert list(map(repr, found)) == list(map(repr, labels))
    found = prepared(tmp_path, frame).training.schema.labels().tolist()
    expected = sorted(pd.read_csv(tmp_path / "table.csv").y.unique().tolist())
    assert list(map(repr, found)) == list(map(repr, expected))


def test_labels_that_would_be_one_number_stay_text():
    assert Schema([], "y", ["1", "01"], None, False).labels().tolist() == ["1", "01"]
