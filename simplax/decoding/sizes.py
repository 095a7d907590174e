"""How many sentences and tokens a pass takes, on each kind of device."""

import jax

ACCELERATOR_ROWS = (32, 256)  # For each device. The first is for retries and short texts.
_CPU_ROWS = (8, 32)
# From about this many tokens a pass, a backbone keeps a CPU multiplying, not waiting for weights.
# More rows only add padding and finished sentences, and longer drafts more rejected tokens.
_CPU_TOKENS = 16
_LONGEST_DRAFT = 8


def batch_sizes(asked: int = 0, on_backbone: bool = False, beams: int = 1) -> tuple[int, ...]:
    """The numbers of rows that a batch may have. `asked`, if not 0, is the greatest."""
    own: tuple[int, ...]
    if jax.default_backend() != "cpu":
        own = tuple(rows * jax.local_device_count() for rows in ACCELERATOR_ROWS)
    else:
        own = (-(-_CPU_TOKENS // max(beams, 2)),) if on_backbone else _CPU_ROWS
    if not asked:
        return own
    return (own[0], asked) if asked >= 2 * own[0] else (asked,)


def draft_length(rows: int) -> int:
    """How many tokens of each row a pass of greedy search reads."""
    if jax.default_backend() != "cpu":
        return _LONGEST_DRAFT
    return min(max(_CPU_TOKENS // rows, 2), _LONGEST_DRAFT)
