"""Finished measurements, one JSON line each, so that a long run resumes where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

WORK = Path(__file__).parent / "work"


class Records:
    def __init__(self, name: str) -> None:
        WORK.mkdir(exist_ok=True)
        self._path = WORK / f"{name}.jsonl"
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self.all: list[dict[str, Any]] = [json.loads(line) for line in lines]

    def find(self, key: dict[str, Any]) -> dict[str, Any] | None:
        return next((record for record in self.all if key.items() <= record.items()), None)

    def add(self, record: dict[str, Any]) -> dict[str, Any]:
        with self._path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self.all.append(record)
        return record

    def once(self, key: dict[str, Any], measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        return self.find(key) or self.add(key | measure())


def print_markdown(frame: pd.DataFrame) -> None:
    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.to_numpy().tolist()]
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows), end="\n\n")
