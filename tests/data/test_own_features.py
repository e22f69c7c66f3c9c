import numpy as np
import pandas as pd
import pytest
from helpers import made_up

import tuneline
from tuneline.data.features import reader_for
from tuneline.data.frame_preparation import prepare_frame
from tuneline.errors import TunelineError
from tuneline.params import DataParams, SplitParams

ADD = """
def add(frame):
    return frame.assign(product=frame.a * frame.b, desk=frame.ticket.str[:1])
"""


def crossed(rows=400):
    """Only the product of two columns, and the first letter of an id, tell the target."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    desks = random.choice(["K", "L"], rows)
    frame["ticket"] = [f"{desk}-{row:05}x" for row, desk in enumerate(desks)]
    frame["unused"] = random.normal(size=rows)
    return frame.assign(y=frame.a * frame.b + (desks == "K") + random.normal(0, 0.5, rows))


def add(frame):
    return frame.assign(product=frame.a * frame.b, desk=frame.ticket.str[:1])


def rows_with(function, frame=None, **data):
    frame = made_up() if frame is None else frame
    params = DataParams(path="", target="y", features=function and "python.add", **data)
    features = frame.drop(columns="y")
    split = SplitParams(random=True)
    return prepare_frame(features, frame.y, params, split, function=function).training


def messy():
    frame = made_up()
    frame["price"] = [f"${one:,.2f}" for one in frame.pop("income")]
    frame["day"] = pd.date_range("2024-01-13", periods=300).strftime("%d/%m/%Y")
    frame["member"] = np.where(frame.age % 2, "TRUE", "false")
    frame["zip"] = np.where(frame.age % 3, "02116", "10001")
    frame.loc[0, "colour"], frame.loc[1, "colour"], frame.loc[2, "price"] = " RED", "NA", "?"
    return frame.assign(share=1.0 + frame.age % 2)


def test_the_function_gets_typed_columns_and_neither_target_nor_weight():
    seen = []
    rows_with(lambda frame: seen.append(frame) or frame, messy(), weight="share")
    frame = seen[0]
    assert frame.dtypes.astype(str).to_dict() == {
        **{"age": "float64", "colour": "str", "price": "float64"},
        **{"day": "datetime64[us]", "member": "boolean", "zip": "str"},
    }
    assert frame.day[1] == pd.Timestamp("2024-01-14")
    assert (frame.colour[0], frame.price[0]) == ("red", made_up().income[0])
    assert pd.isna(frame.colour[1])
    assert pd.isna(frame.price[2])


def test_a_function_that_changes_nothing_gives_the_same_rows():
    assert rows_with(lambda frame: frame, messy()).fingerprint == (
        rows_with(None, messy()).fingerprint
    )


def test_a_row_alone_is_read_as_it_was_in_training():
    def make(frame):
        return frame.assign(
            wait=pd.Timestamp("2025-01-01") - frame.day,
            band=pd.cut(frame.age, [0, 30, 60, 99]),
            dear=frame.price > 3000,
            joined=frame.member & (frame.age > 40),
        )

    rows = rows_with(make, messy())
    kinds = {one.name: one.kind for one in rows.schema.columns}
    assert [kinds[one] for one in ("wait", "band", "dear")] == ["number", "category", "category"]
    for place, record in enumerate(messy().head(4).to_dict("records")):
        alone = reader_for(rows.schema, make).read(record).features
        np.testing.assert_array_equal(alone[0], rows.features[place])


def test_params_may_name_the_columns_that_the_function_makes():
    def make(frame):
        return frame.assign(decade=frame.age // 10, spare=frame.age + 1).drop(columns="colour")

    rows = rows_with(make, kinds={"decade": "category"}, drop=["spare", "age"])
    assert {one.name: one.kind for one in rows.schema.columns} == {
        "decade": "category",
        "income": "number",
    }
    with pytest.raises(TunelineError, match=r"data\.drop.*no column 'spair'.*'spare'"):
        rows_with(make, drop=["spair"])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda one: one[one.age > 30], "drops rows"),
        (lambda one: pd.concat([one, one]), "adds rows"),
        (lambda one: one.sort_values("age"), "reorders"),
        (lambda one: one.sort_values("age", ignore_index=True), "reorders"),
        (lambda one: one.assign(z=one.age - one.age.mean()), "'z' depend on the other rows"),
        (lambda one: one.assign(z=one.age / one.age.max()), "'z' depend on the other rows"),
        (lambda one: one.assign(z=one.age.shift()), "'z' depend on the other rows"),
        (lambda one: one.assign(z=one.index), "'z' depend on the other rows"),
        (lambda one: one.assign(z=one.colour.map(one.colour.value_counts())), "other rows"),
        (lambda one: one.assign(z=one.income.clip(0, one.income.quantile(0.999))), "other rows"),
        (lambda one: one.fillna({"age": one.age.median()}), "'age' depend on the other rows"),
        (lambda one: one.assign(z=pd.qcut(one.income, 4, labels=False)), "other rows"),
        (pd.get_dummies, "other rows"),
        (lambda one: one.assign(z=np.random.default_rng().random(len(one))), "another 'z' each"),
        (lambda one: None, "returns nothing"),
        (lambda one: one.age, "returns a Series"),
        (lambda one: one.assign(y=1), "named as the target"),
        (lambda one: one.assign(z=one["y"]), r"features\.py, line \d+: .*never gets the target"),
    ],
)
def test_a_faulty_function_stops_with_the_cause(function, cause):
    with pytest.raises(TunelineError, match=cause):
        rows_with(function)


def test_a_saved_model_needs_the_function_and_only_the_columns_that_it_reads(tmp_path):
    frame = crossed()
    model = tuneline.Regressor(features=add, drop=["unused"], models=["linear"], trials=1)
    model.fit(frame.drop(columns="y"), frame.y).save(tmp_path / "model.skops")
    with pytest.raises(TunelineError, match=r"load\(path, features=add\)"):
        tuneline.load(tmp_path / "model.skops")
    loaded = tuneline.load(tmp_path / "model.skops", features=add)
    assert loaded.predict({"a": 2, "b": 1.5, "ticket": "K-9"}) == pytest.approx([4], abs=0.3)
    assert "00007x" not in repr(loaded._predictor.model.schema)


def test_predict_applies_the_function_that_params_name(project):
    project.using(crossed(), {"data.features": "estimators.features.add"})
    (project / "estimators").mkdir()
    code = project / "estimators/features.py"
    code.write_text(ADD)
    assert "From the feature function: 'product', 'desk'" in project.stages()
    (project / "new.csv").write_text("b,a,ticket,unused\n1.5,2,K-9,0\n-1,1,L-9,0\n")
    command = "predict", "new.csv", "--output", "out.csv"
    code.write_text(f"# A comment changes nothing.{ADD}")
    project.tuneline(*command)
    assert pd.read_csv(project / "out.csv").prediction.tolist() == pytest.approx([4, -1], abs=0.3)
    code.write_text(ADD.replace("*", "+"))
    assert "has changed since. Run `dvc repro`" in project.refusal(*command)
    assert "names none" in project.set({"data.features": None}).refusal(*command)


def test_an_error_shows_the_users_own_line(project):
    project.using(made_up(), {"data.features": "estimators.features.add"})
    (project / "estimators").mkdir()
    (project / "estimators/features.py").write_text(ADD)
    assert "estimators/features.py, line 3: return frame.assign(" in project.refusal("prepare")
