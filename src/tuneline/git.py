"""Running git."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from typing import IO, cast

from tuneline.errors import TunelineError

CHUNK_BYTES = 2**20


def git_bytes(*arguments: str) -> bytes | None:
    """The output, or None if the command fails."""
    try:
        done = subprocess.run(["git", *arguments], input=b"", capture_output=True, check=False)
    except FileNotFoundError:
        raise TunelineError("git is not installed. Install it, and run this again.") from None
    return done.stdout if done.returncode == 0 else None


def git(*arguments: str) -> str | None:
    output = git_bytes(*arguments)
    return None if output is None else output.decode(errors="surrogateescape").rstrip("\n")


def project_prefix() -> str | None:
    """The current folder's path within its repository, or None outside any."""
    return git("rev-parse", "--show-prefix")


def _chunks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size and (chunk := stream.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk


def blobs(names: Iterable[str]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each COMMIT:PATH that is a file, with its content in chunks, to read before the next."""
    pipe = subprocess.PIPE
    with subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe) as process:
        requests, answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        for name in names:
            requests.write(os.fsencode(name) + b"\n")
            requests.flush()
            header = answers.readline().split()
            if not header:
                raise TunelineError(f"git cannot read {name}. Run `git fetch`.")
            if header[-1].isdigit():
                chunks = _chunks(answers, int(header[-1]))
                if header[1] == b"blob":
                    yield name, chunks
                for _ in chunks:
                    pass
                answers.readline()
