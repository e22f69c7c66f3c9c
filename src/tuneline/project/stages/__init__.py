"""The four stages. Each has a `run()` that loads, computes and writes."""
