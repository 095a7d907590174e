"""Measurements, each one command: `python -m benchmarks.NAME`. They find public data through $SIMPLAX_DATA."""
