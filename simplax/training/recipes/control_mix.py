"""Training rows that show each control over its whole range."""

import collections
import random
from collections.abc import Iterator, Sequence

import numpy as np

from input_pipeline.encoding.controls import measure, word_ranks
from input_pipeline.encoding.examples import words_of
from simplax.training.recipes.rows import Row

_BIN = 0.1
_RAREST_BIN = 0.02  # A share. Emptier bins hold oddities, which should not be drawn the most.
_OWN_LEVEL_SHARE = 0.5


def control_mix(pairs: Sequence[Row], rows: int) -> Iterator[Row]:
    """Yields `rows` different pairs, the likelier as their measures are rarer.

    Half are given as `plain` whatever their style, or the level would tell what a control should.
    """
    rng = random.Random(0)
    pairs = [pair for pair in pairs if not pair["needs_context"]]
    ranks = word_ranks(pair[side] for pair in pairs for side in ("source", "target"))
    measured = [
        measure(words_of([one["source"]]), words_of([one["target"]]), ranks) for one in pairs
    ]
    weights = np.zeros(len(pairs))
    for bins in np.round(np.array(measured) / _BIN).T:
        counts = collections.Counter(bins)
        weights += [1 / max(counts[one], _RAREST_BIN * len(pairs)) for one in bins]
    drawn = np.random.default_rng(0).choice(
        len(pairs), min(rows, len(pairs)), replace=False, p=weights / weights.sum()
    )
    for pair in map(pairs.__getitem__, drawn):
        style = pair["style"] if rng.random() < _OWN_LEVEL_SHARE else "plain"
        yield {"source": pair["source"], "target": pair["target"], "style": style}
