"""The project's files as a commit, an experiment or the workspace has them."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tuneline.errors import TunelineError
from tuneline.git import CHUNK_BYTES, blobs, git, project_prefix
from tuneline.layout import PARAMS

WORKSPACE = "workspace"


@dataclass(frozen=True)
class Revision:
    name: str
    # None for the workspace.
    commit: str | None

    @cached_property
    def _prefix(self) -> str:
        return project_prefix() or ""

    def rooted(self, path: str) -> str:
        """Paths are from the project's folder. This gives one from the repository's root."""
        return posixpath.normpath(posixpath.join(self._prefix, path))

    def from_root(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self._prefix}")

    def reaches(self, path: str) -> bool:
        """Whether the path is within the repository."""
        return not posixpath.isabs(path) and self.rooted(path).split("/")[0] != ".."

    def normal(self, path: str) -> str:
        """The one spelling of a path."""
        return self.from_root(self.rooted(path)) if self.reaches(path) else posixpath.normpath(path)

    def streams(self, paths: Iterable[str]) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Each path that is a file here, with its content in chunks, to read before the next."""
        if self.commit is None:
            for path in paths:
                if Path(path).is_file():
                    with Path(path).open("rb") as file:
                        yield path, iter(partial(file.read, CHUNK_BYTES), b"")
            return
        names = {
            f"{self.commit}:{self.rooted(path)}": path
            for path in paths
            if "\n" not in path and self.reaches(path)
        }
        for name, chunks in blobs(names):
            yield names[name], chunks

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of each path that is a file here."""
        return {path: b"".join(chunks) for path, chunks in self.streams(paths)}

    def has_project(self) -> bool:
        return bool(self.read([PARAMS.name]))

    def files_under(self, paths: list[str]) -> list[str]:
        """The files at or below these paths."""
        if self.commit is None:
            found = (one for path in paths for one in [Path(path), *Path(path).rglob("*")])
            return [one.as_posix() for one in found if one.is_file()]
        inside = [path for path in paths if self.reaches(path)]
        if not inside:
            return []
        return _names("--literal-pathspecs", "ls-tree", "-rz", "--name-only", self.commit, *inside)

    def files_named(self, name: str) -> list[str]:
        """Every file of this name in the repository, apart from those that git ignores."""
        if self.commit is None:
            return _names("ls-files", "-zco", "--exclude-standard", f":(top,glob)**/{name}")
        listing = _names("ls-tree", "-rz", "--name-only", "--full-tree", self.commit)
        return [self.from_root(path) for path in listing if posixpath.basename(path) == name]

    def same_as(self, commit: str, paths: list[str]) -> bool:
        """Whether git finds no difference from the commit in these paths."""
        sides = [commit, self.commit] if self.commit else [commit]
        inside = [path for path in paths if self.reaches(path)]
        if not inside:
            return True
        return git("--literal-pathspecs", "diff", "--quiet", *sides, "--", *inside) is not None


def _names(*arguments: str) -> list[str]:
    return (git(*arguments) or "").split("\0")[:-1]


def _commit(name: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def experiments() -> Iterator[tuple[str, Revision]]:
    """Each DVC experiment, after the commit that it began from."""
    listing = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/exps") or ""
    for line in listing.splitlines():
        # An experiment is refs/exps/AB/CDEF.../NAME, after the commit ABCDEF...
        if len(parts := line.split("/")) == 5:
            yield "".join(parts[2:4]), Revision(parts[-1], line.split()[0])


def _experiment(name: str) -> str | None:
    by_baseline = {baseline: one.commit for baseline, one in experiments() if one.name == name}
    if len(by_baseline) > 1 and (head := _commit("HEAD")) in by_baseline:
        return by_baseline[head]
    if len(set(by_baseline.values())) > 1:
        raise TunelineError(
            f"Several experiments are named {name!r}. Give a commit from `dvc exp show -A --sha`."
        )
    return next(iter(by_baseline.values()), None)


def _missing(what: str) -> TunelineError:
    if git("rev-parse", "--is-shallow-repository") == "true":
        return TunelineError(
            f"This shallow clone lacks {what}. Fetch it with "
            "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`."
        )
    return TunelineError(
        f"This repository lacks {what}. Give a commit, branch, tag or DVC experiment, "
        "or get it with `git fetch`."
    )


def resolve(name: str) -> Revision:
    if name == WORKSPACE:
        return Revision(name, None)
    if commit := _commit(name) or _experiment(name) or _commit(f"origin/{name}"):
        return Revision(name[:7] if name == commit else name, commit)
    if project_prefix() is None:
        raise TunelineError("This folder is not in a git repository. Go to the project's folder.")
    if name == "HEAD":
        # Before the first commit, HEAD holds no files.
        return Revision(name, name)
    raise _missing(f"the revision {name!r}")


def merge_base(base: Revision, head: Revision) -> Revision:
    commit = git("merge-base", base.commit or "HEAD", head.commit or "HEAD")
    if commit is None:
        raise _missing(f"a common ancestor of {base.name!r} and {head.name!r}")
    return base if commit == base.commit else Revision(commit[:7], commit)
