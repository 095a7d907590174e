"""Control features (Martin et al. 2020): measured on each training pair, chosen when decoding."""

import collections
import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from input_pipeline.encoding.examples import Controls, Example
from input_pipeline.settings import ControlSettings
from input_pipeline.text import english

_LONG_WORD = 8  # Letters.


@dataclasses.dataclass(frozen=True)
class PairControls:
    """The annotator that measures controls. A word's rarity is its rank in the training text."""

    training_texts: Callable[[], Iterable[str]]
    corpus_fingerprint: str

    @property
    def fingerprint(self) -> str:
        return f"controls:{self.corpus_fingerprint}"

    def annotate(self, examples: Iterable[Example]) -> Iterator[Example]:
        ranks = word_ranks(self.training_texts())
        for example in examples:
            yield dataclasses.replace(
                example, controls=measure(example.source, example.target, ranks)
            )


def word_ranks(texts: Iterable[str]) -> dict[str, int]:
    """Numbers the texts' words from 1, the commonest first."""
    counts = collections.Counter(word for text in texts for word in text.lower().split())
    return {word: rank for rank, (word, _) in enumerate(counts.most_common(), start=1)}


def measure(source: Sequence[str], target: Sequence[str], ranks: Mapping[str, int]) -> Controls:
    """Returns how `target` differs from `source`. `ranks` counts words from the commonest."""
    from rapidfuzz.distance import Levenshtein  # Only training needs it.

    if not source or not target:
        return Controls()
    before, after = " ".join(source).lower(), " ".join(target).lower()
    replaced = sum(edit.tag == "replace" for edit in Levenshtein.editops(before, after))
    return Controls(
        length=len(after) / len(before),
        kept=1 - replaced / max(len(before), len(after)),
        rarity=_rarity(after.split(), ranks) / _rarity(before.split(), ranks),
        split=float(splits(source, target)),
    )


def splits(source: Sequence[str], target: Sequence[str]) -> bool:
    """Whether `target` has more sentences than `source`."""
    return _inner_stops(target) > _inner_stops(source)


def with_chosen_controls(example: Example, settings: ControlSettings) -> Example:
    """Returns the example under the level and controls that decoding asks for at its length."""
    tokens = max(len(example.source), 1)
    is_split = 0 < settings.split_from <= tokens
    length = settings.split_length if is_split else settings.length
    length = max(length, min(settings.min_tokens / tokens, 1.0))
    controls = Controls(length, settings.kept, settings.rarity, float(is_split))
    return dataclasses.replace(
        example, controls=naming(controls, settings.forced), level=example.level or settings.level
    )


def naming(controls: Controls, names: Collection[str]) -> Controls:
    """Returns `controls` with all but `names` left unnamed."""
    return controls._replace(**{name: math.nan for name in Controls._fields if name not in names})


def is_plain(words: Sequence[str], settings: ControlSettings) -> bool:
    """Short, and with no long word but names."""
    return len(words) <= settings.plain_tokens and not any(
        len(word) >= _LONG_WORD and word.isalpha() and (word.islower() or word == words[0])
        for word in words
    )


def _rarity(words: Sequence[str], ranks: Mapping[str, int]) -> float:
    """The third quartile of the words' log ranks."""
    logs = sorted(math.log(1 + ranks.get(word, len(ranks) + 1)) for word in words if word.isalpha())
    return logs[3 * len(logs) // 4] if logs else 1.0


def _inner_stops(words: Sequence[str]) -> int:
    return sum(word in english.STOPS for word in words[:-2])
