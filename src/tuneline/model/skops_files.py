"""skops files with repeatable bytes, which load only the types that are trusted."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tuneline.errors import TunelineError

SCHEMA = "schema.json"
PLAIN_TYPES = frozenset(
    [f"builtins.{name}" for name in ("dict", "list", "tuple", "str", "int", "float", "bool")]
    + [
        f"numpy.{name}"
        for name in ("ndarray", "dtype", "float32", "float64", "int32", "int64", "bool")
    ]
)


class UntrustedError(TunelineError):
    pass


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict) and "__loader__" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)


def _zipped(members: dict[str, bytes], schema: Any) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        for name, member in (members | {SCHEMA: json.dumps(schema).encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED, compresslevel=1)
    return written.getvalue()


def dumps(content: object) -> bytes:
    """skops names things by memory address and time, so renumber them in order of use."""
    import skops.io

    numbers: dict[object, int] = {}
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(content))) as saved:
        schema, members = json.loads(saved.read(SCHEMA)), {}
        for node in _nodes(schema):
            if "__id__" in node:
                node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if "file" in node:
                old = node["file"]
                node["file"] = (
                    f"{numbers.setdefault(old, len(numbers) + 1)}.{old.rpartition('.')[2]}"
                )
                members[node["file"]] = saved.read(old)
    return _zipped(members, schema)


def with_modules_renamed(content: bytes, renamed: Callable[[str], str]) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    schema = json.loads(members[SCHEMA])
    for node in _nodes(schema):
        node["__module__"] = renamed(node["__module__"])
    return _zipped(members, schema)


def held_types(content: bytes) -> set[str]:
    import skops.io

    with zipfile.ZipFile(io.BytesIO(content)) as saved:
        nodes = _nodes(json.loads(saved.read(SCHEMA)))
        held = {f"{node['__module__']}.{node['__class__']}" for node in nodes}
    return held.union(skops.io.get_untrusted_types(data=content))


def loads(content: bytes, trusted: Iterable[str] = ()) -> Any:
    """Raises one of `archive.DAMAGE` if the bytes are not a whole skops file."""
    import skops.io

    allowed = PLAIN_TYPES.union(trusted)
    if extra := sorted(held_types(content) - allowed):
        raise UntrustedError(
            f"The model holds types that tuneline does not load by itself: {json.dumps(extra)}. "
            "If you made it, name them in custom.NAME.trust in params.yaml, with "
            "`predict --trust`, or in `tuneline.load(path, trusted=[...])`."
        )
    return skops.io.loads(content, trusted=sorted(allowed))
