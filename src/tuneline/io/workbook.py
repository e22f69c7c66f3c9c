"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tuneline.errors import TunelineError, listed
from tuneline.io.header import TOP_ROWS, Expected, find_header
from tuneline.io.table import WORKBOOK, Table


def read_workbook(path: Path, expected: Expected) -> Iterator[Table]:
    """The one sheet whose header holds the expected names."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(error) from None
    tops = {
        name: sheet.head(TOP_ROWS).astype(str).fillna("").values.tolist()
        for name, sheet in sheets.items()
    }
    header = find_header(tops, expected.columns, path)
    if len(alike := [name for name, top in tops.items() if header.names in top]) > 1:
        raise TunelineError(
            f"{path} has the same header on the sheets {listed(alike)}. "
            "Join them, or save the one that you mean as a file of its own."
        )
    cells = sheets[header.layout].iloc[header.row + 1 :]
    cells = cells.set_axis(expected.names(header.names, path), axis=1).set_axis(cells.index + 1)
    yield Table(cells.mask(cells == "").infer_objects(), str(path), WORKBOOK)
