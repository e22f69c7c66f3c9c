"""Results go to stdout; progress and messages go to stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

LOG_LINES = 4
BAR_WIDTH = 20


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


def _is_watched() -> bool:
    """A terminal or a notebook, where a line can be written over."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


@contextmanager
def progress(total: int, logged: bool = True) -> Iterator[Callable[[int, str], None]]:
    """Yield `update(trials done, status)`: a bar or, in a log that wants them, a few lines."""
    is_watched, step = _is_watched(), -(-total // LOG_LINES)

    def update(done: int, status: str) -> None:
        line = f"trial {done}/{total}: {status}"
        if is_watched:
            bar = "#" * (BAR_WIDTH * done // total)
            print(f"\r[{bar:{BAR_WIDTH}}] {line:54}", end="", file=sys.stderr, flush=True)
        elif logged and done % step == 0:
            say(line)

    try:
        yield update
    finally:
        if is_watched:
            say("")
