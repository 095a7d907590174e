"""The weights inside this package, by name."""

from pathlib import Path

_WEIGHTS = Path(__file__).resolve().parent / "weights"

MODELS = {"sdiss": _WEIGHTS / "sdiss-small", "sdiss-small": _WEIGHTS / "sdiss-small"}
PARSERS = {"dm-parser": _WEIGHTS / "dm-parser"}
