"""Whether a revision's file or folder is the one that DVC hashed."""

import hashlib
import itertools
import json
import math
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from tuneline.params import parse_yaml
from tuneline.reporting.locks import Recorded, is_inside
from tuneline.reporting.revisions import Revision

LFS_POINTER = b"version https://git-lfs"
# git may have changed any text file's line ends, and each such file doubles the listings to try.
MOST_LISTINGS = 4096


def _md5(content: bytes = b"") -> "hashlib._Hash":
    return hashlib.md5(content, usedforsecurity=False)


def _file_hashes(chunks: Iterator[bytes], is_legacy: bool) -> list[str]:
    """The hash as the file is, then with the line ends that DVC may have seen. LFS has none."""
    first = next(chunks, b"")
    if first.startswith(LFS_POINTER):
        return []
    old, new = (b"\r\n", b"\n") if is_legacy else (b"\n", b"\r\n")
    plain, converted = _md5(), _md5()
    is_text = b"\0" not in first
    for chunk in itertools.chain([first], chunks):
        plain.update(chunk)
        if is_text:
            converted.update(chunk.replace(old, new))
    hashes = [plain, converted] if is_text else [plain]
    return list(dict.fromkeys(one.hexdigest() for one in hashes))


def _listings(hashes: list[list[str]]) -> Iterable[Iterable[str]]:
    if math.prod(map(len, hashes)) <= MOST_LISTINGS:
        return itertools.product(*hashes)
    return [[one[0] for one in hashes], [one[-1] for one in hashes]]


def same_content(one: Recorded, other: Recorded) -> bool | None:
    """None where the hashes differ only, perhaps, because DVC 2 made one of them."""
    if one.md5 != other.md5 and one.is_legacy != other.is_legacy and one.size == other.size:
        return None
    return one.md5 == other.md5


@dataclass(frozen=True)
class Contents:
    revision: Revision
    # What stages wrote, by path. A clone may have no cache, so the locks stand for these files.
    outputs: Mapping[str, Recorded]

    def matches(self, recorded: Recorded) -> bool | None:
        """None if the revision does not hold all that DVC hashed."""
        if recorded.md5.endswith(".dir"):
            if names := self.revision.files_under([recorded.path]):
                return self._folder_matches(recorded, names)
        else:
            for _, chunks in self.revision.streams([recorded.path]):
                hashes = _file_hashes(chunks, recorded.is_legacy)
                return recorded.md5 in hashes if hashes else None
        pointer = self._pointers([f"{recorded.path}.dvc"]).get(recorded.path)
        return same_content(recorded, pointer) if pointer else None

    def _pointers(self, names: list[str]) -> dict[str, Recorded]:
        found = {}
        for name, content in self.revision.read(names).items():
            for entry in parse_yaml(content, name).get("outs", []):
                path = posixpath.join(posixpath.dirname(name), entry["path"])
                if "md5" in entry:
                    found[path] = Recorded.of(entry, path, name)
        return found

    def _not_ignored(self, names: Iterable[str]) -> list[str]:
        """Apply each .dvcignore above the files, the nearest last."""
        rooted = {name: self.revision.rooted(name) for name in names}
        folders = {"", *(path[: at + 1] for path in rooted.values() for at in _slashes(path))}
        places = {self.revision.from_root(f"{one}.dvcignore"): one for one in sorted(folders)}
        ignored = dict.fromkeys(rooted, False)
        for place, content in self.revision.read(places).items():
            lines = content.decode(errors="replace").splitlines()
            rules = GitIgnoreSpec.from_lines(map(str.strip, lines))
            for name, path in rooted.items():
                if path.startswith(places[place]):
                    rule = rules.check_file(path.removeprefix(places[place])).include
                    ignored[name] = ignored[name] if rule is None else rule
        return [name for name in rooted if not ignored[name]]

    def _folder_matches(self, recorded: Recorded, names: list[str]) -> bool | None:
        """A folder's hash is that of its sorted listing."""
        folder = recorded.path
        stand_ins = {path: one for path, one in self.outputs.items() if is_inside(path, folder)}
        stand_ins |= self._pointers([name for name in names if name.endswith(".dvc")])
        present = set(names)
        folders = {name[:at] for name in names for at in _slashes(name)}
        stand_ins = {path: stand_ins[path] for path in stand_ins.keys() - present - folders}
        kept = sorted(self._not_ignored([*names, *stand_ins]))
        hashes = {path: [one.md5] for path, one in stand_ins.items()}
        for name, chunks in self.revision.streams(name for name in kept if name in present):
            hashes[name] = _file_hashes(chunks, recorded.is_legacy)
        for listing in _listings([hashes.get(name) or [""] for name in kept]):
            entries = [
                {"md5": md5, "relpath": name.removeprefix(f"{folder}/")}
                for name, md5 in zip(kept, listing, strict=True)
            ]
            if f"{_md5(json.dumps(entries).encode()).hexdigest()}.dir" == recorded.md5:
                return True
        has_opaque_part = not all(hashes.get(name) for name in kept) or any(
            one.is_legacy or one.files is not None for one in stand_ins.values()
        )
        # A commit lacks the files that git ignores, which DVC hashes with the others.
        lacks_files = self.revision.commit is not None and len(kept) < (recorded.files or 0)
        return None if has_opaque_part or lacks_files else False


def _slashes(path: str) -> list[int]:
    return [place for place, character in enumerate(path) if character == "/"]
