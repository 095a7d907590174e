"""Writes out a sentence's hypotheses, and picks the most helpful of those that are sound."""

import dataclasses
import functools
from collections.abc import Callable, Container, Sequence

from input_pipeline.encoding.codec import Codec, Piece
from input_pipeline.encoding.controls import splits
from input_pipeline.encoding.examples import Example, Words
from input_pipeline.encoding.rendering import piece_words, render, render_tokenized
from input_pipeline.text.grade import reading_grade
from input_pipeline.text.language import is_english
from input_pipeline.text.spelling import respelled
from input_pipeline.text.tokens import Sentence, tokenize
from simplax.decoding.decoder import Candidate
from simplax.inference.editing.facts import lost_facts
from simplax.inference.editing.glossary import Glossary, Replaced, Rule, Terms, words_of_term
from simplax.inference.meaning.check import Assessment, MeaningCheck
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.results import Alternative, SentenceResult
from simplax.inference.safe_edits import with_safe_edits


@dataclasses.dataclass(frozen=True)
class Hypothesis:
    """A rewrite as text, with the search's score and the check's assessment.

    Attributes:
        text: As it would stand in the output, after the glossary.
        comparison: What the model read beside what it wrote.
        is_usable: False if it cannot stand in the text, with or without the guard.
        replaced: The glossary's terms that the model itself brought in, with their replacements.
    """

    text: str
    score: float
    assessment: Assessment
    comparison: Comparison
    is_usable: bool = True
    replaced: tuple[tuple[str, str], ...] = ()

    @functools.cached_property
    def grade(self) -> float:
        """The text's reading grade."""
        return reading_grade(self.text)

    @property
    def changed_words(self) -> int:
        """How many tokens it takes out and puts in."""
        spans = self.comparison.spans
        return sum(span.stop - span.start for both in spans for span in both)


@dataclasses.dataclass
class Draft:
    """A sentence on its way through a model, with every hypothesis so far.

    Attributes:
        sentence: What the model reads. A glossary's replacements are already in it, so the check
            takes them as given.
        example: The same, with its context and annotations.
        context: What the model reads around it.
        veto: Says why a text cannot take the sentence's place in its passage, if it cannot.
        source: The sentence as it was given, if the glossary changed it.
        replaced: Each term that the glossary replaced in it, with its replacement.
        is_quoted: Whether all of it lies in a quotation, where no glossary applies.
    """

    sentence: Sentence
    example: Example
    context: Words = ()
    veto: Callable[[str], str | None] = lambda output: None
    source: str = ""
    replaced: tuple[tuple[str, str], ...] = ()
    is_quoted: bool = False
    hypotheses: list[Hypothesis] = dataclasses.field(default_factory=list)
    details: dict[str, float] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.source = self.source or self.sentence.text

    def replacements_in(self, words: Words) -> list[range]:
        """The places where `words` have one of the replacements."""
        uses = Terms(Rule(words_of_term(use)) for _, use in self.replaced)
        return [match.span for match in uses.find(words)]


@dataclasses.dataclass(frozen=True)
class Chooser:
    """The choice under one call's options.

    Attributes:
        max_risk: None takes the likeliest hypothesis, whatever its risk.
        glossary: The terms to protect and to replace.
        swaps: If given, only safe edits and these swaps of words are kept.
        grade: If given, the gentlest hypothesis that reaches it wins, or else the nearest.
        alternatives: How many sound rewrites a result lists.
        score_weight: How much the search's score counts in a hypothesis's merit.
        min_merit: If given, a rewrite of less merit is not worth its risk.
        split: If true, the guard prefers a hypothesis that splits. If false, none may.
    """

    codec: Codec
    check: MeaningCheck
    tokenized: bool = False
    max_risk: float | None = None
    glossary: Glossary = dataclasses.field(default_factory=Glossary)
    swaps: Container[str] | None = None
    grade: float | None = None
    alternatives: int = 0
    score_weight: float = 0.0
    min_merit: float | None = None
    split: bool | None = None

    def add(self, drafts: Sequence[Draft], candidates: Sequence[Sequence[Candidate]]) -> None:
        """Writes out and assesses each draft's new candidates, all in one batch."""
        written = []
        for draft, own in zip(drafts, candidates, strict=True):
            seen = {(one.text, one.replaced) for one in draft.hypotheses}
            for candidate in own:
                pieces = self._edited(draft, candidate.pieces)
                text = self.write(draft.sentence, pieces)
                final = self._with_glossary(draft, text)
                # A copy ends the search for a rewrite only if the model itself prefers it.
                is_late_copy = self.min_merit is not None and seen and text == draft.sentence.text
                if (final.text, final.made) not in seen and not is_late_copy:
                    seen.add((final.text, final.made))
                    words = _words_as_written(draft.sentence, pieces, text, self.tokenized)
                    found = Comparison(draft.sentence.words, words, draft.context)
                    written.append((draft, candidate, final, found))
        assessments = self.check.assess([found for *_, found in written])
        for (draft, candidate, final, found), assessed in zip(written, assessments, strict=True):
            fault = None if self.tokenized else self._fault(draft, candidate, final.text, found)
            draft.hypotheses.append(
                Hypothesis(
                    final.text, candidate.score, fault or assessed, found, not fault, final.made
                )
            )

    def best(self, draft: Draft) -> Hypothesis | None:
        """The hypothesis to use, or None if the source must stay."""
        return next(iter(self._ranked(draft)), None)

    def reaches_grade(self, text: str) -> bool:
        """Whether a text is at or below the grade. With no grade to reach, every text is."""
        return self.grade is None or reading_grade(text) <= self.grade

    def result(self, draft: Draft) -> SentenceResult:
        """What becomes of the sentence."""
        best = self.best(draft)
        earlier = draft.hypotheses[: draft.hypotheses.index(best)] if best else draft.hypotheses
        faults = tuple(self._main_reason(one) for one in earlier if not self.passes(one))
        if best is None:
            return self._without_rewrite(draft, faults)
        is_glossary_alone = draft.replaced and best.text == draft.sentence.text
        return SentenceResult(
            draft.source,
            best.text,
            kept_because="the best rewrite changes nothing" if is_glossary_alone else None,
            rejected=faults,
            details=draft.details,
            risk=round(best.assessment.risk, 3),
            reasons=best.assessment.reasons,
            lost=lost_facts(best.comparison, best.assessment, self.check.lexicon),
            replaced=(*draft.replaced, *best.replaced),
            alternatives=self._alternatives(draft),
            misses_grade=not self.reaches_grade(best.text),
        )

    def unchanged(self, draft: Draft, reason: str) -> SentenceResult:
        """The source with the glossary's replacements, in the form that outputs have."""
        source = draft.sentence
        is_respelled = self.tokenized or source.pretokenized
        output = self.write(source, range(len(source.tokens))) if is_respelled else source.text
        misses = not self.reaches_grade(output) and is_english(source.words)
        return SentenceResult(
            draft.source, output, reason, replaced=draft.replaced, misses_grade=misses
        )

    def write(self, source: Sentence, pieces: Sequence[Piece]) -> str:
        """Pieces as ordinary text, or in the papers' form."""
        if self.tokenized:
            return render_tokenized(source, pieces)
        return render(source, pieces, self.codec.usual_spelling)

    def protected(self, draft: Draft, words: Words) -> list[range]:
        """The places in `words` of each protected term, and of the draft's replacements."""
        return [*self.glossary.protected(words), *draft.replacements_in(words)]

    def passes(self, hypothesis: Hypothesis) -> bool:
        """Whether a hypothesis is sound enough, and helps enough, to be used."""
        is_worthwhile = self.min_merit is None or self._score(hypothesis) >= self.min_merit
        return self._is_sound(hypothesis) and is_worthwhile

    def _is_sound(self, hypothesis: Hypothesis) -> bool:
        found = hypothesis.assessment
        is_safe = self.max_risk is None or (found.risk <= self.max_risk and not found.breaks_rule)
        return hypothesis.is_usable and is_safe

    def _main_reason(self, hypothesis: Hypothesis) -> str:
        if self._is_sound(hypothesis):
            return "helps too little for its risk"
        return next(iter(hypothesis.assessment.reasons), "may change the meaning")

    def _ranked(self, draft: Draft) -> list[Hypothesis]:
        """The hypotheses that may be used, best first."""
        ranked = [one for one in draft.hypotheses if self.passes(one)]
        if self.max_risk is not None:
            ranked.sort(
                key=lambda one: (self.split and _splits(one.comparison), self._score(one)),
                reverse=True,
            )
        if self.grade is None:
            return ranked
        target, start = self.grade, reading_grade(draft.sentence.text)
        easier = [one for one in ranked if one.grade < start]
        return sorted(easier, key=lambda one: (max(one.grade, target), one.changed_words))

    def _score(self, hypothesis: Hypothesis) -> float:
        """Its merit, or with no guard the search's own score. A copy is just good enough."""
        if self.max_risk is None:
            return hypothesis.score
        if self.min_merit is not None and not hypothesis.changed_words:
            return self.min_merit
        found = hypothesis.assessment
        return found.benefit - found.risk + self.score_weight * hypothesis.score

    def _alternatives(self, draft: Draft) -> tuple[Alternative, ...]:
        """With no guard they are the search's own list, which may hold a copy of the source."""
        if not self.alternatives:
            return ()
        different: dict[str, Hypothesis] = {}
        for one in self._ranked(draft):
            if self.max_risk is None or one.text != draft.source:
                different.setdefault(one.text, one)
        return tuple(
            Alternative(
                one.text,
                round(self._score(one), 3),
                round(one.assessment.risk, 3),
                one.assessment.reasons,
                round(one.score, 3),
                lost_facts(one.comparison, one.assessment, self.check.lexicon),
            )
            for one in list(different.values())[: self.alternatives]
        )

    def _without_rewrite(self, draft: Draft, faults: tuple[str, ...]) -> SentenceResult:
        if faults:
            likeliest = next(one for one in draft.hypotheses if not self.passes(one))
            kept = self.unchanged(draft, f"the best rewrite {faults[0]}")
            is_doubted = likeliest.is_usable and not self._is_sound(likeliest)
            reasons = likeliest.assessment.reasons if is_doubted else ()
        else:
            reason = "no rewrite is easier" if draft.hypotheses else "no rewrite was found"
            kept, reasons = self.unchanged(draft, reason), ()
        return dataclasses.replace(kept, rejected=faults, details=draft.details, reasons=reasons)

    def _with_glossary(self, draft: Draft, text: str) -> Replaced:
        """A model may write a term that the source did not have."""
        if not self.glossary.replaces or draft.is_quoted or text == draft.sentence.text:
            return Replaced(text)
        sentence = tokenize(text, pretokenized=False)
        spared = {place for span in draft.replacements_in(sentence.words) for place in span}
        return self.glossary.apply(sentence, spared)

    def _edited(self, draft: Draft, pieces: Sequence[Piece]) -> Sequence[Piece]:
        if self.tokenized:
            return pieces
        source = draft.sentence
        if self.swaps is not None and self.max_risk is not None:
            pieces = with_safe_edits(source.words, piece_words(source, pieces), self.swaps)
        around = (*source.words, *draft.example.before, *draft.example.after)
        return [respelled(one, around) if isinstance(one, str) else one for one in pieces]

    def _fault(
        self, draft: Draft, candidate: Candidate, text: str, found: Comparison
    ) -> Assessment | None:
        def fault(reason: str, places: Sequence[int] = ()) -> Assessment:
            return Assessment(1.0, 0.0, (reason,), tuple(places), breaks_rule=True)

        if not candidate.complete:
            return fault("runs past the length limit")
        if not any(word[0].isalnum() for word in found.output):
            return fault("has no words")
        if self.split is False and _splits(found):
            return fault("splits the sentence")
        kept = {
            " ".join(found.output[at] for at in span).lower()
            for span in self.protected(draft, found.output)
        }
        for span in self.protected(draft, found.source):
            term = " ".join(found.source[at] for at in span)
            if term.lower() not in kept:
                return fault(f"loses “{term}”", span)
        vetoed = draft.veto(text)
        return fault(vetoed) if vetoed else None


def _splits(found: Comparison) -> bool:
    return splits(found.source, found.output)


def _words_as_written(
    source: Sentence, pieces: Sequence[Piece], text: str, tokenized: bool
) -> Words:
    """Rendering mends capitals, articles and doubled marks, and the check must see the result."""
    if (
        tokenized
        or source.words != tokenize(source.text).words
        or list(pieces) == list(range(len(source.tokens)))
    ):
        return tuple(piece_words(source, pieces))
    return tokenize(text).words
