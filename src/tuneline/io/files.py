"""Storing results, so that a half-written file is never taken for one."""

import glob
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from tuneline.errors import TunelineError
from tuneline.layout import plot_path

# No write takes this long, so a partial file of this age was left by a run that was killed.
ABANDONED_SECONDS = 3600


def _remove_abandoned(path: Path) -> None:
    """A partial file's time changes with each write, so a slow writer keeps its own."""
    for partial in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                partial.unlink()


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[BinaryIO]:
    """Open a file that takes `path`'s place only once it is whole. The last writer wins.

    A caller that names its `writer` clears up after killed runs itself, which suits large folders.
    """
    path = Path(os.path.realpath(path))
    partial = path.with_name(f"{path.name}{writer}.{os.urandom(4).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not writer:
            _remove_abandoned(path)
        try:
            with partial.open("xb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise TunelineError(
            f"Cannot write {os.path.relpath(path)}: {error.strerror}. "
            "Check the free space and the folder's permissions, then run again."
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def write_plot(name: str, records: list[dict[str, Any]]) -> None:
    """One record a line: small in git, and legible in a diff."""
    # DVC draws nothing unless the first record has every key.
    blank = {key: None for record in records for key in record}
    records = [record if place else blank | record for place, record in enumerate(records)]
    lines = ",\n".join(json.dumps(record, separators=(",", ":")) for record in records)
    write_text(plot_path(name), f"[\n{lines}\n]\n")


def rounded(value: float, digits: int = 7) -> float:
    """Significant digits, so that a target in millionths keeps its metrics."""
    return value if isinstance(value, int) else float(f"{value:.{digits}g}")


def rounded_values(values: Mapping[str, float]) -> dict[str, float]:
    return {name: rounded(value) for name, value in values.items()}


def check_format(found: object, known: int, source: object) -> None:
    if found not in range(1, known + 1):
        raise TunelineError(
            f"{source} is in format {found}, and this tuneline reads up to format {known}. "
            "A newer tuneline wrote it: upgrade tuneline to open it."
        )
