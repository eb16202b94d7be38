"""Measurements against peers. Run each with `python -m benchmarks.NAME`."""
