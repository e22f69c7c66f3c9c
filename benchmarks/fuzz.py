"""Damaged files and odd cells, from a seed. Each must give a result or our own error, and soon.

    python -m benchmarks.fuzz [--seed 0] [--cases 2000]

The process is capped at 4 GB, and each case at 10 CPU seconds. `--seed N --cases 1` repeats one.
"""

import argparse
import gzip
import io
import random
import resource
import signal
import sys
import traceback
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tuneline.commands.new_rows import NewRows
from tuneline.data.features import FeatureReader
from tuneline.data.preparation import prepare_table
from tuneline.data.schema import Schema
from tuneline.errors import TunelineError
from tuneline.params import DataParams, SplitParams

MOST_BYTES = 4 << 30
MOST_SECONDS = 10
ROWS = 70
PIECES = [
    *"0129.,;:|/\\\"'()%$€+-=eEkhT \t\n\r\0\xa0²½٣年\ufeff\ud7ff",
    *["\r\n", "1e999", "inf", "NA", "9" * 30, "250", "0000", "2021-02-04", "13:28", " PM", "Feb"],
    *["Total", " kg", " days ", "W53", "y", "age", '""', '\\"', "Rs."],
]


@cache
def clean_table() -> pd.DataFrame:
    numbers = np.random.default_rng(0)
    moments = pd.to_datetime(numbers.integers(1.5e9, 1.7e9, ROWS), unit="s")
    return pd.DataFrame(
        {
            "colour": numbers.choice(["red", "crème", 'a, "b"'], ROWS),
            "age": numbers.integers(18, 80, ROWS),
            "price": list(map("${:,.2f}".format, numbers.lognormal(7, 1, ROWS))),
            "share": list(map("{}%".format, numbers.integers(100, size=ROWS))),
            "seen": moments.strftime("%d/%m/%Y %H:%M"),
            "y": numbers.normal(50, 9, ROWS).round(1),
        }
    )


@cache
def clean_files() -> dict[str, bytes]:
    frame = clean_table()
    text = frame.to_csv(index=False)
    files = {
        "t.csv": text.encode(),
        "t.txt": frame.to_csv(sep=";", decimal=",").encode("cp1252"),
        "t.tsv": frame.to_csv(sep="\t").encode("utf-16"),
        "t.csv.gz": gzip.compress(text.encode(), mtime=0),
        "t.jsonl": frame.to_json(orient="records", lines=True).encode(),
    }
    writers = {
        "t.parquet": frame.to_parquet,
        "t.feather": frame.to_feather,
        "t.xlsx": frame.to_excel,
        "t.dta": frame.to_stata,
        "t.zip": lambda file: frame.to_csv(
            file, compression={"method": "zip", "archive_name": "t"}
        ),
    }
    for name, write in writers.items():
        write(file := io.BytesIO())
        files[name] = file.getvalue()
    return files


def odd_cell(draw: random.Random) -> str:
    return "".join(draw.choices(PIECES, k=draw.randint(0, 6))) * draw.choice([1, 1, 1, 1, 2, 200])


def with_odd_cells(draw: random.Random) -> pd.DataFrame:
    frame = clean_table().astype(str)
    for name in draw.sample(list(frame), 2):
        rows = draw.sample(range(ROWS), draw.choice([1, 5, ROWS]))
        before, after = odd_cell(draw), odd_cell(draw)
        frame.loc[rows, name] = [
            draw.choice([odd_cell(draw), before + cell, cell + after]) for cell in frame[name][rows]
        ]
    return frame


def damaged(content: bytes, draw: random.Random) -> bytes:
    for _ in range(draw.randint(1, 4)):
        start = draw.randrange(draw.choice([60, len(content) + 1]))
        piece = draw.choice([odd_cell(draw).encode(), draw.randbytes(draw.randint(1, 4))])
        replaced = draw.choice([0, len(piece), len(piece), len(piece), 200, len(content)])
        content = content[:start] + piece + content[start + replaced :]
    return content


def clean_schema(folder: Path) -> Schema:
    clean_table().to_csv(path := folder / "clean.csv", index=False)
    return prepare_table(DataParams(path=str(path), target="y"), SplitParams()).training.schema


def run_case(seed: int, folder: Path, schema: Schema) -> Counter[str]:
    """Raises whatever is not our own error."""
    draw, outcomes = random.Random(seed), Counter[str]()
    name, frame = draw.choice(list(clean_files())), with_odd_cells(draw)
    content = damaged(clean_files()[name], draw)
    if seed % 2:
        name, content = "t.csv", frame.to_csv(index=False).encode()
    (path := folder / name).write_bytes(content)
    data = DataParams(path=str(path), target=draw.choice(["y", "y", "colour", "price"]))
    split = draw.choice([SplitParams(), SplitParams(time="seen"), SplitParams(group="age")])
    readers = [
        lambda: prepare_table(data, split).training.features,
        lambda: np.vstack([chunk.features for chunk in NewRows(path, schema, None, [])]),
        lambda: FeatureReader(schema.columns).read(frame.iloc[seed % ROWS].to_dict()).features,
    ]
    for read in readers:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                assert not np.isinf(read()).any()
            outcomes["read"] += 1
        except TunelineError:
            outcomes["refused"] += 1
    return outcomes


class TooSlow(BaseException):
    """No handler of the product's catches it."""


def _interrupt(*_: object) -> None:
    raise TooSlow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=2000)
    options, outcomes = parser.parse_args(), Counter[str]()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, _interrupt)
    with TemporaryDirectory() as name:
        schema = clean_schema(Path(name))
        for seed in range(options.seed, options.seed + options.cases):
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            try:
                outcomes += run_case(seed, Path(name), schema)
            except (Exception, TooSlow):
                outcomes["failed"] += 1
                print(f"Seed {seed}:", traceback.format_exc(limit=-3), flush=True)
    print(dict(outcomes))
    sys.exit(1 if outcomes["failed"] else 0)


if __name__ == "__main__":
    main()
