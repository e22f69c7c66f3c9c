"""Numbers as people write them: `1,234.50`, `1.234,5`, `$1,200`, `12%`, `(35)`, `70 kg`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tuneline.arrays import Array
from tuneline.data.cells import Distinct, is_text

DECORATION = '[$€£¥₹%" ]'
PLAIN = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"


def _spelled(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(([{thousands}]\d\d)*([{thousands}]\d{{3}})+)"
    return rf"[+-]?(({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"


WITH_POINT, WITH_COMMA = _spelled(".", ",'’"), _spelled(",", ".'’")


@dataclass(frozen=True)
class Parsed:
    """NaN marks the gaps, and the strays: cells that are neither a value nor a known gap."""

    values: Array
    strays: Array


def _bare(text: pd.Series) -> pd.Series:
    text = text.str.normalize("NFKC").str.lower().str.replace("\u2212", "-")
    text = text.str.replace(r"(\d) (\d{3})", r"\1'\2", regex=True)
    text = text.str.replace(r"(\d) (\d{3})", r"\1'\2", regex=True)
    # Spaces between other digits stay, so that `1 2` is no number.
    text = text.str.replace(r"(\d) +(\d)", r"\1_\2", regex=True)
    text = text.str.replace(DECORATION, "", regex=True)
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def _without_shared_unit(text: pd.Series) -> pd.Series:
    """Strip a unit such as `kg`, if every number in the column that has one has the same."""
    units = text.str.extract(r"^[+-]?[\d.,']*\d([^\d\s.,'_+-][^\d]{0,9})$")[0].dropna()
    if len(units) > len(text) / 2 and units.nunique() == 1:
        return text.str.removesuffix(units.iloc[0])
    return text


def _votes(text: pd.Series) -> int:
    """Spellings that only a decimal comma explains, less those that only a point does."""
    return int(text.str.fullmatch(WITH_COMMA).sum() - text.str.fullmatch(WITH_POINT).sum())


def uses_decimal_comma(frame: pd.DataFrame, delimiter: str | None, comma_before: bool) -> bool:
    columns = [cells for _, cells in frame.head(max(20, 20_000 // frame.shape[1])).items()]
    texts = [cells.astype("str") for cells in columns if is_text(cells)]
    if not texts:
        return False
    text = _bare(pd.concat(texts).dropna().drop_duplicates())
    votes = _votes(text)
    if votes or (comma_before and delimiter != ","):
        return votes >= 0
    # With no proof either way, `1.234` is a decimal, and `1,234` is one only among semicolons.
    return delimiter == ";" and bool(text.str.fullmatch(r"-?\d+,\d{3}").any())


def _plain_numbers(cells: pd.Series) -> Array | None:
    """The quick way, for a column of nothing but plain numbers and the usual gaps."""
    text = pa.array(cells)
    try:
        if not pa.types.is_large_string(text.type):
            return None
        pc.cast(pc.filter(text[:20], pc.invert(_is_gap(text[:20]))), pa.float64())
        gaps = _is_gap(text)
        text = pc.if_else(gaps, None, text) if pc.any(gaps).as_py() else text
        return np.asarray(pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _is_gap(text: pa.Array) -> pa.Array:
    return pc.is_in(text, pa.array(["", "NA"], pa.large_string()))


def has_percent_signs(cells: pd.Series) -> bool:
    return is_text(cells) and bool(cells.astype("str").str.endswith("%").any())


def parse_numbers(cells: pd.Series, decimal_comma: bool) -> Parsed:
    no_strays = np.zeros(len(cells), bool)
    if cells.dtype.kind in "fiu":
        return Parsed(cells.to_numpy(np.float64, na_value=np.nan), no_strays)
    if cells.dtype.kind == "m":
        return Parsed(cells.dt.total_seconds().to_numpy(), no_strays)
    cells = cells.astype("str")
    if not decimal_comma and (plain := _plain_numbers(cells)) is not None:
        return Parsed(plain, no_strays)

    distinct = Distinct.of(cells)
    gaps = distinct.gaps
    if not distinct.text.str.contains(r"[0-9]|(?i:inf)").any():
        return Parsed(np.full(len(cells), np.nan), ~gaps[distinct.codes])
    text = _bare(distinct.text)
    if not text.str.fullmatch(f"{WITH_POINT}|{WITH_COMMA}").any():
        text = _without_shared_unit(text.mask(gaps).dropna()).reindex(text.index, fill_value="")
    votes = _votes(text)
    comma = votes > 0 if votes else decimal_comma
    spelled = text.str.fullmatch(WITH_COMMA if comma else WITH_POINT)
    ungrouped = text.str.replace("[.'’]" if comma else "[,'’]", "", regex=True)
    text = text.mask(spelled, ungrouped.str.replace(",", "."))
    valid = text.str.fullmatch(PLAIN).to_numpy()
    values = np.full(len(text), np.nan)
    values[valid] = text[valid].astype("float64[pyarrow]").to_numpy(np.float64)
    return Parsed(values[distinct.codes], (~valid & ~gaps)[distinct.codes])
