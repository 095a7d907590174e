"""The speed benchmark: `python -m benchmarks.speed`. docs/speed.md says how arithmetic is counted."""
