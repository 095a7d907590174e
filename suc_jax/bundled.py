"""The weights inside this package, by name."""

from pathlib import Path

_SMALL = Path(__file__).resolve().parent / "weights" / "suc-small"

MODELS = {"suc": _SMALL, "suc-small": _SMALL}
