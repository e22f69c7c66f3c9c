"""Dataclasses of arrays and plain values as a zip file, whose bytes depend on nothing else."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any, BinaryIO

import numpy as np

from tuneline.arrays import Array

CONTENTS = "contents.json"
# Several times the largest forest that the limits on a tree allow at the usual size.
MOST_BYTES = 4_000_000_000
# Parsed JSON takes many times its size. This allows for millions of category names.
MOST_DESCRIBED_BYTES = 200_000_000
# What reading, or using, a file that is not whole may raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class UnknownPartError(LookupError):
    """The file names a type that the reader was not given."""


def _described(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays), "dtype": value.dtype.str, "shape": value.shape}
    if is_dataclass(value):
        saved = [one.name for one in fields(value) if one.metadata.get("saved", True)]
        parts = {name: _described(getattr(value, name), arrays) for name in saved}
        return {"type": type(value).__name__, "fields": parts}
    if isinstance(value, dict):
        return {"items": {key: _described(one, arrays) for key, one in value.items()}}
    if isinstance(value, list | tuple):
        return [_described(one, arrays) for one in value]
    return value.item() if isinstance(value, np.generic) else value


def dumps(content: object, compressed: bool = True) -> bytes:
    arrays: list[Array] = []
    described = json.dumps(_described(content, arrays)).encode()
    method, written = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED, io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        archive.writestr(zipfile.ZipInfo(CONTENTS), described, method, compresslevel=1)
        for number, array in enumerate(arrays, 1):
            archive.writestr(zipfile.ZipInfo(str(number)), array.tobytes(), method, compresslevel=1)
    return written.getvalue()


def opened(file: BinaryIO) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    sizes = {member: member.file_size for member in archive.infolist()}
    described = sum(size for member, size in sizes.items() if member.filename.endswith(".json"))
    if sum(sizes.values()) > MOST_BYTES or described > MOST_DESCRIBED_BYTES:
        raise MemoryError
    return archive


def loads(content: bytes, types: Iterable[type]) -> Any:
    """Builds nothing but the given dataclasses. Raises one of DAMAGE if the file is not whole."""
    known = {kind.__name__: kind for kind in types}

    def built(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(built, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            # Reading a member whole verifies its checksum, and NumPy takes no objects from bytes.
            stored = archive.read(unread.pop(str(node["array"])))
            return np.frombuffer(stored, node["dtype"]).reshape(node["shape"])
        if "items" in node:
            return {key: built(one) for key, one in node["items"].items()}
        if node["type"] not in known:
            raise UnknownPartError(node["type"])
        kind = known[node["type"]]
        saved = {one.name for one in fields(kind) if one.metadata.get("saved", True)}
        if extra := set(node["fields"]) - saved:
            raise UnknownPartError(f"{node['type']}.{min(extra)}")
        return kind(**{name: built(one) for name, one in node["fields"].items()})

    with opened(io.BytesIO(content)) as archive:
        unread = {member.filename: member for member in archive.infolist()}
        return built(json.loads(archive.read(CONTENTS)))
