"""Gives each rewrite a risk, with reasons, and says how much it helps."""

import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from input_pipeline.encoding.tally import OPENING_WORDS
from input_pipeline.text import english
from input_pipeline.text.edits import swap_name
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.lexicon import WEIGHTS, Lexicon
from simplax.inference.meaning.referents import Referent, find_referents, is_wrong, with_glue
from simplax.inference.meaning.rules import Fault, find_faults, quote
from simplax.inference.meaning.signals import Opinion, judge_signals, word_signals

COEFFICIENTS = WEIGHTS / "coefficients.json"

_EXPLAINED_FROM = 0.1  # A lower risk needs no reasons.
_WRONG_REFERENT = 0.05  # The chance that one is wrong, where the words do not show it.
_DOUBTFUL = 0.25  # Of one word.


@dataclasses.dataclass(frozen=True)
class Assessment:
    """What the check makes of one rewrite.

    Attributes:
        risk: The probability that it is wrong, lacks a fact or is garbled. 1 if it breaks a rule.
        benefit: The probability that it is both sound and easier to read.
        reasons: Why it is at risk, the gravest first, in words that follow "the rewrite".
        doubtful: The places of the source's words that a second try should keep.
        breaks_rule: Whether no limit on risk lets it pass.
    """

    risk: float = 0.0
    benefit: float = 0.0
    reasons: tuple[str, ...] = ()
    doubtful: tuple[int, ...] = ()
    breaks_rule: bool = False


class _Open(NamedTuple):
    """A rewrite that breaks no rule."""

    rest: Comparison  # Its source has the granted edits too.
    places: list[int]  # Where each word of that source was.
    readings: list[str]  # What it takes each reference to mean.


class MeaningCheck:
    """The one check on every model's rewrites.

    Args:
        judge: A `Judge`. With none, the risk rests on the lexicon alone and needs no download.
        taught: Swaps that a user's own pairs vouch for, as `Edit.swap` writes them.
    """

    def __init__(
        self,
        judge: Callable[[list[Comparison]], list[Opinion]] | None = None,
        taught: Container[str] = (),
    ) -> None:
        self.lexicon = Lexicon.bundled()
        self._judge, self._taught = judge, taught

    def assess(self, comparisons: Sequence[Comparison]) -> list[Assessment]:
        """Returns an assessment of each rewrite, in order."""
        cases = {found: self._apply_rules(found) for found in dict.fromkeys(comparisons)}
        rests = list(dict.fromkeys(one.rest for one in cases.values() if isinstance(one, _Open)))
        opinions = dict(zip(rests, self._judge(rests), strict=True)) if self._judge else {}
        results = {
            found: self._close(one, opinions.get(one.rest)) if isinstance(one, _Open) else one
            for found, one in cases.items()
        }
        return [results[found] for found in comparisons]

    def _apply_rules(self, found: Comparison) -> Assessment | _Open:
        """Grants taught swaps and referents, and settles what the rules alone can."""
        if found.source == found.output:
            return Assessment()
        taught, places = found.granting(self._taught_edits(found))
        named = find_referents(taught)
        rest, moved = taught.granting(with_glue(named, taught))
        places = [places[at] for at in moved]
        faults = [
            Fault(_reading(one, taught, "wrongly ")) for one in named if is_wrong(one, taught)
        ]
        faults += find_faults(rest, self.lexicon.is_ordinary)
        if faults:
            reasons = tuple(dict.fromkeys(fault.reason for fault in faults))
            doubtful = {places[at] for fault in faults for at in fault.places if at < len(places)}
            return Assessment(1.0, 0.0, reasons, tuple(sorted(doubtful)), True)
        readings = [_reading(one, taught) for one in named]
        if not rest.spans and (named or taught.source != found.source):
            return _with_referents(Assessment(benefit=1.0), readings)
        return _Open(rest, places, readings)

    def _close(self, case: _Open, opinion: Opinion | None) -> Assessment:
        weighed = self._weigh(case.rest, opinion)
        doubtful = tuple(case.places[at] for at in weighed.doubtful)
        return _with_referents(dataclasses.replace(weighed, doubtful=doubtful), case.readings)

    def _taught_edits(self, found: Comparison) -> Iterator[tuple[slice, slice]]:
        """The longest taught swap that each edit opens with, if there is one."""
        if not self._taught:
            return
        for spans in found.spans:
            for old, new in itertools.product(*map(_openings, spans)):
                if swap_name(found.source[old], found.output[new]) in self._taught:
                    yield old, new
                    break

    def _weigh(self, found: Comparison, opinion: Opinion | None) -> Assessment:
        fitted = _coefficients()["words" if opinion is None else "judge"]
        values = word_signals(found, self.lexicon) if opinion is None else judge_signals(opinion)
        risk = _logistic(fitted["risk"], values)
        benefit = (1 - risk) * _logistic(fitted["benefit"], values)
        if opinion is None:
            lost = self.lexicon.doubts(found)
            added = dict.fromkeys(self.lexicon.unexplained(found), _DOUBTFUL)
        else:
            lost = {
                at: opinion.source_doubt[at]
                for old, _ in found.spans
                for at in range(old.start, old.stop)
            }
            added = {
                at: opinion.output_doubt[at]
                for _, new in found.spans
                for at in range(new.start, new.stop)
            }
        # The most doubtful edit is named even if it is under the bar.
        bar = min(max([*lost.values(), *added.values()], default=0.0), _DOUBTFUL)
        reasons = _reasons(found, lost, added, bar) if risk >= _EXPLAINED_FROM else ()
        bar = min(max(lost.values(), default=0.0), _DOUBTFUL)
        return Assessment(risk, benefit, reasons, tuple(at for at in lost if lost[at] >= bar))


def _openings(span: slice) -> list[slice]:
    """The span's first words, the most of them first."""
    stop = min(span.stop, span.start + OPENING_WORDS)
    return [slice(span.start, end) for end in range(stop, span.start, -1)]


def _reading(referent: Referent, found: Comparison, how: str = "") -> str:
    reference, name = found.source[referent.reference], found.output[referent.name]
    return f"{how}takes {quote(reference)} to mean {quote(name)}"


def _with_referents(assessment: Assessment, readings: Sequence[str]) -> Assessment:
    """Naming a referent always helps, if it is the right one."""
    if not readings:
        return assessment
    sound = (1 - assessment.risk) * (1 - _WRONG_REFERENT) ** len(readings)
    reasons = (*assessment.reasons, *readings)
    return dataclasses.replace(assessment, risk=1 - sound, benefit=sound, reasons=reasons)


def _reasons(
    found: Comparison, lost: Mapping[int, float], added: Mapping[int, float], bar: float
) -> tuple[str, ...]:
    ranked = []
    for old, new in found.spans:
        doubts = [lost.get(at, 0.0) for at in range(old.start, old.stop)]
        doubts += [added.get(at, 0.0) for at in range(new.start, new.stop)]
        removed, put = found.source[old], found.output[new]
        if max(doubts) < bar:
            continue
        if english.STOPS & set(put) and not english.STOPS & set(removed):
            reason = f"splits the sentence after {quote(found.source[: old.start][-2:])}"
        elif removed and put:
            reason = f"turns {quote(removed)} into {quote(put)}"
        else:
            reason = f"loses {quote(removed)}" if removed else f"adds {quote(put)}"
        ranked.append((-max(doubts), reason))
    return tuple(reason for _, reason in sorted(ranked)[:3]) or ("may change the meaning",)


def _logistic(weights: Mapping[str, float], values: Mapping[str, float]) -> float:
    total = sum(weight * values.get(name, 1.0) for name, weight in weights.items())  # With a bias.
    return 1 / (1 + math.exp(-total))


@functools.cache
def _coefficients() -> dict[str, Any]:
    return json.loads(COEFFICIENTS.read_bytes())
