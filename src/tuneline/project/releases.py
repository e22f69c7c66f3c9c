"""What `init` wrote in earlier releases, so that `upgrade` can tell a user's edits from ours.

released/VERSION/ holds each file that differs from the release before.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tuneline.project.yaml_edit import YamlFile

RELEASED = Path(__file__).with_name("released")


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def released_files(name: str) -> list[Path]:
    """Each form that the file has had, oldest first."""
    return sorted(RELEASED.glob(f"*/{name}"), key=lambda path: version_key(path.parent.name))


def released_tree(path: Path) -> dict[str, Any]:
    return YamlFile(path.read_bytes(), path).tree()


def _keys(tree: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, value in tree.items():
        yield (*path, key)
        if isinstance(value, dict):
            yield from _keys(value, (*path, key))


def params_origin(params: dict[str, Any], current: dict[str, Any]) -> Path | None:
    """The released params.yaml that these params began as, or None if they are of this version.

    tuneline.version cannot say, since earlier releases had users write a new version in it. So the
    origin is the last release most of whose new keys are present.
    """
    paths = released_files("params.yaml")
    keys = [set(_keys(tree)) for tree in [*map(released_tree, paths), current]]
    present = set(_keys(params))
    origin: Path | None = paths[0]
    for path, before, after in zip([*paths[1:], None], keys, keys[1:], strict=False):
        added = after - before
        if len(added & present) > len(added) / 2:
            origin = path
    return origin
