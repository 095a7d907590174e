"""Finds where a rewrite names what its source only points to, as with "the latter" or "therein".

The check then reads the source as if it had that name too. Words from the context that stand for
no reference get no such leave, so they count as made up.
"""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from input_pipeline.encoding.examples import Words
from input_pipeline.text import english
from input_pipeline.text.word_classes import DETERMINERS, is_content, stem
from simplax.inference.meaning.comparison import Comparison

_ORDERED = ("former", "latter")
_PRO_FORMS = english.words(
    "it its they them their he him his she her this these those there then so same comply"
    " thereof therein thereto thereon thereby therefrom thereunder therewith thereafter"
)
_POINTERS = english.words("this these that those such said aforementioned aforesaid")
_CONJUNCTIONS = english.words("and or nor but than versus whereas while")
# They change with a name and say nothing of their own: "thereof" is "of the warrant".
_GLUE = english.words("a an the of in on to is are was were has have")
_GAP = 2  # The most words between two that were borrowed as one phrase, as in "tip of the nose".


class Referent(NamedTuple):
    """A span of the source that points back, and the output's name for it."""

    reference: slice
    name: slice


def find_referents(found: Comparison) -> list[Referent]:
    """Pairs the phrases that the rewrite borrows with the references that it drops."""

    def is_moved(referent: Referent) -> bool:
        """Whether the name stands somewhere other than in the reference's place."""
        return not any(
            _overlap(old, referent.reference) and _overlap(new, referent.name)
            for old, new in found.spans
        )

    pairs = itertools.starmap(
        Referent, itertools.product(_references(found), _borrowed_phrases(found))
    )
    referents: list[Referent] = []
    for pair in sorted(pairs, key=lambda pair: (is_moved(pair), is_wrong(pair, found))):
        if not any(
            _overlap(pair.reference, one.reference) or pair.name == one.name for one in referents
        ):
            referents.append(pair)
    return referents


def with_glue(referents: Sequence[Referent], found: Comparison) -> list[Referent]:
    """Widens each over the grammar words that changed with it, so that granting it reads well."""
    widened = []
    for one in referents:
        for old, new in found.spans:
            inside = [
                other
                for other in referents
                if _overlap(old, other.reference) or _overlap(new, other.name)
            ]
            if inside == [one] and _overlap(old, one.reference) and _overlap(new, one.name):
                reference = _widened(one.reference, old, found.source)
                widened.append(Referent(reference, _widened(one.name, new, found.output)))
                break
        else:
            widened.append(one)
    return widened


def _widened(span: slice, within: slice, words: Words) -> slice:
    start, stop = span.start, span.stop
    while start > within.start and words[start - 1].lower() in _GLUE:
        start -= 1
    while stop < within.stop and words[stop].lower() in _GLUE:
        stop += 1
    return slice(start, stop)


def is_wrong(referent: Referent, found: Comparison) -> bool:
    """Whether the words alone show that the name is not what the source points to."""
    reference, name = found.source[referent.reference], found.output[referent.name]
    if _is_abbreviation(reference[-1]):
        initials = iter(word[0].upper() for word in name)
        return not all(letter in initials for letter in reference[-1])
    order = reference[-1].lower()
    before = [word.lower() for word in _last_sentence(found.context)]
    joints = [place for place, word in enumerate(before) if word in _CONJUNCTIONS]
    if order not in _ORDERED or not joints:
        return False
    # A sentence may have several conjunctions, so any one of them may part the two.
    side = before[: joints[-1]] if order == "former" else before[joints[0] :]
    return not {stem(word) for word in name if is_content(word)} & set(map(stem, side))


def _references(found: Comparison) -> Iterator[slice]:
    """The spans that point back and are gone from the output, the most telling first."""
    source = [word.lower() for word in found.source]
    changed = [place for old, _ in found.spans for place in range(old.start, old.stop)]
    known = set(map(stem, found.context))
    for place in changed:
        is_explained = (
            _is_abbreviation(found.source[place]) and found.source[place] in found.context
        )
        if source[place] in _ORDERED or is_explained:
            yield slice(place, place + 1)
    for place in changed:
        if source[place] in _POINTERS:
            yield slice(place, place + 1 + (place + 1 in found.lost))
        elif source[place] in _PRO_FORMS:
            yield slice(place - (place > 0 and source[place - 1] in ("do", "doing")), place + 1)
    for place in found.lost:  # "The vessel" may be the ferry, unless there was a vessel before.
        if place and source[place - 1] == "the" and stem(source[place]) not in known:
            yield slice(place, place + 1)


def _borrowed_phrases(found: Comparison) -> Iterator[slice]:
    """The runs of the output that come from the context, with the grammar words inside them."""
    known, phrase = set(map(stem, found.context)), None
    for place in found.borrowed:
        between = found.output[phrase.stop : place] if phrase else ()
        if phrase and len(between) <= _GAP and all(_joins(word, known) for word in between):
            phrase = slice(phrase.start, place + 1)
            continue
        if phrase:
            yield phrase
        start = place - (place > 0 and _is_currency(found.output[place - 1]))
        phrase = slice(start, place + 1)
    if phrase:
        yield phrase


def _joins(word: str, known: set[str]) -> bool:
    return stem(word) in known or word.lower() in DETERMINERS or word == "of"


def _last_sentence(words: Words) -> Sequence[str]:
    backwards = itertools.takewhile(lambda word: word not in english.STOPS, reversed(words[:-1]))
    return list(backwards)[::-1]


def _is_abbreviation(word: str) -> bool:
    return len(word) > 1 and word.isalpha() and word.isupper()


def _is_currency(word: str) -> bool:
    return unicodedata.category(word[0]) == "Sc"


def _overlap(first: slice, second: slice) -> bool:
    return first.start < second.stop and second.start < first.stop
