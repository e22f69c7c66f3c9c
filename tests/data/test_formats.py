"""Cells are read as their author meant them, and as training's format settles."""

import json
import pickle
from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuneline import TunelineError
from tuneline.data.dates import DateFormat, calendar_features
from tuneline.data.features import FeatureReader
from tuneline.data.kinds import infer_column
from tuneline.data.kinds.kind import Given
from tuneline.data.numbers import NumberFormat
from tuneline.data.parsing import parse
from tuneline.data.schema import Schema
from tuneline.io.table import Table

RANDOM = np.random.default_rng(0)
RENTS = RANDOM.integers(400, 1900, 200)
SIZES = RANDOM.uniform(8, 30, 200).round(2)
MOMENTS = pd.Timestamp("2019-01-01") + pd.to_timedelta(RANDOM.integers(0, 10**6, 200), unit="min")


def table(cells, saved_as=",", **others):
    return Table(pd.DataFrame({"x": list(cells), **others}), "t.csv", saved_as)


def trained(cells, saved_as=",", others=None, **given):
    return infer_column(table(cells, saved_as, **others or {}), "x", Given(**given))


def read(column, cells, saved_as=","):
    values = FeatureReader([column]).read(table(cells, saved_as)).features[:, 0]
    return (values.astype(float) * column.scale + column.centre).tolist()


def dotted(number):
    return f"{number:,}".replace(",", ".")


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "1,234.50": 1234.5,
        "1.234,5": 1234.5,
        "1 000 000": 1e6,
        "1\u202f250,75 €": 1250.75,
        "1'250.50": 1250.5,
        "CHF 1’250.\u2013": 1250,
        "1,25,000": 125_000,
        "Rs. 6,500/-": 6500,
        "USD 1,200.50": 1200.5,
        "R$ 45,90": 45.9,
        "120 zł": 120,
        "(35)": -35,
        "$(1,200.00)": -1200,
        "-$4.5": -4.5,
        "$-4.5": -4.5,
        "35-": -35,
        "\u22127": -7,
        "1,5E+03": 1500,
        "120k": 120_000,
        "€1.2M": 1.2e6,
        "3,5 Mio. €": 3.5e6,
        "2 bn": 2e9,
        "1.5 Lakh": 150_000,
        "₹2.1 Cr": 2.1e7,
        "3万円": 30_000,
        "Rp 2,5 juta": 2.5e6,
        "S/. 1,675.50": 1675.5,
        "US $1,675": 1675,
        "KWD 12.5": 12.5,
        "AU $1,675": 1675,
        "٣٬٦٤٥": 3645,
        "1億2500万円": 1.25e8,
        "36万4500円": 364_500,
        "40 T€": 40_000,
        "▲35": -35,
        " $ -   ": 0,
        "5½": 5.5,
        "5 1/8": 5.125,
        "12%": 12,
        "#DIV/0!": np.nan,
    }.items(),
)
def test_an_amount_is_read_as_people_write_it(cell, value):
    assert read(trained(map(str, RENTS * 1.5)), [cell]) == pytest.approx([value], nan_ok=True)


@pytest.mark.parametrize(
    ("spell", "saved_as"),
    [
        ("${:,}".format, ","),
        ("{:,}".format, ";"),
        (lambda rent: f"{dotted(rent)} €", ";"),
        (dotted, ";"),
        (lambda rent: f"{rent / 1000}k" if rent >= 1000 else str(rent), ","),
        (lambda rent: f"{rent / 1000} kg" if rent >= 1500 else f"{rent} g", ","),
        ("{} m²".format, ","),
        ("{} m".format, ","),
        ("R{:,}".format, ","),
        ("ca. {:.2f}".format, ","),
    ],
)
def test_a_columns_own_cells_decide_its_format(spell, saved_as):
    cells = list(map(spell, RENTS))
    column = trained(cells, saved_as, {"lists": np.resize(["1,2", "2,3", "1"], 200)})
    assert read(column, cells, saved_as) == pytest.approx(RENTS)


def test_one_typing_error_does_not_change_a_columns_format():
    cells = [*map("{:,}".format, RENTS), "1,2"]
    assert read(trained(cells), cells[:-1]) == RENTS.tolist()
    cells = [*map("{:.3f}".format, SIZES), "120"]
    assert read(trained(cells), cells) == pytest.approx([*SIZES, 120])


@pytest.mark.parametrize(
    ("spell", "others", "cause"),
    [
        ("{} mil", map(str, RENTS * 500), "the size of 'mil' is not known"),
        ("{} mil", map("{}k".format, RENTS[:120]), "mixes units"),
        ("{} CR", map(str, SIZES), "may be a credit"),
    ],
)
def test_a_word_of_magnitude_that_is_in_doubt_stops(spell, others, cause):
    with pytest.raises(TunelineError, match=cause):
        trained([*map(spell.format, SIZES), *others])


def test_beside_crores_an_l_is_a_lakh():
    column = trained([*map("{} L".format, SIZES), *map("{} Cr".format, SIZES[:60])])
    assert read(column, ["45 L", "1.2 Cr"]) == [4.5e6, 1.2e7]


@pytest.mark.parametrize("codes", [["5A", "1B", "2A", "3B"], list(map("R{}".format, RENTS[:40]))])
def test_codes_with_a_letter_are_no_amounts(codes):
    assert trained(codes * 9).kind == "category"


def test_a_mark_that_fits_both_uses_is_decided_by_the_file_or_the_user():
    cells = [dotted(rent + 1000) for rent in RENTS]
    with pytest.raises(TunelineError, match=r"column 'x'.*data.formats: \{'x': \{decimal"):
        trained(cells, ";")
    commas = {"size": [str(size).replace(".", ",") for size in SIZES]}
    for column in (trained(cells, ";", commas), trained(cells, ";", decimal=",")):
        assert read(column, cells) == (RENTS + 1000).tolist()
    assert read(trained(cells, ";", decimal="."), cells) == pytest.approx(RENTS / 1000 + 1)


@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        (RENTS, "1,250", 1250),
        (RENTS, "1.250", 1250),
        (RENTS + 0.5, "1.250", 1.25),
        ((SIZES / 7).round(3), "1,250", 1.25),
        ([f"{size / 7:.3f}".replace(".", ",") for size in [*SIZES, *SIZES / 9]], "1.250", 1.25),
        ([f"{rent},5" for rent in RENTS], "1.250", 1250),
        ([f"{size} kg" for size in SIZES], "154 lb", 69.853),
        ([f"{size} kg" for size in SIZES], "20", 20),
        (SIZES / 30, "45%", 0.45),
        ([f"{size * 3:.0f}%" for size in SIZES], "0.45", 45),
        ([f"{size * 3:.0f}%" for size in SIZES], "45", 45),
        ([f"{rent} min" for rent in RENTS], "1h 30m", 90),
        ([f"{rent} cm" for rent in RENTS], "5'7\"", 170.18),
        ([f"{rent} cm" for rent in RENTS], "5 ft 7 in", 170.18),
    ],
)
def test_trainings_format_settles_a_new_cell(training, cell, value):
    assert read(trained(map(str, training)), [cell]) == pytest.approx([value], rel=1e-4)


@pytest.mark.parametrize(("unit", "cell"), [("{} kg", "9 sacks"), ("${}", "€9"), ("{}", "9 kg")])
def test_another_unit_or_currency_stops(unit, cell):
    with pytest.raises(TunelineError, match=f"column 'x': '{cell}' is not a number"):
        read(trained(map(unit.format, SIZES)), [cell])


def test_a_few_cells_in_another_unit_are_counted_and_many_stop():
    def cells(odd):
        return [f"{size} {'km/kg' if row < odd else 'kmpl'}" for row, size in enumerate(SIZES)]

    reading = FeatureReader([trained(cells(3))]).read(table(cells(3)))
    assert reading.features[3:, 0] == pytest.approx(SIZES[3:])
    assert "3 such cells" in reading.notes[0]
    with pytest.raises(TunelineError, match=r"mixes units.*data.kinds"):
        trained(cells(60))
    assert trained(cells(60), kind="number").format["unit"] == "kmpl"


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["13:28", "00:05"], [48_480, 300]),
        (["1:28 PM", "12:05 am", "9 AM"], [48_480, 300, 32_400]),
        (["13:28:07", "01:02:03.5"], [48_487, 3723.5]),
        (["59:30", "1:02:30"], [3570, 3750]),
        (["1h 30m", "2h 5m", "PT1H30M", "45m"], [5400, 7500, 5400, 2700]),
        (["1h30", "2 hours and 5 minutes", "1 Std. 30 Min.", "0:45 h"], [5400, 7500, 5400, 2700]),
        (["2 days 03:00:00", "0 days 00:00:09"], [183_600, 9]),
        (pd.to_timedelta([9, 70], unit="s"), [9, 70]),
    ],
)
def test_times_of_day_and_durations_are_seconds(cells, seconds):
    assert read(trained(cells), cells) == seconds


@pytest.mark.parametrize(
    ("layout", "precision"),
    {
        "%Y-%m-%d": "D",
        "%Y-%m-%dT%H:%M:%S+02:00": "m",
        "%d/%m/%Y": "D",
        "%m/%d/%y %I:%M %p": "m",
        "%d.%m.%Y %H:%M": "m",
        "%y/%m/%d": "D",
        "%Y/%m/%d %H:%M": "m",
        "%d %b %Y": "D",
        "%A, %B %d, %Y": "D",
        "%a %b %d %H:%M:%S UTC %Y": "m",
        "%d%b%Y:%H:%M:%S": "m",
        "%d-%b-%y": "D",
        "%b-%Y": "M",
        "%b-%y": "M",
        "%Y-%m": "M",
        "01/%m/%Y": "M",
        "%Y%m%d": "D",
        "%Y年%m月%d日": "D",
        "%Y年%m月%d日 %H時%M分": "m",
        "%d-%b-%y %I.%M.%S %p": "m",
        "%H:%M %d/%m/%Y": "m",
        "%Y-%m-%d %H:%M:%S America/New_York": "m",
        "%a %d/%m/%Y": "D",
        "%d%m%Y": "D",
        "%Y%m": "M",
        "%m.%Y": "M",
        "%Y%m%d%H": "h",
        "%Y-%m-%d %H": "h",
        "%Y-%m-%d_%H-%M-%S": "m",
        "%d-%b-%y %I.%M.%S.000000 %p": "m",
        "lun. %d/%m/%Y à %Hh%M": "m",
        "%Y/%m/%d(月)": "D",
    }.items(),
)
def test_each_date_spelling_gives_the_same_days(layout, precision):
    cells = MOMENTS.strftime(layout)
    column = trained(cells)
    minutes = MOMENTS.to_numpy().astype(f"datetime64[{precision}]").astype("datetime64[m]")
    assert column.kind == "date"
    assert read(column, cells) == pytest.approx(minutes.astype(int) / 1440, abs=0.002)


@pytest.mark.parametrize(
    "cell",
    [
        "4. Februar 2021",
        "4 de febrero de 2021",
        "Feb 4th, 2021",
        "4 lutego 2021",
        "4 fevrier 2021",
        44231,
    ],
)
def test_a_date_column_takes_other_spellings_later(cell):
    assert read(trained(MOMENTS.strftime("%m/%d/%Y")), [cell]) == [18_662]


def test_a_new_date_in_an_order_that_training_never_showed_stops_with_the_way_on():
    cells = list(MOMENTS.strftime("%Y-%m-%d"))
    with pytest.raises(TunelineError, match=r"'04/02/2021' fits both.*data.formats: {'x'"):
        read(trained(cells), [*cells, "04/02/2021"])
    assert read(trained(cells, date="%d/%m/%Y"), ["04/02/2021", "2021-02-04"]) == [18_662] * 2


def test_a_whole_file_in_the_other_order_has_lost_its_dates():
    reader = FeatureReader([replace(trained(MOMENTS.strftime("%d/%m/%Y")), strength=0.5)])
    reader.read(table(MOMENTS.strftime("%m/%d/%Y")), audit := reader.audit())
    with pytest.raises(TunelineError, match=r"the other way round.*--accept 'x'"):
        audit.refuse_lost_columns([])


def test_an_order_of_day_and_month_that_nothing_shows_stops():
    cells = [f"{1 + row % 12}/{1 + row // 25}/2021" for row in range(200)]
    with pytest.raises(TunelineError, match=r"both day/month.*\{date: \"%d/%m/%Y\"\}"):
        trained(cells)
    beside = {"other": MOMENTS.strftime("%d/%m/%Y")}
    for column in (trained(cells, date="%d/%m/%Y"), trained(cells, others=beside)):
        assert read(column, ["4/2/2021", "2/13/2021"]) == [18_662, 18_671]
    with pytest.raises(TunelineError, match="different places"):
        trained([*MOMENTS.strftime("%d/%m/%Y"), *MOMENTS.strftime("%m/%d/%Y")])


def test_calendar_features_equal_those_of_pandas():
    moments = MOMENTS - pd.Timedelta(days=18_000)
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    hours = moments.hour + moments.minute / 60
    parts = [days, moments.month, moments.day, moments.day_of_week, moments.day_of_year, hours]
    np.testing.assert_allclose(calendar_features(days), np.column_stack(parts), atol=1e-3)


def test_codes_are_categories_and_the_user_has_the_last_word():
    codes = np.resize(["02116", "10001", "94110"], 90)
    assert trained(codes).kind == "category"
    assert read(trained(codes), [2116]) == read(trained(codes), ["02116"])
    assert trained(codes, kind="number").kind == "number"
    assert trained(map(str, RENTS), kind="category").kind == "category"
    with pytest.raises(TunelineError, match="holds no number"):
        trained(["a", "b"], kind="number")


def test_declared_codes_are_missing_values():
    column = trained(map(str, [*SIZES, -200]), missing=["-200"])
    assert np.isnan(read(column, ["-200", "-200.0", -200])).all()
    assert np.isnan(FeatureReader([column]).read({"x": -200}).features).all()


def test_row_order_changes_no_columns_kind():
    incomes, ids = RANDOM.integers(20_000, 200_000, 600), RANDOM.permutation(3000)[:600]
    for arranged in (np.sort, RANDOM.permutation):
        assert trained(arranged(incomes)).kind == "number"
        assert trained(arranged(ids)).is_id


def test_a_schema_of_0_2_0_reads_cells_as_it_did():
    old = {"categories": [], "gap_words": [], "centre": 0.0, "scale": 1.0, "share": None}
    columns = [
        old | {"name": "x", "kind": "number", "day_first": False, "gap_words": ["9k"]},
        old | {"name": "when", "kind": "date", "day_first": True},
    ]
    stored = {"columns": columns, "target": "y", "classes": [], "id": None, "decimal_comma": True}
    schema = Schema.from_dict(stored)
    rows = table(["1.250", "70,5 kg"], ";", when=["04/02/2021", "2021-02-04"])
    features = FeatureReader(schema.columns).read(rows).features
    assert features[:, :2].tolist() == [[1250, 18_662], [70.5, 18_662]]
    assert np.isnan(FeatureReader(schema.columns[:1]).read({"x": "9k"}).features).all()
    assert Schema.from_dict(json.loads(json.dumps(asdict(schema)))) == schema


COLUMNS = [
    trained(cells)
    for cells in (
        RENTS,
        SIZES / 30,
        [f"{rent},5" for rent in RENTS],
        [f"{size:.0f}%" for size in SIZES],
        MOMENTS.strftime("%d/%m/%Y"),
        np.resize(["a", "01", "None", "1.5"], 40),
    )
]
pieces = st.sampled_from(
    [*"0125.,-+e %k$/:TaN", "250", "inf", "NA", "2021-02-04", "13:28", "9" * 20]
)
cells = st.lists(pieces, max_size=4).map("".join)


@given(st.lists(cells, min_size=1, max_size=8))
def test_a_cell_reads_the_same_alone_as_among_others(texts):
    for column in COLUMNS:
        written = FeatureReader([column])._kinds[0].format
        together = parse(pd.Series(texts, dtype="str"), written, ",")
        alone = [written.cell(text, ",") for text in texts]
        np.testing.assert_array_equal(together.values, np.array(alone, float))
        assert together.strays.tolist() == [one is None for one in alone]


@pytest.mark.parametrize("around", ["{}", "${}", "{} €", "Rs. {}", "-{}", "{}k", "{} pm", "{}'"])
def test_many_amounts_read_at_once_as_they_do_one_by_one(around):
    digits = ["7", "1,250", "1.250", "1,250.5", "1.250,5", "0.250", "12,5", "1,25,000", "1.2.3", ""]
    texts = [*map(around.format, digits * 20), "8 kg", "€9"]
    for marks in (".", ".,", ",", ",."):
        written = NumberFormat(*marks, low=1, high=5000)
        together = parse(pd.Series(texts, dtype="str"), written, ",").values
        np.testing.assert_array_equal(
            together, np.array([written.cell(text, ",") for text in texts], float)
        )


@pytest.mark.parametrize("instants", [False, True])
def test_many_moments_read_at_once_as_they_do_one_by_one(instants):
    days = ["2021-02-04", "2021-02-30", "4/2/21", "2/13/2021", "04-FEB-21", "4/2-21"]
    clocks = ["", "T13:28", " 1:28 PM", " 12:05:09am", " 13:28 pm", " 24:00", " 09:01:02.25"]
    texts = list(map("".join, product(days, clocks, ["", "Z", "+02:00"])))
    written = DateFormat({"": "dmy"}, instants=instants)
    together = parse(pd.Series([*texts, None], dtype="str"), written, ",").values
    alone = [written.cell(text, ",") for text in [*texts, None]]
    np.testing.assert_array_equal(together, np.array(alone, float))


def test_dicts_read_as_a_frame_does_also_after_pickling():
    frame = pd.DataFrame({"x": ["04/02/2021", None, "2020-01-01 10:30"] * 3})
    reader = pickle.loads(pickle.dumps(FeatureReader([COLUMNS[4]])))
    expected, records = reader.read(frame).features, frame.to_dict("records")
    np.testing.assert_array_equal(reader.read(records).features, expected)
    np.testing.assert_array_equal(reader.read(records[:3]).features, expected[:3])
    np.testing.assert_array_equal(reader.read({" X": "04/02/2021"}).features, expected[:1])
    with pytest.raises(TunelineError, match="row 0 has no column 'x'"):
        reader.read({"z": 1})
