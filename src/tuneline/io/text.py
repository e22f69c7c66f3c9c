"""Opening a file of text, compressed or not, in its encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from pathlib import Path
from typing import IO, Any

from tuneline.errors import TunelineError, listed
from tuneline.io.header import Expected

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = "cp1252"
CODE_PAGES = [
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
    "gb18030",
    "big5hkscs",
]
SAMPLE_BYTES = 1 << 18
# Under this confidence chardet has seen signs such as £ or °, and hardly a word of any language.
UNSURE = 0.03
# An unsure guess must be this many times as likely as the commonest code page, to replace it.
CLEAR_LEAD = 3
MOST_KNOWN_WORDS = 200


def _zip_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.match(r"__MACOSX/|.*/$", name)]
        if len(names) != 1:
            raise TunelineError(
                f"{path} holds {len(names)} files ({listed(names, 5)}). Unpack it, and give the "
                "table, or the folder with the train and test files."
            )
        return archive.open(names[0])


COMPRESSIONS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _zip_member,
}


def open_bytes(path: Path) -> IO[bytes]:
    opener = COMPRESSIONS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def _sample(path: Path) -> bytes:
    """The first cells that are not ASCII, without the numbers that would drown them."""
    with open_bytes(path) as file:
        for block in iter(lambda: file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES), b""):
            is_wide = block.count(0) > len(block) / 10
            if is_wide or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return block[: len(block) // 4 * 4]
            if not block.isascii():
                cells = dict.fromkeys(re.split(b'[\0-\x1f,;"]', block))
                return b" ".join([*(cell for cell in cells if not cell.isascii()), b""]) * 4
    return b""


def _likely_pages(sample: bytes, expected: Expected) -> list[str]:
    """The code pages in which the sample spells the most of the expected words."""
    words = [word.lower() for word in (*expected.columns, *expected.words) if not word.isascii()]
    found = {}
    for page in CODE_PAGES:
        text = sample.decode(page, "replace").lower()
        found[page] = sum(word in text for word in words[:MOST_KNOWN_WORDS])
    pages = [page for page in CODE_PAGES if found[page] == max(found.values())]
    return [expected.usual_encoding] if expected.usual_encoding in pages else pages


def find_encoding(path: Path, expected: Expected) -> str:
    """Unicode shows itself, so a named encoding settles only which code page a file is in."""
    if expected.encoding:
        try:
            io.TextIOWrapper(io.BytesIO(), expected.encoding)
        except LookupError:
            raise TunelineError(
                f"data.encoding (or --encoding): {expected.encoding!r} is unknown. "
                "Give auto, or a name such as utf-8, cp1252 or gbk."
            ) from None
    sample = _sample(path)
    if not sample:
        is_code_page = expected.encoding and not expected.encoding.lower().startswith("utf")
        return str(expected.encoding) if is_code_page else "utf-8"

    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=UNICODE + _likely_pages(sample, expected),
    )
    best = guesses[0]
    if best["encoding"] in UNICODE:
        return best["encoding"].removesuffix("-sig")
    if expected.encoding:
        return expected.encoding
    if best["encoding"] is None:
        raise TunelineError(f"{path} is not text. Check that its ending fits what it holds.")
    western = max((one["confidence"] for one in guesses if one["encoding"] == WESTERN), default=0)
    return WESTERN if best["confidence"] < min(UNSURE, CLEAR_LEAD * western) else best["encoding"]


def open_text(path: Path, encoding: str) -> IO[str]:
    """Every kind of line end reads as a line feed."""
    return io.TextIOWrapper(open_bytes(path), encoding)
