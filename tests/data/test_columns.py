import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared

from tuneline import TunelineError

DAYS = pd.date_range("2021-01-01", periods=300)


def column_of(result, name):
    return next(column for column in result.training.schema.columns if column.name == name)


def test_dates_become_calendar_features(tmp_path):
    result = prepared(tmp_path, made_up()[["y"]].assign(when=DAYS.strftime("%d/%m/%Y")))
    tested = DAYS[result.fold_ids == -2]
    expected = np.column_stack([tested.month, tested.day, tested.day_of_week])
    np.testing.assert_array_equal(result.test_features[:, 1:4], expected)


def test_an_undecidable_date_order_stops_a_time_split(tmp_path):
    dates = [f"{1 + row % 12}/{1 + row // 25}/2021" for row in range(300)]
    with pytest.raises(TunelineError, match="day/month and month/day"):
        prepared(tmp_path, made_up().assign(when=dates), {"time": "when"})


def test_none_and_na_among_words_are_a_category_and_a_label(tmp_path):
    frame = made_up("many").replace({"red": "None", "blue": "NA", "low": "None", "mid": "NA"})
    result = prepared(tmp_path, frame)
    assert {"None", "NA"} < set(column_of(result, "colour").categories)
    assert set(result.target.classes) == {"None", "NA", "high"}
    assert len(result.fold_ids) == 300


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("no", "yes", "yes"),
        ("yes", "no", "yes"),
        ("True", "False", "True"),
        ("1", "-1", "1"),
        ("good", "bad", "bad"),
    ],
)
def test_the_positive_class_is_the_yes_or_else_the_rarer(tmp_path, common, rare, positive):
    frame = made_up().replace({"no": common, "yes": rare})
    assert prepared(tmp_path, frame).target.classes[1] == positive
    assert prepared(tmp_path, frame, positive=common).target.classes[1] == common


@pytest.mark.parametrize(("values", "classes"), [(4, 4), (40, 0)])
def test_an_integer_target_is_classes_only_when_it_has_few_values(tmp_path, values, classes):
    frame = made_up().assign(y=np.random.default_rng(5).integers(values, size=300))
    assert len(prepared(tmp_path, frame).target.classes) == classes


def test_empty_and_infinite_targets_are_left_out_and_counted(tmp_path):
    frame = made_up("regression")
    frame.loc[:2, "y"] = [np.nan, np.inf, -np.inf]
    assert prepared(tmp_path, frame).rows_left_out == {"empty or infinite target": 3}


def test_ids_and_idle_columns_are_left_out(tmp_path):
    frame = made_up().sort_values("y")
    frame = frame.assign(
        n=range(300),
        customer=[f"C{row:04}" for row in range(300)],
        note=[f"called about order {row}" for row in range(300)],
        nothing="",
        always=7,
    )
    assert prepared(tmp_path, frame).columns_left_out == {
        "n": "a row number or id",
        "customer": "an id",
        "nothing": "empty",
        "always": "constant",
    }


def test_counts_with_an_open_top_are_categories(tmp_path):
    result = prepared(tmp_path, made_up().assign(children=np.resize([0, 1, 2] * 6 + ["3+"], 300)))
    assert set(column_of(result, "children").categories) == {"0", "1", "2", "3+"}


def test_large_numbers_keep_their_differences_in_float32(tmp_path):
    frame = made_up()[["y"]].assign(stamp=1.7e12 + made_up().age, huge=1e300 * made_up().age)
    features = prepared(tmp_path, frame, keep=["stamp"]).training.features
    assert np.isfinite(features).all()
    assert np.corrcoef(features.T.astype(float))[0, 1] == pytest.approx(1)
