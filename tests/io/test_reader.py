import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import made_up, prepared
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from tuneline import TunelineError
from tuneline.io import delimited, header, reader

CLEAN = made_up(rows=60)
TEXT = CLEAN.to_csv(index=False)


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def each_line(change):
    return "".join(change(line) + "\n" for line in TEXT.splitlines())


def with_income(spell, **options):
    return CLEAN.assign(income=CLEAN.income.map(spell)).to_csv(index=False, **options)


def german(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


VARIANTS = {
    "semicolons.csv": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs.tsv": CLEAN.to_csv(index=False, sep="\t"),
    "pipes.txt": CLEAN.to_csv(index=False, sep="|"),
    "quoted.csv": CLEAN.to_csv(index=False, quoting=1),
    "index.csv": CLEAN.to_csv(),
    "reordered.csv": CLEAN[CLEAN.columns[::-1]].to_csv(index=False),
    "bom.csv": TEXT.encode("utf-8-sig"),
    "utf16.csv": TEXT.encode("utf-16"),
    "windows.csv": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": TEXT.replace("\n", "\r"),
    "unended.csv": TEXT.rstrip(),
    "title.csv": "Survey of y, 2024\n\n" + TEXT,
    "sep_line.csv": "sep=,\n" + TEXT,
    "blank_rows.csv": each_line(lambda line: line + "\n\n   \n,,,"),
    "trailing.csv": each_line(lambda line: line + ",,"),
    "spaces.csv": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "totals.csv": TEXT + "Total,123456,,\nAverage,20,,\nSource: a survey,,,\n",
    "joined.csv": TEXT.replace("\n", "\n\ufeffage,income,colour,y\n", 3),
    "wrapped_header.csv": CLEAN.assign(**{"not\nused": 1}).to_csv(index=False),
    "thousands.csv": with_income("{:,.2f}".format),
    "dollars.csv": with_income("${:,.2f}".format),
    "percent.csv": with_income("{}%".format),
    "euros.csv": with_income(german, sep=";"),
    "cases.csv": TEXT.replace(",yes\n", ", Yes\n", 3).replace(",no\n", ",NO.\n", 3),
    "zipped.csv.gz": gzip.compress(TEXT.encode()),
    "table.parquet": saved(CLEAN.to_parquet),
    "table.xlsx": saved(lambda file: CLEAN.to_excel(file, index=False, startrow=2)),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, name):
    clean, variant = prepared(tmp_path, TEXT), prepared(tmp_path, VARIANTS[name], name=name)
    assert variant.training.fingerprint == clean.training.fingerprint
    assert variant.training.schema.columns == clean.training.schema.columns
    assert variant.training.schema.classes == ["no", "yes"]
    np.testing.assert_array_equal(variant.test_features, clean.test_features)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("age,y\n", "no rows"),
        (TEXT.partition("\n")[2], "no header row"),
        (TEXT.replace(",y\n", ",yy\n"), "Did you mean 'yy'"),
        (TEXT.replace("income", "age"), "more than one column named 'age'"),
        (TEXT + "44,10", "line 62.*cut off"),
        (TEXT + "44,1,000,red,no\n", "line 62.*unquoted separator"),
        (TEXT.replace("yes", "late") + "44,1,red,la", "'la' looks like a label that is cut off"),
        ("y,price,rooms,note\nno,900,2,\nno,1,200,3,\n", "line 3.*unquoted separator"),
        (TEXT.replace("yes", "no"), "only one class"),
        (TEXT[:100].rpartition("\n")[0], "needs 10 or more"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_table_gets_a_message_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(TunelineError, match=cause):
        prepared(tmp_path, text)


@pytest.mark.parametrize("name", ["zipped.csv.gz", "table.parquet", "table.xlsx"])
def test_a_cut_off_binary_file_is_a_message(tmp_path, name):
    with pytest.raises(TunelineError, match="Cannot read"):
        prepared(tmp_path, VARIANTS[name][:300], name=name)


def test_sheets_with_the_same_header_are_named(tmp_path):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for year in ("2023", "2024"):
            CLEAN.to_excel(book, sheet_name=year)
    with pytest.raises(TunelineError, match="sheets '2023', '2024'"):
        prepared(tmp_path, file.getvalue(), name="years.xlsx")


def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(TunelineError, match="over 20,000 columns"):
        prepared(tmp_path, ",".join(["y", *map(str, range(header.MOST_COLUMNS))]))
    monkeypatch.setattr(reader, "MOST_ROWS", 50)
    with pytest.raises(TunelineError, match="over 50 rows"):
        prepared(tmp_path, TEXT)


def test_an_oversized_file_is_refused_before_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr("tuneline.io.text.LONGEST_LINE", 1000)
    with pytest.raises(TunelineError, match="a line of over 1,000 characters"):
        prepared(tmp_path, TEXT + "a" * 2000)
    monkeypatch.setattr(reader, "MOST_ROWS", 300_000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    # The damage is not reached, since the lines are counted first.
    with pytest.raises(TunelineError, match="over 300,000 rows"):
        prepared(tmp_path, "x,y\n" + ("1,a\n" * 200_000 + "1,2,3\n") * 2)


def test_chunks_hold_every_row_once_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    rows = [
        f"{row},x" + ",," * (row % 97 == 0) + "\n \n"[: 3 if row % 89 == 0 else 1]
        for row in range(30_000)
    ]
    (tmp_path / "t.csv").write_text("n,y\n" + "".join(rows))
    chunks = list(reader.read_chunks(tmp_path / "t.csv", header.Expected(["y"])))
    assert len(chunks) > 2
    assert pd.concat([one.frame for one in chunks]).n.astype(int).tolist() == list(range(30_000))


cells = st.text('ab1.,;"\n é|', max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_whatever_pandas_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    pd.DataFrame(rows, columns=["text", "y"]).to_csv(path, index=False, sep=delimiter)
    assert reader.read_table(path, header.Expected(["y"])).frame.to_numpy().tolist() == list(
        map(list, rows)
    )


def test_parquet_whose_text_is_not_utf8_is_refused(project):
    cells = pa.array([b"cr\xe8me"] * 20).view(pa.string())
    parquet.write_table(pa.table({"x": cells, "y": range(20)}), project / "table.parquet")
    assert "table.parquet" in project.refusal("init", "--data", "table.parquet", "--target", "y")
