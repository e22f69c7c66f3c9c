"""Running git."""

import subprocess

from tuneline.errors import TunelineError


def git_bytes(*arguments: str, stdin: bytes = b"") -> bytes | None:
    """The output, or None if the command fails."""
    try:
        done = subprocess.run(["git", *arguments], input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise TunelineError("git is not installed. Install it, and run this again.") from None
    return done.stdout if done.returncode == 0 else None


def git(*arguments: str) -> str | None:
    output = git_bytes(*arguments)
    return None if output is None else output.decode(errors="surrogateescape").rstrip("\n")


def project_prefix() -> str | None:
    """The current folder's path within its repository, or None outside any."""
    return git("rev-parse", "--show-prefix")
