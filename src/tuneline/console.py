"""Results go to stdout; progress and messages go to stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

LOG_LINES = 4


def say(message: str) -> None:
    print(message, file=sys.stderr)


def number(value: float) -> str:
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.2e}"
    if 0 < abs(value) < 1e-3:
        return f"{value:.5f}"
    return f"{value:,.{4 if abs(value) < 100 else 1}f}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def progress(total: int) -> Iterator[Callable[[int, str], None]]:
    """Yield `update(trials done, status)`: a bar in a terminal, a few plain lines in a log."""
    if not sys.stderr.isatty():
        step = -(-total // LOG_LINES)
        yield lambda done, status: None if done % step else say(f"trial {done}/{total}: {status}")
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = ("trials", BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, status: bar.update(
            task, completed=done, description=status, refresh=True
        )
