"""Measuring what would make a score flatter, and asking the user about it."""

from tuneline.data.leaks.checks import Findings, check_rows
from tuneline.data.leaks.columns import UnusedColumn

__all__ = ["Findings", "UnusedColumn", "check_rows"]
