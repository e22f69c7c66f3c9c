"""Column kinds. Each is a module with a subclass of `Kind`, and a line in `KINDS`."""

from dataclasses import replace

from tuneline.data.cells import Distinct
from tuneline.data.kinds.category import Category
from tuneline.data.kinds.date import Date
from tuneline.data.kinds.kind import Candidate, Given, Kind, LeftOut
from tuneline.data.kinds.number import Number
from tuneline.data.kinds.text import Text
from tuneline.data.parsing import MissingCodes
from tuneline.data.schema import Column
from tuneline.io.table import Table

# In the order in which they are tried. The last one takes any column.
KINDS: dict[str, type[Kind]] = {"date": Date, "number": Number, "text": Text, "category": Category}


def infer_column(table: Table, name: str, given: Given) -> Column | LeftOut:
    """Decide a column's kind and format from its training cells."""
    if given.date and not given.kind:
        given = replace(given, kind="date")
    cells = Distinct.of(MissingCodes(given.missing).blanked(table.frame[name]))
    candidate = Candidate(table, name, cells, given)
    kinds = [KINDS[given.kind]] if given.kind else KINDS.values()
    column = next(filter(None, (kind.infer(candidate) for kind in kinds)))
    return replace(column, missing=list(given.missing)) if isinstance(column, Column) else column
