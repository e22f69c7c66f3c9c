"""A project: `init`, `upgrade`, `adopt`, `export` and the stages."""
