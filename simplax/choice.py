"""Picks one of a sentence's hypotheses and writes it out."""

import dataclasses
from collections.abc import Sequence

from input_pipeline.codec import Piece, WordCodec
from input_pipeline.rendering import piece_words, render, render_tokenized
from input_pipeline.tokens import Sentence
from simplax.decoding.decoder import Candidate, Decoded
from simplax.guard import find_fault


@dataclasses.dataclass(frozen=True)
class SentenceResult:
    source: str
    output: str
    kept_because: str | None = None  # Why the source stands in place of the model's output.
    details: dict[str, float] = dataclasses.field(default_factory=dict)


def choose(
    source: Sentence, decoded: Decoded, codec: WordCodec, tokenized: bool, guard: bool
) -> SentenceResult:
    """The best hypothesis with no fault, or else the source. The papers' form takes the best as it is."""
    faults = []
    for candidate in decoded.candidates:
        if tokenized or not (fault := _fault(source, candidate, guard)):
            return SentenceResult(
                source.text, _write(source, candidate.pieces, codec, tokenized), None, decoded.details
            )
        faults.append(fault)
    reason = f"the best rewrite {faults[0]}" if faults else "no rewrite was found"
    return dataclasses.replace(unchanged(source, codec, tokenized, reason), details=decoded.details)


def unchanged(source: Sentence, codec: WordCodec, tokenized: bool, reason: str) -> SentenceResult:
    if tokenized or source.pretokenized:
        return SentenceResult(
            source.text, _write(source, range(len(source.tokens)), codec, tokenized), reason
        )
    return SentenceResult(source.text, source.text, reason)


def _fault(source: Sentence, candidate: Candidate, guard: bool) -> str | None:
    words = piece_words(source, candidate.pieces)
    if not candidate.complete:
        return "runs past the length limit"
    if not any(word[0].isalnum() for word in words):
        return "has no words"
    return find_fault(source.words, words) if guard else None


def _write(source: Sentence, pieces: Sequence[Piece], codec: WordCodec, tokenized: bool) -> str:
    return render_tokenized(source, pieces) if tokenized else render(source, pieces, codec.usual_spelling)
