"""The weights inside this package, by name."""

from pathlib import Path

_WEIGHTS = Path(__file__).resolve().parent / "weights"

MODELS = {name: _WEIGHTS / name for name in ("suc", "suc-small")}
