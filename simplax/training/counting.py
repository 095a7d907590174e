"""Counts the training pairs' words or subwords, to give a model its vocabularies."""

import collections

from input_pipeline.codec import Codec, WordCodec
from input_pipeline.examples import Example
from input_pipeline.subwords import SubwordCodec
from input_pipeline.vocabulary import Vocabulary, WordCounter
from simplax.model_folder import Vocabularies
from simplax.settings import SimplifierSettings


class _Words:
    def __init__(self, codec: WordCodec) -> None:
        self._codec, self._words = codec, WordCounter()
        self.uncopied: collections.Counter[str] = collections.Counter()

    def add(self, example: Example) -> None:
        units = self._codec.units(example)
        source, target = [unit.key for unit in units], self._codec.target_keys(example, units)
        self._words.add(source, example.source)
        self._words.add(target, example.target)
        self.uncopied.update(set(target) - set(source))

    def vocabularies(self, settings: SimplifierSettings) -> Vocabularies:
        known = Vocabulary.from_counts(self._words.counts, settings.text.min_count, settings.text.max_words)
        spelled = Vocabulary(self.uncopied) if settings.train.init_from else known
        return {"words": known.words, "capitalised": self._words.capitalised(spelled)}


class _Subwords:
    def __init__(self, codec: SubwordCodec) -> None:
        self._codec = codec
        self.uncopied: collections.Counter[str] = collections.Counter()

    def add(self, example: Example) -> None:
        new = set(self._codec.encode_target(example)) - set(self._codec.encode_source(example).ids)
        self.uncopied.update(map(self._codec.text, new))

    def vocabularies(self, settings: SimplifierSettings) -> Vocabularies:
        """The backbone has its own vocabulary. `written` ranks what targets add to their sources."""
        return {"written": Vocabulary.from_counts(self.uncopied).words}


def counter_for(codec: Codec) -> _Words | _Subwords:
    if isinstance(codec, SubwordCodec):
        return _Subwords(codec)
    assert isinstance(codec, WordCodec)
    return _Words(codec)
