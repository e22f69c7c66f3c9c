"""The user's feature function. `applying` is all that predicting needs."""
