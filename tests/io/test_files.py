"""Irregular rows, code pages and other formats, and writing that harms nothing."""

import csv
import os
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import made_up, prepared

from tuneline import TunelineError
from tuneline.data.dates import DateFormat
from tuneline.data.preparation import prepare_table
from tuneline.io import delimited
from tuneline.io.files import replacing
from tuneline.io.header import Expected
from tuneline.io.reader import read_table
from tuneline.io.writer import write_csv
from tuneline.params import DataParams, SplitParams

CLEAN = made_up(rows=60)


def rows_of(folder, content, name="t.csv", **expected):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name, Expected(["y"], **expected)).frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('t\ty\n"Big deal\ta\npipe 5"\tb\n', [['"Big deal', "a"], ['pipe 5"', "b"]]),
        ('y\tt\n1\t"Big deal\n2\tok\n3\tfine\n', [["1", '"Big deal'], ["2", "ok"], ["3", "fine"]]),
        (
            'y,a,b\nno,1,"good\nno,2,x\nno,4,bad"\n',
            [["no", "1", '"good'], ["no", "2", "x"], ["no", "4", 'bad"']],
        ),
        (
            'n,address,y\n1,"Flat 2, High St\nAsh, Kent, UK\nTN1, GB",a\n',
            [["1", "Flat 2, High St\nAsh, Kent, UK\nTN1, GB", "a"]],
        ),
        ('t,y\n"pipe 3\\", steel",a\n"C:\\",b\n', [['pipe 3", steel', "a"], ["C:\\", "b"]]),
        ('t, y\n1, "a, b"\n', [["1", "a, b"]]),
        ("x,y,note\n1,a,ok\n2,b\n3,c\n", [["1", "a", "ok"], ["2", "b", ""], ["3", "c", ""]]),
        ("x,y\n1,a\n\n,\n  \n2,b\n\n", [["1", "a"], ["", ""], ["2", "b"]]),
        ("y\n1\n\n2\n\n", [["1"], [""], ["2"]]),
        ('"x" "y"\n"1" 0.5 "a b"\n"2" 1.5 "c"\n', [["1", "0.5", "a b"], ["2", "1.5", "c"]]),
        ("  x   y\n1.5   a\n 12   b\n", [["1.5", "a"], ["12", "b"]]),
    ],
)
def test_every_row_is_read_with_its_own_cells(tmp_path, text, rows):
    assert rows_of(tmp_path, text) == rows


def test_a_cell_of_several_lines_may_cross_into_the_next_block(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    frame = pd.DataFrame({"y": map(str, range(6000)), "address": "1 High St\nAsh\nKent"})
    assert rows_of(tmp_path, frame.to_csv(index=False)) == frame.to_numpy().tolist()


SAVERS = {
    "r.tsv": lambda path: CLEAN.to_csv(path, sep="\t", index_label=False),
    "escaped.csv": lambda path: CLEAN.assign(part='3", steel').to_csv(
        path, index=False, doublequote=False, escapechar="\\", quoting=csv.QUOTE_NONNUMERIC
    ),
    **dict.fromkeys(
        ["t.data", "t.csv.zip", "t.csv.xz"], lambda path: CLEAN.to_csv(path, index=False)
    ),
    "t.jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True),
    "t.dta": lambda path: CLEAN.to_stata(path, write_index=False),
    "t.json": lambda path: CLEAN.to_json(path, orient="records", lines=True),
    "t.csv.zst": lambda path: path.write_bytes(pa.compress(CLEAN.to_csv().encode(), "zstd")),
    "t.orc": CLEAN.to_orc,
    "t.feather": CLEAN.to_feather,
    "parts": lambda path: CLEAN.assign(month=1).to_parquet(path, partition_cols=["month"]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_other_tools_files_equal_the_clean_one(tmp_path, name):
    SAVERS[name](tmp_path / name)
    found = prepare_table(DataParams(path=str(tmp_path / name), target="y"), SplitParams())
    assert found.training.fingerprint == prepared(tmp_path, CLEAN).training.fingerprint


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CLEAN.to_parquet(), "t.csv", "holds Parquet"),
        (CLEAN.to_html(), "t.xls", "holds a web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "t.parquet", "git lfs pull"),
        (CLEAN.to_json(orient="split"), "t.json", "one object for each row"),
        ("x,y\n" + 'a","b\n' * 5000, "t.csv", "a quote is never closed"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_file_that_cannot_be_read_gets_its_true_cause(tmp_path, content, name, cause):
    with pytest.raises(TunelineError, match=cause):
        rows_of(tmp_path, content, name)


def test_parquets_rarer_types_are_read(tmp_path):
    path, far = tmp_path / "t.parquet", datetime(9999, 12, 31)
    columns = {
        "y": [b"\xff", b"ok"],
        "price": [Decimal("1.250"), None],
        "spark": pa.array([far, None], pa.timestamp("us")),
    }
    pq.write_table(
        pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table(path, Expected(["y"])).frame.iloc[0].tolist() == ["\\xff", 1.25, far]
    pq.write_table(pa.table({"y": pa.array([far], pa.timestamp("us", "Europe/Berlin"))}), path)
    days = DateFormat().plain(read_table(path, Expected(["y"])).frame.y)[0]
    assert days[0] // 1 == (far - datetime(1970, 1, 1)).days
    CLEAN.rename_axis("id").to_parquet(path)
    assert read_table(path, Expected(["id"])).frame.id.tolist() == list(range(60))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "España Málaga Coruña niño"),
        ("cp1252", "£12 £15 £300"),
        ("cp1252", "Århus Tromsø Malmö"),
        ("cp1252", "12°C 14°C"),
        ("cp1250", "Łąka Świt Dąb Pole"),
        ("cp1250", "Plzeň Budějovice Brno"),
        ("cp1251", "Москва Казань Омск"),
        ("cp1254", "İstanbul Eskişehir Muğla"),
        ("gbk", "北京 上海 广州"),
        ("cp932", "高い 安い"),
        ("cp1252", "Forlì Città"),
        ("cp1252", "1º 2º 3ª"),
        ("cp1251", "муж жен"),
        ("gbk", "是 否"),
        ("cp949", "예 아니오"),
        ("utf-16-le", "crème brûlée"),
    ],
)
def test_a_code_page_gives_the_right_text(tmp_path, encoding, words):
    text = "x,y\n" + "".join(f"{row}.5,{word}\n" for row, word in enumerate(words.split() * 20))
    assert {row[1] for row in rows_of(tmp_path, text.encode(encoding))} == set(words.split())


def test_a_named_encoding_or_a_known_word_settles_the_code_page(tmp_path):
    text = "x,y\n1,Dąb\n"
    for known in ({"encoding": "cp1250"}, {"words": ["Dąb"]}):
        for encoding in ("cp1250", "utf-8", "utf-16"):
            assert rows_of(tmp_path, text.encode(encoding), **known) == [["1", "Dąb"]]
    with pytest.raises(TunelineError, match=r"not all utf-8 text.*data\.encoding"):
        rows_of(tmp_path, text.encode("cp1250"), encoding="utf-8")
    with pytest.raises(TunelineError, match="'latin-99' is unknown"):
        rows_of(tmp_path, text, encoding="latin-99")


def test_a_label_is_no_header(tmp_path):
    text = CLEAN.sort_values("y").to_csv(index=False, header=False)
    for label in ("no", "yes"):
        with pytest.raises(TunelineError, match="no header row"):
            prepared(tmp_path, text, target=label)


@pytest.mark.parametrize("names", [["0", "1", "2", "3"], ["2019", "2020", "colour", "y"]])
def test_numbers_may_be_names(tmp_path, names):
    frame = CLEAN.replace({"yes": "y", "no": "n"}).set_axis(names, axis=1)
    assert len(prepared(tmp_path, frame, target=names[-1]).fold_ids) == 60


def test_two_writers_of_one_path_leave_one_whole_file(tmp_path):
    with replacing(tmp_path / "out") as slow:
        slow.write(b"slow")
        with replacing(tmp_path / "out") as quick:
            quick.write(b"the quick one")
        slow.write(b" one")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"slow one"]


def test_what_a_killed_writer_left_is_removed_in_time(tmp_path):
    for name in ("out.0123abcd.part", "out.mine.part"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    with replacing(tmp_path / "out"):
        pass
    assert sorted(os.listdir(tmp_path)) == ["out", "out.mine.part"]


def test_text_is_never_written_as_a_formula(tmp_path):
    write_csv(tmp_path / "out.csv", [[("=id", ["=1+1", "@a", "-1", "-", "+A1", "a=b"])]])
    lines = (tmp_path / "out.csv").read_text().split()
    assert lines == ["'=id", "'=1+1", "'@a", "-1", "-", "'+A1", "a=b"]
