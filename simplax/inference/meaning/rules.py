"""The few rules that always hold, whatever the risk allowed."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from input_pipeline.text import english
from input_pipeline.text.tokens import VERBATIM
from input_pipeline.text.word_classes import stem
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.qualifiers import KEPT, NEGATION, OPPOSITES
from simplax.inference.meaning.quantities import find_quantities, implies
from simplax.metrics.facts import sentence_starts

_PUNCTUATION = english.words(". , ; : ? ! - – — … / ( ) [ ] “ ” ‘ ’ & %")
_CLOSERS = english.STOPS | english.words(", ; :")


class Fault(NamedTuple):
    """A broken rule, in words that follow "the rewrite", and the source's words at stake."""

    reason: str
    places: Sequence[int] = ()


def find_faults(comparison: Comparison, is_ordinary: Callable[[str], bool]) -> Iterator[Fault]:
    """Yields each rule that a rewrite breaks.

    Args:
        comparison: The source and its rewrite.
        is_ordinary: Whether a word that opens a sentence is an ordinary one, and so no name.
    """
    yield from _verbatim(comparison)
    yield from _numbers(comparison)
    yield from _names(comparison, is_ordinary)
    yield from _qualifiers(comparison)
    yield from _quotations(comparison)
    yield from _form(comparison)


def quoted_spans(words: Sequence[str]) -> Iterator[range]:
    """Yields the words of each quotation, with its marks. An open one runs to the end."""
    start, closer = None, ""
    for place, word in enumerate(words):
        if start is None and (word == "“" or (word == "‘" and "’" in words[place:])):
            start, closer = place, "”" if word == "“" else "’"
        elif word == closer or (word == "”" and not closer):
            yield range(start or 0, place + 1)
            start, closer = None, "none"
    if start is not None:
        yield range(start, len(words))


def quote(words: Sequence[str]) -> str:
    """Words as a reason shows them."""
    return f"“{' '.join(words).replace('␣', ' ')}”"


def _verbatim(found: Comparison) -> Iterator[Fault]:
    """Addresses, placeholders, signs and words with unusual letters come back as they were."""

    def is_verbatim(word: str) -> bool:
        is_sign = not word[0].isalnum() and word not in _PUNCTUATION and word not in english.CLITICS
        is_foreign = any(letter.isalnum() and not letter.isascii() for letter in word)
        return is_sign or is_foreign or bool(VERBATIM.fullmatch(word.replace("␣", " ")))

    before, after = (
        collections.Counter(map(str.lower, side)) for side in (found.source, found.output)
    )
    for place, word in enumerate(found.source):
        if is_verbatim(word) and after[word.lower()] < before[word.lower()]:
            yield Fault(f"loses {quote([word])}", [place])
    for word in found.output:
        if is_verbatim(word) and not before[word.lower()]:
            yield Fault(f"adds {quote([word])}")


def _numbers(found: Comparison) -> Iterator[Fault]:
    before, after = list(find_quantities(found.source)), list(find_quantities(found.output))
    for old in before:
        same = [new for new in after if new.value == old.value]
        word = quote([found.source[old.place]])
        if not same:
            yield Fault(f"loses the number {word}", [old.place])
        elif not any(new.sign == old.sign and old.unit in ("", new.unit) for new in same):
            yield Fault(f"changes the sign or unit of {word}", range(old.place, old.place + 2))
    known = {one.value for one in before}
    for new in after:
        is_single = found.output[new.place].lower() == "one"  # "a year" may become "one year".
        if new.value not in known and not is_single and not implies(found.source, new.value):
            yield Fault(f"invents the number {quote([found.output[new.place]])}")


def _names(found: Comparison, is_ordinary: Callable[[str], bool]) -> Iterator[Fault]:
    def names(words: Sequence[str], others: Sequence[str]) -> Iterator[int]:
        """The places of the names in `words` that `others` lack."""
        known = {stem(part) for word in others for part in (word, *word.split("-"))}
        for place, (word, opens) in enumerate(zip(words, sentence_starts(words), strict=True)):
            head = word.split("-")[0]
            is_name = word[0].isupper() and word != "I" and not (opens and is_ordinary(word))
            if is_name and stem(word) not in known and stem(head) not in known:
                yield place

    for place in names(found.output, found.source):
        yield Fault(f"invents the name {quote([found.output[place]])}")
    for place in names(found.source, found.output):
        if place:  # The first word has a capital anyway.
            yield Fault(f"loses the name {quote([found.source[place]])}", [place])


def _qualifiers(found: Comparison) -> Iterator[Fault]:
    source, output = found.source, found.output
    for kind in KEPT:
        before, after = kind.places(source), kind.places(output)
        if len(before) > kind.most(output):
            places = list(itertools.chain(*before))
            yield Fault(
                f"loses {kind.name}: {quote(source[before[0].start : before[0].stop])}", places
            )
        allowed = kind.most(source)  # A split may repeat a qualifier.
        if len(after) > allowed and (kind is NEGATION or not allowed):
            yield Fault(f"adds {kind.name}: {quote(output[after[-1].start : after[-1].stop])}")
    for pair in OPPOSITES:
        for one, other in (pair, pair[::-1]):
            before, after = one.places(source), other.places(output)
            if len(before) > one.most(output) and len(after) > other.most(source):
                places = list(itertools.chain(*before))
                yield Fault(f"turns “{one.name}” into “{other.name}”", places)


def _quotations(found: Comparison) -> Iterator[Fault]:
    def quotations(words: Sequence[str]) -> dict[tuple[str, ...], range]:
        """The mark before a closing quote may change, since it belongs to the sentence."""
        spans = {}
        for span in quoted_spans(words):
            inner = list(words[span.start : span.stop])
            if len(inner) > 2 and inner[-2] in (",", "."):
                del inner[-2]
            spans[tuple(inner)] = span
        return spans

    before, after = quotations(found.source), quotations(found.output)
    for words, span in before.items():
        if words not in after:
            yield Fault("changes words in quotation marks", span)
    if after.keys() - before.keys():
        yield Fault("puts new words in quotation marks")


def _form(found: Comparison) -> Iterator[Fault]:
    source, output = found.source, found.output
    closer = _closer(source)
    if _closer(output) != closer:
        yield Fault("changes the closing mark" if _closer(output) else "stops in mid-sentence")
    if closer not in english.STOPS and _stops(output) > _stops(source):
        yield Fault("turns a fragment into sentences")
    for opening, closing in english.BRACKETS.items():
        if output.count(opening) - output.count(closing) != source.count(opening) - source.count(
            closing
        ):
            yield Fault("leaves a bracket open")
    if _doubled(output) - _doubled(source):
        yield Fault("repeats itself")


def _closer(words: Sequence[str]) -> str:
    last = next((word for word in reversed(words) if word not in english.CLOSING_MARKS), "")
    if last in _CLOSERS or last in ("and", "or"):  # A list item may end on either word.
        return last
    return "." if last.endswith(".") else ""


def _stops(words: Sequence[str]) -> int:
    return sum(word in english.STOPS for word in words)


def _doubled(words: Sequence[str]) -> set[tuple[str, ...]]:
    """The phrases that come twice in a row, also if the second is a gloss in brackets."""
    lower = tuple(word.lower() for word in words if word != "(")
    starts = itertools.product(range(len(lower)), range(1, 9))
    return {
        lower[at : at + n] for at, n in starts if lower[at : at + n] == lower[at + n : at + 2 * n]
    }
