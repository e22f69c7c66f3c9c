"""The project's files as a commit, an experiment or the workspace has them."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tuneline.errors import TunelineError
from tuneline.git import git, git_bytes, project_prefix

WORKSPACE = "workspace"


@dataclass(frozen=True)
class Revision:
    name: str
    # None for the workspace.
    commit: str | None

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of each path that is a file here."""
        paths = [path for path in paths if "\n" not in path]
        if self.commit is None:
            return {path: Path(path).read_bytes() for path in paths if Path(path).is_file()}
        paths = [
            path for path in paths if not Path(path).is_absolute() and ".." not in Path(path).parts
        ]
        request = "".join(f"{self.commit}:./{path}\n" for path in paths).encode()
        output = git_bytes("cat-file", "--batch", stdin=request)
        if output is None:
            raise TunelineError(f"git cannot read the files of {self.name}. Run `git fetch`.")
        answers, found = io.BytesIO(output), {}
        for path in paths:
            header = answers.readline().split()
            if header and header[-1].isdigit():
                content = answers.read(int(header[-1]) + 1)[:-1]
                if header[1] == b"blob":
                    found[path] = content
        return found

    def files_under(self, folders: list[str]) -> list[str]:
        if self.commit is None:
            inside = (path for folder in folders for path in Path(folder).rglob("*"))
            return [
                path.as_posix()
                for path in inside
                if path.is_file() and "__pycache__" not in path.parts
            ]
        listing = git("--literal-pathspecs", "ls-tree", "-rz", "--name-only", self.commit, *folders)
        return listing.split("\0")[:-1] if listing and folders else []


def _commit(name: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def _experiment(name: str) -> str | None:
    listing = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/exps") or ""
    # An experiment is refs/exps/AB/CDEF.../NAME, after the commit ABCDEF... that it began from.
    by_baseline = {
        "".join(parts[2:4]): commit
        for commit, parts in ((line.split()[0], line.split("/")) for line in listing.splitlines())
        if len(parts) == 5 and parts[-1] == name
    }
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
