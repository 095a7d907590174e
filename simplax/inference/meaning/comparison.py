"""A rewrite beside its source, as every part of the check reads it."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence

from input_pipeline.encoding.examples import Words, words_of
from input_pipeline.text.edits import changed_spans
from input_pipeline.text.word_classes import is_content, stem


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The words of a source, of its rewrite, and of any context that the model read."""

    source: Words
    output: Words
    context: Words = ()

    @classmethod
    def of(cls, source: str, output: str, context: Sequence[str] = ()) -> "Comparison":
        """Makes one from texts."""
        return cls(words_of([source]), words_of([output]), words_of(context))

    @functools.cached_property
    def spans(self) -> list[tuple[slice, slice]]:
        """Each changed span of the source, and what the output has there."""
        return list(changed_spans(self.source, self.output))

    @functools.cached_property
    def lost(self) -> list[int]:
        """The places of the source's content words that the output lacks in any form."""
        return _missing(self.source, self.output)

    @functools.cached_property
    def added(self) -> list[int]:
        """The places of the output's content words that the source lacks in any form."""
        return _missing(self.output, self.source)

    @functools.cached_property
    def borrowed(self) -> list[int]:
        """Those of `added` that the context has."""
        foreign = set(_missing(self.output, self.context))
        return [place for place in self.added if place not in foreign]

    def granting(self, edits: Iterable[tuple[slice, slice]]) -> tuple["Comparison", list[int]]:
        """Makes some edits in the source too. Also gives the old place of each of its new words.

        Args:
            edits: Spans of the source that do not overlap, each with a span of the output.
        """
        source, places = list(self.source), list(range(len(self.source)))
        for old, new in sorted(edits, key=lambda edit: edit[0].start, reverse=True):
            source[old], places[old] = self.output[new], [old.start] * len(self.output[new])
        if tuple(source) == self.source:  # A copy would have to align the words again.
            return self, places
        return dataclasses.replace(self, source=tuple(source)), places


def _missing(words: Sequence[str], others: Sequence[str]) -> list[int]:
    stems = set(map(stem, others))
    return [
        place for place, word in enumerate(words) if is_content(word) and stem(word) not in stems
    ]
