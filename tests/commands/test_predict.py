import shutil
import zipfile
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import skops.io
from helpers import Project, made_up

import tuneline
from tuneline.families import FAMILIES
from tuneline.io import delimited

FRAME = made_up().assign(
    name=[f"{row:04}" for row in range(300)],
    code=np.resize(["01", "02", "A3"], 300),
    when=pd.date_range("2021-01-01", periods=300).strftime("%d/%m/%Y"),
)


def predicted(project, frame, *options, **saving):
    frame.to_csv(project / "new.csv", index=False, **saving)
    project.tuneline("predict", "new.csv", "--output", "out.csv", *options)
    as_text = dict.fromkeys(["name", "prediction"], str)
    return pd.read_csv(project / "out.csv", dtype=as_text, engine="python")


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("trained")).using(FRAME, {"data.id": "name"})
    made.stages("prepare", "tune", "refit")
    return made


@pytest.fixture
def shipped(_trained, project):
    """Nothing but the model's file."""
    shutil.copytree(_trained / "models", project / "models")
    return project


@pytest.mark.parametrize("family", FAMILIES)
def test_both_interfaces_give_what_evaluate_scored(project, family):
    changes = {"data.id": "name", "train.model": family, "objective.threshold": "recall:0.9"}
    project.using(FRAME, changes | {"evaluate.refits": 0}).stages()
    scored = pd.read_csv(project / "predictions/test.csv", dtype={"key": str}, engine="python")
    rows = FRAME.set_index("name").loc[scored.key].reset_index()
    found = predicted(project, rows, "--model", "trained")
    model = tuneline.load(project / "models/trained.skops")
    assert list(found) == ["name", "prediction", "p_no", "p_yes"]
    assert found.name.tolist() == scored.key.tolist()
    assert (
        found.prediction.tolist() == scored.trained_prediction.tolist() == list(model.predict(rows))
    )
    assert (
        found.p_yes.tolist()
        == scored.trained_p_yes.tolist()
        == list(model.predict_proba(rows)[:, 1])
    )


CHANGES = {
    "reordered": lambda frame: frame[frame.columns[::-1]],
    "extra column": lambda frame: frame.assign(extra="x").drop(columns="y"),
    "one row": lambda frame: frame[4:5],
    "codes that look like numbers": lambda frame: frame[frame.code != "A3"],
    "other spellings": lambda frame: frame.assign(
        colour=frame.colour.str.upper(), income=frame.income.map("${:,}".format)
    ),
    "other dates": lambda frame: frame.assign(when=pd.to_datetime(frame.when, dayfirst=True)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_row_gets_the_same_prediction(shipped, change):
    changed = CHANGES[change](FRAME)
    expected = predicted(shipped, FRAME).p_yes[changed.index].to_numpy()
    assert predicted(shipped, changed, sep=";", decimal=",").p_yes.tolist() == pytest.approx(
        expected
    )
    predicted(shipped, changed)
    as_pandas_reads_it = pd.read_csv(shipped / "new.csv")
    found = tuneline.load(shipped / "models/final.skops").predict_proba(as_pandas_reads_it)
    assert found[:, 1] == pytest.approx(expected)


def test_unseen_categories_and_new_gaps_touch_only_their_rows(shipped):
    changed = FRAME.copy()
    changed.loc[0, "colour"], changed.loc[1, "income"] = "mauve", np.nan
    found = predicted(shipped, changed).p_yes
    assert found.between(0, 1).all()
    assert found[2:].equals(predicted(shipped, FRAME).p_yes[2:])


def test_a_column_of_unknown_spellings_is_named(shipped):
    with pytest.warns(UserWarning, match="column 'colour': 'R' is new"):
        tuneline.load(shipped / "models/final.skops").predict(FRAME.assign(colour="R"))


def test_one_row_is_read_with_the_training_files_decimal_mark(project):
    frame = made_up("regression")
    frame = frame.assign(y=frame.y + frame.income / 100)
    project.using(frame)
    frame.to_csv(project / "table.csv", index=False, sep=";", decimal=",")
    project.stages("prepare", "tune", "refit")
    plain, grouped = (
        predicted(project, frame[:1].assign(income=one, y=""), sep=";") for one in (9200, "9.200")
    )
    assert plain.equals(grouped)


@pytest.mark.parametrize("trained_on", ["table.csv", "table.xlsx"])
def test_a_workbooks_percentages_equal_those_of_its_csv_export(project, trained_on):
    frame = made_up()
    project.using(frame.assign(age=frame.age.map("{}%".format)), {"data.path": trained_on})
    frame.assign(age=frame.age / 100).to_excel(project / "table.xlsx", index=False)
    project.stages("prepare", "tune", "refit")
    found = []
    for name in ("table.csv", "table.xlsx"):
        project.tuneline("predict", name, "--output", "out.csv")
        found.append(pd.read_csv(project / "out.csv").p_yes.tolist())
    assert found[0] == pytest.approx(found[1])


def test_a_file_of_many_chunks_keeps_its_order(shipped, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    found = predicted(shipped, pd.concat([FRAME] * 40)).p_yes
    assert found.tolist() == pytest.approx(predicted(shipped, FRAME).p_yes.tolist() * 40)


@pytest.mark.parametrize("labels", [("true", "false"), ("1", "-1"), ("01", "02"), ('a,"b"', "<c>")])
def test_labels_come_back_as_written(project, labels):
    project.using(made_up().replace(dict(zip(["yes", "no"], labels, strict=True))))
    project.stages("prepare", "tune", "refit")
    found = predicted(project, made_up())
    assert set(found.prediction) == set(labels)
    assert set(found) == {"prediction", *(f"p_{label}" for label in labels)}


def test_bad_input_is_named_and_loses_nothing(shipped):
    before = predicted(shipped, FRAME)
    assert "overwrite the input" in shipped.refusal("predict", "new.csv", "--output", "./new.csv")
    for frame, cause in (
        (FRAME.drop(columns="age"), "no column 'age'"),
        (FRAME.assign(age="old"), "row 2, column 'age': 'old' is not a number"),
    ):
        frame.to_csv(shipped / "new.csv", index=False)
        assert cause in shipped.refusal("predict", "new.csv", "--output", "out.csv")
    assert len(pd.read_csv(shipped / "out.csv")) == len(before)
    assert not list(shipped.folder.glob("*.part"))


def test_a_damaged_model_is_refused_or_unharmed(shipped):
    path, random = shipped / "models/final.skops", np.random.default_rng(0)
    whole, expected, refusals = path.read_bytes(), tuneline.load(path).predict_proba(FRAME[:3]), 0
    for place in random.integers(len(whole), size=60):
        path.write_bytes(whole[:place] + (b"" if place % 3 == 0 else b"\xa5" + whole[place + 1 :]))
        try:
            assert (tuneline.load(path).predict_proba(FRAME[:3]) == expected).all()
        except tuneline.TunelineError:
            refusals += 1
    assert refusals > 30


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"state": Fraction(1)}, "fractions.Fraction"),
        ({"format": 99}, "upgrade tuneline"),
        ([1], "damaged"),
    ],
)
def test_a_foreign_or_newer_model_is_refused(shipped, content, cause):
    skops.io.dump(content, shipped / "models/final.skops")
    assert cause in shipped.refusal("predict", "new.csv", "--output", "out.csv")


def test_without_a_final_model_the_tuned_one_is_offered_and_not_taken(shipped):
    shutil.move(shipped / "models/final.skops", shipped / "models/tuned.skops")
    assert "--model tuned" in shipped.refusal("predict", "new.csv", "--output", "out.csv")


def test_a_learner_from_a_newer_version_asks_for_an_upgrade(shipped):
    path = shipped / "models/final.skops"
    with zipfile.ZipFile(path) as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    with zipfile.ZipFile(path, "w") as saved:
        for name, content in members.items():
            saved.writestr(name, content.replace(b'"LinearModel"', b'"Transformer"'))
    said = shipped.refusal("predict", "new.csv", "--output", "out.csv")
    assert "holds Transformer, which this tuneline does not know. Upgrade" in said


ODD_CELLS = {
    "age": ["45%", "1,2", "", "1.250", "2k"],
    "income": ["$1,672", "1.234,5", "N/A", "9.200"],
    "when": ["01/07/2024", "15/07/2024", "07/15/2024", "2024-07-01"],
    "colour": ["mauve", "RED", ""],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_rows_result_depends_on_its_own_used_cells_alone(shipped, monkeypatch, seed):
    random, rows = np.random.default_rng(seed), FRAME[:40].astype(str)
    for name, cells in ODD_CELLS.items():
        rows.loc[random.choice(40, 8), name] = random.choice(cells, 8)
    model = tuneline.load(shipped / "models/final.skops")
    alone = np.array([model.predict_proba(row)[0, 1] for row in rows.to_dict("records")])
    framed = [model.predict_proba(rows.iloc[[place]])[0, 1] for place in range(len(rows))]
    assert framed == alone.tolist()
    order = random.integers(40, size=random.integers(1, 8000))
    mixed = rows.iloc[order].assign(unused=random.choice(["1,2", "3"], len(order)))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    assert predicted(shipped, mixed, sep=",;\t"[seed]).p_yes.tolist() == pytest.approx(alone[order])
    assert model.predict_proba(mixed)[:, 1] == pytest.approx(alone[order])


def test_rows_that_are_empty_or_no_data_keep_their_places(shipped, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    rows = pd.concat([FRAME] * 25, ignore_index=True)
    expected = predicted(shipped, rows).p_yes.tolist()
    units = pd.DataFrame([{"age": "years", "income": "EUR"}])
    totals = pd.DataFrame([{"age": rows.age.sum(), "income": rows.income.sum()}])
    found = predicted(shipped, pd.concat([units, rows[:9], pd.DataFrame([{}]), rows[9:], totals]))
    assert found.index[found.prediction.isna()].tolist() == [0, len(rows) + 2]
    assert found.p_yes.drop([0, 10, len(rows) + 2]).tolist() == pytest.approx(expected)
    said = shipped.tuneline("predict", "new.csv", "--output", "out.csv").err
    assert f"row 2, {len(rows) + 4}: no prediction" in said
    assert "1 row with no value in any column that the model uses. The first is row 12" in said


@pytest.mark.parametrize(
    ("lost", "cause"), [("", "is empty in 100%"), (FRAME.age * 1000, "another scale")]
)
def test_a_large_file_that_lost_a_column_that_matters_stops(shipped, lost, cause):
    command = "predict", "new.csv", "--output", "out.csv"
    FRAME.assign(age=lost).to_csv(shipped / "new.csv", index=False)
    assert cause in shipped.refusal(*command)
    assert not (shipped / "out.csv").exists()
    assert cause in shipped.tuneline(*command, "--accept", "age").err
    FRAME.assign(age=lost)[:20].to_csv(shipped / "new.csv", index=False)
    assert cause in shipped.tuneline(*command).err


def test_a_lost_column_that_tells_nothing_is_only_named(shipped):
    FRAME.assign(code="Z").to_csv(shipped / "new.csv", index=False)
    said = shipped.tuneline("predict", "new.csv", "--output", "out.csv").err
    assert "column 'code': 'Z' is new, like 100% of the column. Training had" in said


def test_dates_in_the_other_order_are_named(shipped):
    american = pd.to_datetime(FRAME.when, dayfirst=True).dt.strftime("%m/%d/%Y")
    with pytest.warns(UserWarning, match="'01/13/2021' has day and month the other way round"):
        tuneline.load(shipped / "models/final.skops").predict(FRAME.assign(when=american))


def test_only_an_earlier_file_of_predictions_is_replaced(shipped):
    predicted(shipped, FRAME).assign(y=FRAME.y).to_csv(shipped / "checked.csv", index=False)
    FRAME.to_csv(shipped / "table.csv", index=False)
    (shipped / "params.yaml").write_text("data: {}\n")
    for name in ("table.csv", "params.yaml", "models/final.skops", "checked.csv"):
        before = (shipped / name).read_bytes()
        assert "not a file of predictions" in shipped.refusal(
            "predict", "new.csv", "--output", name
        )
        assert (shipped / name).read_bytes() == before
    assert len(predicted(shipped, FRAME[:3])) == 3


def test_reasons_are_the_largest_effects_and_columns_are_carried_as_written(shipped):
    rows = FRAME.assign(note='a, "b"', ticket="007")[:20]
    options = ["--carry", "ticket", "--carry", "note", "--carry", "name", "--explain", 2]
    found = predicted(shipped, rows, *options)
    assert " ".join(found) == (
        "name ticket note prediction p_no p_yes reason_1 effect_1 reason_2 effect_2"
    )
    assert (shipped / "out.csv").read_text().splitlines()[1].startswith('"0000","007","a, ""b""",')
    effects = tuneline.load(shipped / "models/final.skops").explain(rows).drop(columns="base")
    for row, own in effects.iterrows():
        largest = own[own.abs().nlargest(2).index]
        assert [found.reason_1[row], found.reason_2[row]] == list(largest.index)
        assert [found.effect_1[row], found.effect_2[row]] == pytest.approx(list(largest))
    assert "age" in predicted(shipped, rows, "--carry", "age")


def test_an_option_that_cannot_be_met_is_named(shipped):
    FRAME.assign(p_yes=1).to_csv(shipped / "new.csv", index=False)
    for options, cause in (
        (["--carry", "agee"], "--carry: new.csv has no column 'agee'. Did you mean 'age'?"),
        (["--carry", "p_yes"], "writes a column 'p_yes' of its own"),
        (["--interval", 0.9], "Intervals are for a numeric target"),
    ):
        assert cause in shipped.refusal("predict", "new.csv", "--output", "out.csv", *options)
    assert not (shipped / "out.csv").exists()


def test_a_table_with_predictions_pasted_beside_it_is_not_replaced(shipped):
    FRAME.to_csv(shipped / "new.csv", index=False)
    for kept in (FRAME.drop(columns="y"), FRAME[["y"]], FRAME[["name"]].assign(remark="mine")):
        kept.assign(prediction="no").to_csv(shipped / "mine.csv", index=False)
        assert "would overwrite" in shipped.refusal("predict", "new.csv", "--output", "mine.csv")


@pytest.mark.parametrize("label", ["Average", "Total"])
def test_a_known_category_is_never_taken_for_totals(project, label):
    frame = made_up().replace({"colour": {"red": label}})
    project.using(frame).stages("prepare", "train")
    rows = {"colour": ["blue", label, "blue"], "age": [20, 70, 30], "income": [900, 9000, 800]}
    found = predicted(project, pd.DataFrame(rows), "--model", "trained")
    assert found.prediction.notna().all()
