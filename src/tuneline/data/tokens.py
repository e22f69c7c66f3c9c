"""Text as a row of hashed tokens, so that it fits among the other features and holds no word.

A token's code has 30 bits: a hash of its stem, a hash of all of it, and a flag. It is kept as the
float32 with those bits, which no arithmetic may touch. NaN fills the rest of a row.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache
from itertools import chain, islice

import numpy as np

from tuneline.arrays import Array
from tuneline.hashing import scramble

# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese characters, and Hangul, whose words are phrases.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
# `\w` leaves out the accents and vowel signs that Hebrew, Arabic and the Indic scripts need.
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
SYMBOLS = "!?$%@#\u2600-\u27bf\U0001f300-\U0001faff"
LETTER = f"(?:[^\\W_{UNSPACED}]|[{MARKS}])"
ASCII_TOKEN = r"[a-z0-9]+(?:'[a-z0-9]+)*|[!?$%@#]"
# In a script without spaces each character is a token, so that runs of tokens are its n-grams.
TOKEN = f"{LETTER}+(?:'{LETTER}+)*|[{UNSPACED}{SYMBOLS}]"
# Words that begin alike for this long mostly mean alike.
STEM_LETTERS = 5
STEM_BITS, REST_BITS, IS_CHARACTER = 19, 11, 1
# The bits of the least ordinary float32. Smaller ones may be flushed to zero.
OFFSET = 1 << 23
ROWS_AT_ONCE = 2000
CHARACTERS_A_WORD = 1.8
# These classes of characters are slow to compile, and most tables have no text.
_compiled = cache(re.compile)


def tokens_of(text: str) -> list[str]:
    if text.isascii():
        return _compiled(ASCII_TOKEN).findall(text.lower())
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return _compiled(TOKEN).findall(text)


def unspaced_characters(text: str) -> int:
    return 0 if text.isascii() else len(_compiled(f"[{UNSPACED}]").findall(text))


def word_count(text: str) -> float:
    """Words of letters between spaces, so that neither a code nor a web address has several."""
    characters = unspaced_characters(text)
    pieces = [] if characters > len(text) / 2 else text.split()
    words = sum(any(map(str.isalpha, one)) and not any(map(str.isdigit, one)) for one in pieces)
    return words + characters / CHARACTERS_A_WORD


class _Codes(dict[str, int]):
    def __missing__(self, token: str) -> int:
        stem = zlib.crc32(token[:STEM_LETTERS].encode()) % (1 << STEM_BITS)
        rest = zlib.crc32(token[STEM_LETTERS:].encode()) % (1 << REST_BITS) & ~IS_CHARACTER
        self[token] = code = stem << REST_BITS | rest | unspaced_characters(token)
        return code


def token_slots(texts: Iterable[str], width: int) -> Array:
    """A row for each text. One with too many tokens keeps its beginning and its end."""
    parts: list[Array] = [np.empty((0, width), np.float32)]
    remaining, codes, head = iter(texts), _Codes(), width - width // 4
    while some := list(islice(remaining, ROWS_AT_ONCE)):
        rows = []
        for text in some:
            tokens = tokens_of(text)
            del tokens[head : max(head, len(tokens) - width + head)]
            rows.append(list(map(codes.__getitem__, tokens)))
        is_used = np.arange(width) < np.array(list(map(len, rows)))[:, None]
        found = np.fromiter(chain.from_iterable(rows), np.uint32) + np.uint32(OFFSET)
        parts.append(np.full(is_used.shape, np.nan, np.float32))
        parts[-1][is_used] = found.view(np.float32)
    return np.concatenate(parts)


def token_codes(slots: Array) -> tuple[Array, Array]:
    """Each token's row and code, in the order of reading."""
    is_used = ~np.isnan(slots)
    codes = slots[is_used].astype(np.float32, copy=False).view(np.uint32) - np.uint32(OFFSET)
    return np.repeat(np.arange(len(slots)), is_used.sum(axis=1)), codes.astype(np.uint64)


def text_keys_of(rows: Array, codes: Array) -> tuple[Array, Array]:
    """The rows that have tokens, and for each a hash of them all."""
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    return rows[starts], np.add.reduceat(scramble(codes, 0), starts)
