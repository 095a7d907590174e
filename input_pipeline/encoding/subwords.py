"""The subword text codec, for a T5 backbone.

T5 cannot spell many characters, and may garble an address. Each word or quantity that has one is
swapped for a sentinel token on the way in, and swapped back on the way out.
"""

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from input_pipeline.encoding.codec import Codec, EncodedSource, Growth, Piece
from input_pipeline.encoding.examples import Example, Words
from input_pipeline.encoding.hiding import hidden_spans
from input_pipeline.encoding.rendering import is_attached, plain_marks
from input_pipeline.encoding.tally import Tally
from input_pipeline.encoding.unigram import unigram_tokenizer
from input_pipeline.encoding.vocabulary import BOS, EOS, PAD, Vocabularies, Vocabulary
from input_pipeline.graphs.graph import Edge
from input_pipeline.text import english
from input_pipeline.text.tokens import tokenize

SWAPPED_IDS = (1, EOS)  # Our ids are T5's with these two swapped, which puts its end token at ours.
SUBWORD_LABEL = "subword"  # Of the edge from each later subword of a word to its first.

_SPACE = "▁"
_UNWRITABLE = BOS  # T5's <unk>.
_LEVEL_WORDS = {"light": "light", "medium": "plain", "strong": "short"}


Hidden = Mapping[Words, int]  # From each hidden run of words to its sentinel's id.


class Split(NamedTuple):
    """Words as subwords."""

    ids: list[int]
    firsts: list[int]  # For each word, the subword that holds its first character.

    def spread(self, values: Sequence[int]) -> list[int]:
        """From a value for each word to one for each subword: the greatest among its words."""
        spread = [0] * len(self.ids)
        spans = itertools.pairwise([*self.firsts, len(self.ids)])
        for (first, end), value in zip(spans, values, strict=True):
            for place in range(first, max(end, first + 1)):
                spread[place] = max(spread[place], value)
        return spread


class SubwordCodec(Codec):
    """T5's SentencePiece vocabulary.

    Args:
        subwords: Each subword and its log-probability, in T5's order.
        size: The rows of the model's tables, which may be more than there are subwords.
        written: The subwords that targets most often add to their sources, commonest first.
    """

    def __init__(
        self, subwords: Sequence[tuple[str, float]], size: int, written: Sequence[str] = ()
    ) -> None:
        entries = list(subwords)
        first, second = SWAPPED_IDS
        entries[first], entries[second] = entries[second], entries[first]
        self.input_size = self.generated_size = size
        self.unwritable = (PAD, _UNWRITABLE, *range(len(entries), size))
        self._written = written
        self._texts = [text for text, _ in entries]
        self._ids = {text: index for index, text in enumerate(self._texts)}
        self._sentinels = [
            self._ids[t] for t in reversed(self._texts) if t.startswith("<extra_id_")
        ]
        self._letters = {text for text in self._texts if len(text) == 1} - {_SPACE}
        special = {PAD, _UNWRITABLE, EOS, *self._sentinels}
        self._tokenize = functools.lru_cache(200_000)(
            unigram_tokenizer(entries, _UNWRITABLE, special)
        )
        self._split_source = functools.lru_cache(4096)(lambda w: self.split(w, self.hide(w)))

    def hide(self, words: Words) -> Hidden:
        """Gives a sentinel to each run of `words` that T5 must not see."""
        runs = (words[span.start : span.stop] for span in hidden_spans(words, self._can_spell))
        return dict(zip(dict.fromkeys(runs), self._sentinels, strict=False))

    def split(self, words: Sequence[str], hidden: Hidden) -> Split:
        """Cuts words into subwords, spaced as ordinary text has them, since T5 knows that."""
        spans = {span.start: span for span in hidden_spans(words, self._can_spell)}
        parts: list[str | int] = [""]  # Text to split further, or a sentinel's id.
        starts: list[int] = []  # In characters, where a sentinel counts as one.
        length = 0
        while (place := len(starts)) < len(words):
            if not place or not is_attached(words[place - 1], words[place]):
                parts.append(_SPACE)
                length += 1
            if span := spans.get(place):
                starts += [length] * len(span)
                parts += [hidden.get(tuple(words[span.start : span.stop]), _UNWRITABLE), ""]
                length += 1
            else:
                starts.append(length)
                text = plain_marks(words[place])
                parts[-1] = f"{parts[-1]}{text}"
                length += len(text)
        ids: list[int] = []
        sizes: list[int] = []
        for part in parts:
            own = [part] if isinstance(part, int) else self._tokenize(part)
            ids += own
            sizes += [1 if isinstance(part, int) else len(self._texts[index]) for index in own]
        ends = list(itertools.accumulate(sizes))
        return Split(ids, [min(bisect.bisect_right(ends, start), len(ids) - 1) for start in starts])

    def source_length(self, example: Example) -> int:
        return len(self._split_source(example.source).ids) + 1

    def encode_source(self, example: Example) -> EncodedSource:
        split = self._split_source(example.source)
        marks = split.spread([place in example.keep for place in range(len(example.source))])
        return EncodedSource([*split.ids, EOS], [*split.ids, EOS], [], marks)

    def encode_target(self, example: Example) -> list[int]:
        return [*self.split(example.target, self.hide(example.source)).ids, EOS]

    def encode_words(self, words: Sequence[str]) -> list[int]:
        return self.split(words, {}).ids

    def level_id(self, level: str) -> int:
        return self._tokenize(_SPACE + _LEVEL_WORDS[level])[-1]

    def edges(self, example: Example) -> list[Edge]:
        """The graph over subwords. A word's edges go to its first subword."""
        ids, firsts = self._split_source(example.source)
        moved = [
            Edge(firsts[head], label, firsts[tail]) for head, label, tail in example.edges or ()
        ]
        for first, end in itertools.pairwise([*firsts, len(ids)]):
            moved += [Edge(later, SUBWORD_LABEL, first) for later in range(first + 1, end)]
        return [edge for edge in dict.fromkeys(moved) if edge.head != edge.tail]

    def decode(self, ids: Sequence[int], attended: Sequence[int], example: Example) -> list[Piece]:
        # A hidden run passes through the tokeniser as a placeholder, so that it stays whole.
        names = {index: f"{{{{{index}}}}}" for index in self._sentinels}
        runs = {names[index]: run for run, index in self.hide(example.source).items()}
        text = "".join(names.get(index) or self._texts[index].replace(_SPACE, " ") for index in ids)
        words = tokenize(text.strip()).words
        return _align([word for name in words for word in runs.get(name, [name])], example.source)

    def usual_spelling(self, word: str) -> str | None:
        """Lower case for a word that T5 holds whole in lower case. Others may be names."""
        # T5 spells "a" and "he" in two pieces.
        is_plain = (
            _SPACE + word.lower() in self._ids or word.capitalize() in english.SENTENCE_OPENERS
        )
        return word.lower() if is_plain else None

    def keys(self, example: Example) -> tuple[list[str], list[str]]:
        source, target = self.encode_source(example).ids, self.encode_target(example)
        return [self._texts[index] for index in source], [self._texts[index] for index in target]

    def vocabularies(self, tally: Tally) -> Vocabularies:
        return {"written": Vocabulary.from_counts(tally.uncopied).words}

    def grown(self, tally: Tally) -> Growth:
        """Subwords spell anything, so the new ones only lead the shortlist."""
        written = dict.fromkeys([*self.vocabularies(tally)["written"], *self._written])
        return Growth({"written": list(written)})

    def shortlist(self, size: int) -> tuple[int, ...]:
        """The ids that targets most often add to their sources, and then T5's commonest."""
        written = [self._ids[text] for text in self._written]
        return tuple(dict.fromkeys([*written, *range(self.generated_size)]))[:size]

    def word_ranks(self) -> Sequence[int]:
        """The id itself where it starts a lower-case word, as T5's run from common to rare."""
        ranks = [0] * self.generated_size
        for index, text in enumerate(self._texts):
            if text.startswith(_SPACE) and text[1:].isalpha() and text.islower():
                ranks[index] = index
        return ranks

    def _can_spell(self, word: str) -> bool:
        return self._letters.issuperset(plain_marks(word))


def _align(words: Sequence[str], source: Sequence[str]) -> list[Piece]:
    """Finds each run of `words` in the source, longest first, to keep its spelling and spacing."""
    places: dict[str, list[int]] = {}
    for place, word in enumerate(source):
        places.setdefault(word, []).append(place)

    def run_length(start: int, place: int) -> int:
        same = (ours == theirs for ours, theirs in zip(words[start:], source[place:], strict=False))
        return sum(itertools.takewhile(bool, same))

    pieces: list[Piece] = []
    while (start := len(pieces)) < len(words):
        opens = not start or words[start - 1] in english.STOPS
        # The renderer would put the source's first word in lower case if it moved. T5 knows better.
        found = [place for place in places.get(words[start], ()) if place or opens]
        best = max(found, key=functools.partial(run_length, start), default=None)
        pieces += [words[start]] if best is None else range(best, best + run_length(start, best))
    return pieces
