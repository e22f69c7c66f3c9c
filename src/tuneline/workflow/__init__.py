"""Fit, tune and evaluate on a Dataset, with no files and no printing."""
