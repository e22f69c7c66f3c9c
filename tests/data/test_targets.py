import numpy as np
import pandas as pd
import pytest
from helpers import made_up, prepared

from tuneline import TunelineError
from tuneline.data.preparation import prepare_table
from tuneline.params import DataParams, SplitParams

RANDOM = np.random.default_rng(0)


def with_labels(*labels):
    return made_up().assign(y=np.resize(labels, 300))


@pytest.mark.parametrize(
    ("labels", "classes", "unlabelled"),
    [
        *[
            (["Yes", "No", word], {"Yes", "No"}, 100)
            for word in ("NA", "N/A", "nan", "NULL", "None")
        ],
        (["Yes", "Yes", "Y", "No", "No", "n"], {"Yes", "No"}, 0),
        (["Mild", "Severe", "None"], {"Mild", "Severe", "None"}, 0),
        (["cat", "dog", "NA"], {"cat", "dog"}, 100),
        (["EU", "AS", "NA"], {"EU", "AS", "NA"}, 0),
        (["+", "-"], {"+", "-"}, 0),
        (["++", "+", "-"], {"++", "+", "-"}, 0),
        (["stay", "go", "-"], {"stay", "go"}, 100),
        (["Oui", "Oui", "O", "Non", "Non", "N"], {"Oui", "Non"}, 0),
        (["A", "AA", "B", "BB"], {"A", "AA", "B", "BB"}, 0),
    ],
)
def test_words_for_a_missing_label_are_no_class(tmp_path, labels, classes, unlabelled):
    result = prepared(tmp_path, with_labels(*labels))
    assert set(result.target.classes) == classes
    assert result.rows_left_out["empty or infinite target"] == unlabelled


@pytest.mark.parametrize(
    "spell",
    [
        "Rs. {:,}".format,
        lambda price: f"{price / 1e7} Cr" if price >= 1e7 else f"{price / 1e5} Lakh",
    ],
)
def test_prices_are_a_regression_of_their_amounts(tmp_path, spell):
    prices = RANDOM.integers(5, 300, 300) * 100_000
    result = prepared(tmp_path, made_up().assign(y=list(map(spell, prices))))
    assert result.target.values.tolist() == prices.tolist()


@pytest.mark.parametrize("spell", [lambda row: f"{'$€'[row % 2]}{row}", "{0}-{0}0 sq".format])
def test_amounts_that_are_not_read_never_become_hundreds_of_classes(tmp_path, spell):
    with pytest.raises(TunelineError, match=r"data\.task: classification"):
        prepared(tmp_path, made_up().assign(y=list(map(spell, range(300)))))


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (RANDOM.poisson(1.5, 300), 0),
        (np.minimum(RANDOM.geometric(0.4, 300) - 1, 9), 0),
        (RANDOM.integers(10, size=300), 10),
        (np.repeat(range(10), [80, 60, 40, 30, 22, 16, 12, 8, 5, 27]), 0),
        (np.resize([-1, 0, 1], 300), 3),
        (1 + RANDOM.binomial(4, 0.6, 300), 5),
    ],
)
def test_counts_are_a_regression_and_digits_and_ratings_are_classes(tmp_path, values, classes):
    assert len(prepared(tmp_path, made_up().assign(y=values)).target.classes) == classes


@pytest.mark.parametrize("code", [-200, -1, 9999, -999.25])
def test_a_code_for_a_missing_target_stops_until_the_user_says_which(tmp_path, code):
    frame = made_up("regression")
    frame.loc[::5, "y"] = code
    with pytest.raises(TunelineError, match=rf"is {code} in 60 rows.*missing: \[{code}\]"):
        prepared(tmp_path, frame)
    assert len(prepared(tmp_path, frame, formats={"y": {"missing": [str(code)]}}).fold_ids) == 240
    assert len(prepared(tmp_path, frame, keep=["y"]).fold_ids) == 300


@pytest.mark.parametrize(
    ("values", "codes"), [([0, 1, -999], "-999"), ([*range(20), -9, -8], "-9, -8")]
)
def test_codes_beside_classes_and_several_codes_stop(tmp_path, values, codes):
    with pytest.raises(TunelineError, match=rf"missing: \[{codes}\]"):
        prepared(tmp_path, with_labels(*values))


def test_a_spike_at_zero_is_no_code(tmp_path):
    frame = made_up("regression")
    frame.loc[::2, "y"] = 0
    assert len(prepared(tmp_path, frame).fold_ids) == 300


def ready_made(folder, train: pd.DataFrame, test):
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return prepare_table(DataParams(path=str(folder), target="y"), SplitParams())


def test_a_full_stop_after_a_test_label_makes_no_new_class(tmp_path):
    frame = with_labels("<=20K", ">20K")
    result = ready_made(tmp_path, frame[:200], frame[200:].assign(y=frame.y + "."))
    assert result.target.classes == ["<=20K", ">20K"]


@pytest.mark.parametrize(
    "hide", [lambda rows: rows.drop(columns="y"), lambda rows: rows.assign(y="?")]
)
def test_a_competitions_test_rows_come_from_its_training_file(tmp_path, hide):
    result = ready_made(tmp_path, made_up()[:200], hide(made_up()[200:]))
    assert result.unlabelled_file == tmp_path / "test.csv"
    assert (len(result.training.target), len(result.test_features)) == (160, 40)


@pytest.mark.parametrize(("labels", "code"), [(["yes", "no"], "0"), (["None", "Mild", "Bad"], "?")])
def test_a_declared_code_takes_no_label_that_only_means_the_same(tmp_path, labels, code):
    frame = made_up().assign(y=np.resize([*labels, code], 300))
    found = prepared(tmp_path, frame, formats={"y": {"missing": [code]}})
    assert sorted(found.target.classes) == sorted(labels)
