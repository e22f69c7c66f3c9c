"""Scores on the test rows: intervals, curves and importance."""
