"""A fitted model and its file: all that predicting needs."""
