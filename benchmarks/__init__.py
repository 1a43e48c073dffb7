"""Measurements for docs/performance.md: `python -m benchmarks DATA_FOLDER [TOPIC...]`."""
