"""The numbers that a rewrite's risk and benefit are fitted to."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from input_pipeline.text import english
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.lexicon import Lexicon


class Opinion(NamedTuple):
    """What the judge makes of one rewrite."""

    labels: Float[np.ndarray, " 5"]  # The probability of each of the judge's `LABELS`.
    source_doubt: list[float]  # For each word, the probability that the rewrite needs it back.
    output_doubt: list[float]  # For each word, the probability that it is wrong.


def word_signals(found: Comparison, lexicon: Lexicon) -> dict[str, float]:
    """What the changed words alone show."""
    doubts, source, output = lexicon.doubts(found), found.source, found.output
    changed = sum(len(source[old]) + len(output[new]) for old, new in found.spans)
    stops = [sum(word in english.STOPS for word in side) for side in (source, output)]
    hard = [sum(map(lexicon.is_hard, side)) for side in (source, output)]
    counts = {
        "doubt": sum(doubts.values()),
        "terms_lost": sum(lexicon.is_term(source[place]) for place in found.lost),
        "words_lost": len(found.lost),
        "words_cut": max(len(found.lost) - len(found.added), 0),
        "unexplained": len(lexicon.unexplained(found)),
        "edits": len(found.spans),
        "changed": changed,
        "splits": max(stops[1] - stops[0], 0),
        "eased": max(hard[0] - hard[1], 0),
        "length": len(source),
    }
    values = {name: math.log1p(count) for name, count in counts.items()}
    values["worst_doubt"] = max(doubts.values(), default=0.0)
    return values


def judge_signals(opinion: Opinion) -> dict[str, float]:
    """Its two log odds. Beside these, the signals of the words add nothing."""
    wrong, dropped, garbled, no_easier, good = (float(one) + 1e-4 for one in opinion.labels)
    return {
        "unsound": math.log((wrong + dropped + garbled) / (no_easier + good)),
        "easier": math.log(good / no_easier),
    }
