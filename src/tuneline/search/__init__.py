"""The search: optimisers, racing and blending."""
