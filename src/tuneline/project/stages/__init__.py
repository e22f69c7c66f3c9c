"""The five stages. Each has a `run()` that loads, computes and writes."""
