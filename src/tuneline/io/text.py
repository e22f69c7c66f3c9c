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

import pyarrow as pa

from tuneline.errors import TunelineError, listed
from tuneline.io.header import Expected

WESTERN = "cp1252"
LATIN_PAGES = [WESTERN, "cp1250", "cp1254", "cp1257"]
# Cyrillic, Greek, Japanese and simplified Chinese; then Hebrew, Arabic, Thai, Korean and Big5.
COMMON_PAGES = [*LATIN_PAGES, "cp1251", "cp1253", "cp932", "gb18030"]
CODE_PAGES = [*COMMON_PAGES, "cp1255", "cp1256", "cp874", "cp949", "big5hkscs"]
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
SAMPLE_BYTES = 1 << 18
LONGEST_LINE = 10_000_000
# Under this confidence chardet has seen signs such as £ or °, and hardly a word of any language.
UNSURE = 0.03
# An unsure guess must be this many times as likely as the commonest code page, to replace it.
CLEAR_LEAD = 3
# A few short words fit several alphabets about as well, so the rarer pages need this lead.
RARE_LEAD = 1.5
MOST_KNOWN_WORDS = 200
# What a wrong code page makes of words: no character, two alphabets in one word, signs among
# letters, or the halves of Japanese letters. chardet knows languages, and needs more text for that.
GARBLE = re.compile(
    "[\\ufffd\\ue000-\\uf8ff]"
    "|(?<=[A-Za-z0-9])[\\u0370-\\u0e7f]|[\\u0370-\\u0e7f](?=[A-Za-z])"
    "|(?<=[a-z])[\\u3000-\\uffef](?=[a-z]|\\s)"
    "|[\\u201a\\u0192\\u2020\\u2021\\u02c6\\u2030\\xa4\\xa6\\xa8\\xac\\xaf\\xb6\\xb8]"
    "|(?<=[^\\W\\d])[\\xa1-\\xa9\\xb1\\xbc-\\xbf\\xd7\\xf7](?=[^\\W\\d])"
)
# A page is ruled out if it garbles this share of the bytes outside ASCII more than the best does.
MOST_GARBLE = 0.15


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
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
    ".zip": _zip_member,
}


def open_bytes(path: Path) -> IO[bytes]:
    opener = COMPRESSIONS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def _is_wide(block: bytes) -> bool:
    marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return block.count(0) > len(block) / 10 or block.startswith(marks)


def _sample(path: Path) -> bytes:
    """The first cells that are not ASCII, without the numbers that would drown them."""
    line_bytes = 0
    with open_bytes(path) as file:
        for block in iter(lambda: file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES), b""):
            line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
            if line_bytes > 2 * LONGEST_LINE:
                break
            if _is_wide(block):
                return block[: len(block) // 4 * 4]
            if not block.isascii():
                cells = dict.fromkeys(re.split(b'[\0-\x1f,;"]', block))
                return b" ".join(cell for cell in cells if not cell.isascii())
    return b""


def _is_utf8(sample: bytes) -> bool:
    """Also with a few bytes that are not, which reading will name. A code page has many."""
    outside_ascii = sum(byte > 127 for byte in sample)
    undecoded = len(sample) - len(sample.decode(errors="ignore").encode())
    return undecoded <= outside_ascii / 10


def _likely_pages(sample: bytes, expected: Expected) -> list[str]:
    """The code pages in which the sample spells the most expected words, and the least garble."""
    words = [word.lower() for word in (*expected.columns, *expected.words) if not word.isascii()]
    found, garble = {}, {}
    for page in CODE_PAGES:
        text = sample.decode(page, "replace")
        found[page] = sum(map(text.lower().__contains__, words[:MOST_KNOWN_WORDS]))
        garble[page] = len(GARBLE.findall(text))
    pages = [page for page in CODE_PAGES if found[page] == max(found.values())]
    allowed = min(garble[page] for page in pages) + MOST_GARBLE * sum(one > 127 for one in sample)
    pages = [page for page in pages if garble[page] <= allowed]
    if expected.usual_encoding in pages:
        return [expected.usual_encoding]
    # The words of other scripts are runs of bytes outside ASCII.
    latin = [page for page in pages if page in LATIN_PAGES]
    return latin if latin and not re.search(b"[\x80-\xff]{2}", sample) else pages


def _guesses(sample: bytes, encodings: list[str], path: Path) -> dict[str, float]:
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=encodings,
        no_match_encoding=encodings[0],
    )
    if guesses[0]["encoding"] is None:
        raise TunelineError(f"{path} is not text. Check that its ending fits what it holds.")
    return {str(one["encoding"]): one["confidence"] for one in reversed(guesses)}


def _code_page(sample: bytes, expected: Expected, path: Path) -> str:
    pages = _likely_pages(sample, expected)
    if len(pages) == 1:
        return pages[0]
    found = _guesses(sample, pages, path)
    best = max(found, key=lambda page: found[page] / (1 if page in COMMON_PAGES else RARE_LEAD))
    return WESTERN if found[best] < min(UNSURE, CLEAR_LEAD * found.get(WESTERN, 0)) else best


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
    if _is_wide(sample):
        found = _guesses(sample, WIDE, path)
        return max(found, key=found.__getitem__)
    if _is_utf8(sample):
        return "utf-8"
    return expected.encoding or _code_page(sample, expected, path)


def open_text(path: Path, encoding: str) -> IO[str]:
    """Every kind of line end reads as a line feed."""
    return io.TextIOWrapper(open_bytes(path), encoding)


def whole_line(text: IO[str], path: Path) -> str:
    """The rest of the line. A file without line ends would otherwise fill the memory."""
    line = text.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise TunelineError(
            f"{path} has a line of over {LONGEST_LINE:,} characters. Check that it is a table, "
            "with one row on each line."
        )
    return line
