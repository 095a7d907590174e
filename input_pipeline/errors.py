"""How problems reach the user."""

import difflib
import logging
from collections.abc import Iterable

log = logging.getLogger("simplax")


class InputError(ValueError):
    """Something the user can mend. The message is one line that names the cause."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest valid choice, or all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(wrong, choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(choices)}"
