"""Optimisers, racing, the fit cache and the workers."""
