"""Varies training pairs, so that a model learns what to do with and without each request."""

import dataclasses
import random
from collections.abc import Sequence

from input_pipeline.encoding.controls import naming
from input_pipeline.encoding.examples import Controls, Example
from input_pipeline.settings import TextSettings
from input_pipeline.text.edits import changed_spans
from input_pipeline.text.word_classes import GRAMMAR_WORDS

_NAMING_SHARE = 0.5  # Of the pairs that correct no rewrite.
_NAMED_AT_ONCE = (1, 1, 2, 2, 3, 4)
_MARKING_SHARE = 0.5  # Of the pairs that name no control.


@dataclasses.dataclass(frozen=True)
class WithRequests(Sequence[Example]):
    """A view of training pairs in which some name controls, and some mark words to keep.

    What a pair asks for depends only on its index, so a resumed run sees the same.
    """

    examples: Sequence[Example]
    text: TextSettings
    always_naming: bool = False

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]
        if index >= len(self):
            raise IndexError(index)
        example, rng = self.examples[index], random.Random(index)
        names: list[str] = []
        if self.text.levels:
            # A correction is a lesson in what to write when nothing is asked.
            if self.always_naming or (not example.rejected and rng.random() < _NAMING_SHARE):
                names = rng.sample(Controls._fields, rng.choice(_NAMED_AT_ONCE))
            example = dataclasses.replace(example, controls=naming(example.controls, names))
        if self.text.keep_marks and not names and rng.random() < _MARKING_SHARE:
            example = _with_marks(example, rng)
        return example


def _with_marks(example: Example, rng: random.Random) -> Example:
    """Marks a few words that the target keeps, and undoes a few swaps to mark those words too.

    Without the second kind, a mark would never go against what the model wants to do.
    """
    source, target = example.source, list(example.target)
    kept = [place for place, word in enumerate(source) if word in target]
    keep = {place for place in kept if len(source[place]) > 4 and rng.random() < 0.15}
    if example.rejected:
        keep |= {place for place in kept if source[place] not in example.rejected}
    for old, new in reversed(list(changed_spans(source, target))):
        removed, added = source[old], target[new]
        is_swap = (
            len(removed) == 1 and 0 < len(added) <= 2 and all(map(_is_content, [*removed, *added]))
        )
        if is_swap and rng.random() < 0.7:
            target[new] = removed
            keep.add(old.start)
    return dataclasses.replace(example, target=tuple(target), keep=tuple(sorted(keep)))


def _is_content(word: str) -> bool:
    return word.isalpha() and word.islower() and word not in GRAMMAR_WORDS
