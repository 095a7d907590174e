"""The weights inside this package, by name."""

from pathlib import Path

_WEIGHTS = Path(__file__).resolve().parent / "weights"

MODELS = {name: _WEIGHTS / name for name in ("sdiss", "sdiss-large", "sdiss-small")}
PARSERS = {"dm-parser": _WEIGHTS / "dm-parser"}
