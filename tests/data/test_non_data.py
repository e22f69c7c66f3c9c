import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared

FRAME = made_up("regression", rows=80)
SUMS = FRAME.sum(numeric_only=True).round(2).to_dict()


def rows_used(tmp_path, *pieces):
    frames = [one if isinstance(one, pd.DataFrame) else pd.DataFrame([one]) for one in pieces]
    return len(prepared(tmp_path, pd.concat(frames)[FRAME.columns]).fold_ids)


@pytest.mark.parametrize("label", ["Total", "Total sales", "Gesamt", "All colours", ""])
def test_a_row_of_sums_is_no_data_whatever_its_label(tmp_path, label):
    totals = SUMS | {"colour": label}
    assert rows_used(tmp_path, FRAME, totals) == 80
    assert rows_used(tmp_path, totals, FRAME) == 80
    assert rows_used(tmp_path, FRAME, totals | {"age": FRAME.age.mean()}) == 80


@pytest.mark.parametrize("change", [{"colour": "Total"}, {"colour": "Total loss"}, {"income": 1e7}])
def test_a_last_row_that_is_merely_odd_is_data(tmp_path, change):
    assert rows_used(tmp_path, FRAME, FRAME.iloc[0].to_dict() | change) == 81


@pytest.mark.parametrize(
    "row",
    [
        ["years", "EUR", "", "kg"],
        ["-", "-", "", "-"],
        ["Age now", "Income", "Colour of car", "Outcome"],
    ],
)
def test_a_second_header_is_no_data(tmp_path, row):
    assert rows_used(tmp_path, dict(zip(FRAME.columns, row, strict=True)), FRAME) == 80


def test_a_first_row_with_one_word_among_its_numbers_is_data(tmp_path):
    assert rows_used(tmp_path, FRAME.iloc[0].to_dict() | {"age": "unknown"}, FRAME) == 81


def test_an_index_that_starts_again_is_no_feature(tmp_path):
    pages = pd.concat([made_up(rows=30, seed=seed) for seed in range(12)])
    for text in (pages.to_csv(), pages.reset_index().to_csv(index=False)):
        assert list(prepared(tmp_path, text).columns_left_out.values()) == ["a row number or id"]
    assert not prepared(tmp_path, pages.assign(index=np.resize([3, 0, 9], 360))).columns_left_out


def test_a_row_of_means_and_each_groups_sum_are_no_data(tmp_path):
    assert rows_used(tmp_path, FRAME, {**FRAME.mean(numeric_only=True), "colour": "Mean"}) == 80
    pieces = []
    for colour, group in FRAME.groupby("colour"):
        pieces += [group, {**group.sum(numeric_only=True), "colour": f"{colour} Total"}]
    assert rows_used(tmp_path, *pieces, SUMS | {"colour": "Grand Total"}) == 80
    assert rows_used(tmp_path, FRAME.replace("red", "Total loss")) == 80


def test_a_second_header_over_nothing_but_labels_is_no_class(tmp_path):
    frame = made_up()[["colour", "y"]].assign(size=np.resize(["S", "M", "L"], 300))
    text = frame.to_csv(index=False).replace("\n", "\nColour,Did they buy?,Size\n", 1)
    assert prepared(tmp_path, text).target.classes == ["no", "yes"]
