"""Counts over training pairs, from which a codec makes its vocabularies."""

import collections
import itertools
from collections.abc import Iterable, Sequence

from input_pipeline.encoding.examples import Example, Words
from input_pipeline.text.edits import find_edits, swap_name
from input_pipeline.text.word_classes import is_content

# The pairs vouch for a swap if they make it this often, and in this share of the word's uses.
_MIN_SWAPS, _MIN_SWAP_SHARE = 4, 0.012
OPENING_WORDS = 6  # The most on each side of an opening.


class Tally:
    """Counts of keys, which are a codec's words or subwords.

    Attributes:
        counts: How often each key occurs.
        uncopied: How many targets have a key that their source lacks.
    """

    def __init__(self, finds_swaps: bool = False) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self.uncopied: collections.Counter[str] = collections.Counter()
        self._finds_swaps = finds_swaps
        self._swaps: collections.Counter[tuple[str, str]] = collections.Counter()
        self._edits: set[tuple[Words, Words]] = set()
        self._spellings: collections.Counter[str] = collections.Counter()

    def add(self, example: Example, source_keys: Sequence[str], target_keys: Sequence[str]) -> None:
        """Counts one pair."""
        self.counts.update([*source_keys, *target_keys])
        self.uncopied.update(set(target_keys) - set(source_keys))
        for side in (example.source, example.target):
            inner = (word for before, word in itertools.pairwise(side) if before not in ".?!“:")
            self._spellings.update(inner)
        if self._finds_swaps:
            for edit in find_edits(example.source, example.target):
                if edit.removed and edit.added:
                    self._edits.add((tuple(edit.removed), tuple(edit.added)))
                is_short = 0 < len(edit.removed) <= 3 and 0 < len(edit.added) <= 3
                if is_short and "".join(edit.removed + edit.added).isalpha():
                    self._swaps[max(edit.removed, key=len), edit.swap] += 1

    def capitalised(self, words: Iterable[str]) -> list[str]:
        """The usual spelling of each of `words` that mostly has a capital inside a sentence."""
        usual: dict[str, str] = {}
        for spelling, _ in self._spellings.most_common():
            usual.setdefault(spelling.lower(), spelling)
        return [usual[word] for word in words if usual.get(word, word) != word]

    def swaps(self) -> list[str]:
        """The swaps of a few words that the pairs vouch for, as `Edit.swap` writes them."""
        return sorted(
            swap
            for (word, swap), count in self._swaps.items()
            if count >= max(_MIN_SWAPS, _MIN_SWAP_SHARE * self.counts[word])
        )

    def openings(self) -> list[str]:
        """The phrases that open several different edits, as "patients are advised to → you should".

        A house style changes such a phrase along with whatever follows, so no whole edit recurs.
        """
        groups = collections.defaultdict(list)
        for removed, added in self._edits:
            groups[removed[0], added[0]].append((removed, added))
        rivals = collections.Counter(removed[0] for removed, _ in self._edits)
        found = []
        for (word, _), edits in groups.items():
            if len(edits) >= max(_MIN_SWAPS, rivals[word] / 2):
                old, new = map(_shared_start, zip(*edits, strict=True))
                if any(map(is_content, old)) and any(map(is_content, new)):
                    found.append(swap_name(old, new))
        return sorted(found)


def _shared_start(phrases: Sequence[Words]) -> list[str]:
    columns = itertools.islice(zip(*phrases, strict=False), OPENING_WORDS)
    return [one[0] for one in itertools.takewhile(lambda words: len(set(words)) == 1, columns)]
