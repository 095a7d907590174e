"""What judged rewrites and the training pairs say about each swap of words."""

import dataclasses
import functools
import gzip
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from input_pipeline.text.word_classes import stem
from simplax.inference.meaning.comparison import Comparison

WEIGHTS = Path(__file__).resolve().parent / "weights"
LEXICON = WEIGHTS / "lexicon.json.gz"
NOTHING = ""  # The partner of a word that goes with nothing in its place.

_UNSEEN_DOUBT = 0.5
_PRIOR_WEIGHT = 1.0  # In sightings.
_VETTED_DOUBT = 0.2


@dataclasses.dataclass(frozen=True)
class Lexicon:
    """All words are stems.

    Attributes:
        swaps: For a word and a partner that took its place, how often that was sound, and how
            often it had to be corrected.
        plain: The words that plain English often uses.
        ordinary: The words seen in lower case.
    """

    swaps: Mapping[str, Mapping[str, tuple[float, float]]]
    plain: frozenset[str]
    ordinary: frozenset[str]

    @classmethod
    @functools.cache
    def bundled(cls) -> "Lexicon":
        """The lexicon that ships with the package."""
        saved = json.loads(gzip.decompress(LEXICON.read_bytes()))
        return cls(saved["swaps"], frozenset(saved["plain"]), frozenset(saved["ordinary"]))

    def is_ordinary(self, word: str) -> bool:
        """Whether a word that has a capital may be no name."""
        return all(stem(part) in self.ordinary for part in word.split("-"))

    def is_hard(self, word: str) -> bool:
        """Whether plain English seldom uses a word."""
        return word[0].isalpha() and stem(word) not in self.plain

    def is_term(self, word: str) -> bool:
        """Whether a word is hard and has no vetted swap, as is so of most technical terms."""
        known = self.swaps.get(stem(word), {})
        return self.is_hard(word) and all(
            self._doubt(*counts) > _VETTED_DOUBT for counts in known.values()
        )

    def doubts(self, comparison: Comparison) -> dict[int, float]:
        """For the place of each lost word, from 0 to 1, how doubtful its best partner is."""
        doubts: dict[int, float] = {}
        for place, word, partner in partners(comparison):
            doubt = self._doubt(*self.swaps.get(word, {}).get(partner, (0, 0)))
            doubts[place] = min(doubts.get(place, 1.0), doubt)
        return doubts

    def unexplained(self, comparison: Comparison) -> list[int]:
        """The places of the added words that stand for no lost word."""
        lost = [self.swaps.get(stem(comparison.source[place]), {}) for place in comparison.lost]
        return [
            place
            for place in comparison.added
            if not any(known.get(stem(comparison.output[place]), (0, 0))[0] for known in lost)
        ]

    @staticmethod
    def _doubt(sound: float, corrected: float) -> float:
        return (corrected + _PRIOR_WEIGHT * _UNSEEN_DOUBT) / (sound + corrected + _PRIOR_WEIGHT)


def partners(comparison: Comparison) -> Iterator[tuple[int, str, str]]:
    """Yields each lost word's place and stem, with each stem that may have taken its place."""
    for old, new in comparison.spans:
        near = [place for place in comparison.added if new.start - 2 <= place < new.stop + 2]
        stems = dict.fromkeys(stem(comparison.output[place]) for place in near) or [NOTHING]
        for place in comparison.lost:
            if old.start <= place < old.stop:
                yield from ((place, stem(comparison.source[place]), partner) for partner in stems)
