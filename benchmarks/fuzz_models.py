"""Damage saved models at random. Each must predict or be refused, within a cap on time and memory.

Most cases get fresh checksums, so that they reach the code behind the zip file's own check.
"""

import argparse
import io
import json
import multiprocessing
import resource
import sys
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil

import tuneline
from tuneline.families import FAMILIES

RELEASED = Path(__file__).parent.parent / "tests/fixtures"
MOST_SECONDS, MOST_BYTES = 5, 1_000_000_000
ODD_VALUES = (None, True, -1, 0, 1, 7, 10**9, 10**30, float("nan"), "", "x", [], [0], {})
OUTCOMES = {0: "predicted", 2: "refused"}


def table(rows: int = 120) -> pd.DataFrame:
    random = np.random.default_rng(0)
    age, colour = random.integers(18, 80, rows), random.choice(["red", "green", "blue"], rows)
    days = pd.to_datetime(random.integers(19_000, 20_000, rows), unit="D").strftime("%d/%m/%Y")
    frame = pd.DataFrame({"age": age, "income": random.lognormal(8, 1, rows), "colour": colour})
    note = [f"a {one} parcel that came after {days}" for one, days in zip(colour, age, strict=True)]
    return frame.assign(joined=days, note=note, y=age + 30 * (colour == "red") + frame.income / 999)


def saved_models(folder: Path, families: list[str]) -> Iterator[tuple[Path, pd.DataFrame]]:
    """Each with rows to predict."""
    X = table()
    y, options = X.pop("y"), {"trials": 1, "folds": 2, "random": True, "kinds": {"note": "text"}}
    for family in families:
        for kind, target in ((tuneline.Classifier, y > 60), (tuneline.Regressor, y)):
            path = folder / f"{family}.{kind.__name__}"
            kind(models=[family], **options).fit(X, target).save(path)
            yield path, X[:20]
        for path in sorted(RELEASED.glob(f"*/saved/{family}.skops")):
            yield path, pd.read_csv(path.parent.parent / "table.csv", nrows=20)


def _changed_bytes(content: bytes, random: Random) -> bytes:
    start, changed = random.randrange(len(content) + 1), bytearray(content)
    if random.random() < 0.2:
        return content[:start]
    for _ in range(random.choice([1, 3, 30]) if content else 0):
        place = random.randrange(len(content))
        is_digit = content[place : place + 1].isdigit()
        changed[place] = random.choice(b"0123456789") if is_digit else random.randrange(256)
    return bytes(changed)


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else []
    for key in keys:
        yield tree, key
        yield from _places(tree[key])


def _changed_json(text: str | bytes, random: Random) -> str:
    tree = json.loads(text)
    places = list(_places(tree))
    nested = [(one, key) for one, key in places if str(one[key]).startswith('{"')]
    parent, key = random.choice(nested if nested and random.random() < 0.3 else places)
    if str(parent[key]).startswith('{"'):
        parent[key] = _changed_json(parent[key], random)
    elif random.random() < 0.15:
        del parent[key]
    else:
        other, other_key = random.choice(places)
        parent[key] = random.choice([*ODD_VALUES, json.loads(json.dumps(other[other_key]))])
    return json.dumps(tree)


def damaged(content: bytes, random: Random) -> bytes:
    if random.random() < 0.1:
        return _changed_bytes(content, random)
    with zipfile.ZipFile(io.BytesIO(content)) as whole:
        members = {name: whole.read(name) for name in whole.namelist()}
    described = next(name for name in members if name.endswith(".json"))
    if random.random() < 0.5:
        members[described] = _changed_json(members[described], random).encode()
    else:
        [name] = random.choices(list(members), [len(one) ** 0.5 for one in members.values()])
        members[name] = _changed_bytes(members[name], random)
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return written.getvalue()


def _use(path: Path, rows: pd.DataFrame) -> None:
    memory = psutil.Process().memory_info().vms + MOST_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    try:
        tuneline.load(path).predict(rows)
    except tuneline.TunelineError:
        sys.exit(2)
    except Exception:
        traceback.print_exc(-2)
        sys.exit(1)


def outcomes(folder: Path, families: list[str], seeds: range) -> Counter[str]:
    """Each case runs in a process of its own, since a library may crash on it."""
    models, found = list(saved_models(folder, families)), Counter[str]()
    for path, rows in models:
        tuneline.load(path).predict(rows)
    for seed in seeds:
        path, rows = models[seed % len(models)]
        (folder / "case").write_bytes(damaged(path.read_bytes(), Random(seed)))
        case = multiprocessing.get_context("fork").Process(
            None, _use, None, (folder / "case", rows)
        )
        case.start()
        case.join()
        found[OUTCOMES.get(case.exitcode, f"seed {seed}, {path.name}: exit {case.exitcode}")] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.cases)
    with TemporaryDirectory() as folder:
        found = outcomes(Path(folder), arguments.families, seeds)
    print("\n".join(f"{count:,} {outcome}" for outcome, count in found.most_common()))
    sys.exit(int(not found.keys() <= set(OUTCOMES.values())))


if __name__ == "__main__":
    main()
