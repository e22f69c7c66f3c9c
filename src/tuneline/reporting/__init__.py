"""Reading committed results: `compare` and `report`."""
