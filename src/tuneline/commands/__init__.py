"""Commands that apply a model or score predictions, outside the pipeline."""
