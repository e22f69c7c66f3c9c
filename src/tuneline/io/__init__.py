"""Files: one library call for each format."""
