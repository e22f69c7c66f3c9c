"""Making and editing a project: `init` and `adopt`."""
