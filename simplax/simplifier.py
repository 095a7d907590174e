"""text → sentences → annotate → padded buckets → jitted search → choose → render → text"""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import jax

from input_pipeline.documents import document_passages
from input_pipeline.errors import InputError, log
from input_pipeline.examples import annotate_all
from input_pipeline.lines import PathLike
from input_pipeline.passages import Passage, line_passages
from input_pipeline.tokens import Sentence
from simplax.choice import SentenceResult, choose, unchanged
from simplax.config import to_settings
from simplax.family import SimplifierFamily
from simplax.model_folder import SavedModel

WINDOW = 512  # Sentences sorted by length together. Memory grows with this and not with the input.

Item = str | Mapping[str, Any]

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


@dataclasses.dataclass(frozen=True)
class Result:
    """One line, or one block of a document."""

    source: str
    output: str
    sentences: list[SentenceResult]


class Simplifier:
    """A loaded model. It compiles once for each batch shape it meets and keeps what it compiled."""

    def __init__(self, family: SimplifierFamily, saved: SavedModel) -> None:
        if saved.family != family.name:
            raise InputError(f"{saved.folder} holds a {saved.family} model, not {family.name}")
        self.settings: Any = to_settings(family.settings, saved.config)
        self._features = family.features(self.settings, saved.vocabularies())
        self._annotators = family.features.annotators(self.settings, saved.folder)
        self._decoder = family.decoder(self._features)
        self._params = jax.device_put(saved.params())

    @overload
    def simplify(self, text: Item, **options: Any) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def simplify(self, text: Iterable[Item], **options: Any) -> list[str]: ...

    def simplify(
        self, text: Any, *, beam: int | None = None, tokenized: bool = False, graphs: PathLike | None = None
    ) -> Any:
        """A string gives a string and a list gives a list. Each line is simplified on its own.

        In place of a string, {"source": ..., "before": ..., "after": ...} gives a sentence its context.
        `tokenized` gives the papers' form: one sentence a line, lower case, tokens spaced, no guard.
        `graphs` names a file with the sentences' graphs, to use in place of the parser's.
        """
        single = isinstance(text, str | Mapping)
        groups = [_lines(item) for item in ([text] if single else text)]
        passages = line_passages(itertools.chain.from_iterable(groups), not tokenized, graphs)
        lines = iter([result.output for result in self.rewrite(passages, beam=beam, tokenized=tokenized)])
        outputs = ["\n".join(itertools.islice(lines, len(group))) for group in groups]
        return outputs[0] if single else outputs

    def simplify_document(self, text: str, *, beam: int | None = None) -> str:
        """Simplifies running text or Markdown, keeping its paragraphs, headings, list marks and code."""
        passages = document_passages(_LINE_BREAK.split(text))
        return "\n".join(result.output for result in self.rewrite(passages, beam=beam))

    def rewrite(
        self,
        passages: Iterable[Passage],
        *,
        beam: int | None = None,
        tokenized: bool = False,
        window: int = WINDOW,
    ) -> Iterator[Result]:
        """Streams one result for each passage, in order."""
        beam = self.settings.decode.beam if beam is None else beam
        if beam < 1:
            raise InputError(f"the beam must be at least 1, not {beam}")
        for group in _windows(passages, window):
            done = iter(self._rewrite_sentences(group, beam, tokenized))
            for passage in group:
                results = list(itertools.islice(done, len(passage.sentences)))
                output = passage.join(result.output for result in results)
                source = passage.join(result.source for result in results)
                yield Result(source, output.strip() if tokenized else output, results)

    def _rewrite_sentences(
        self, passages: Sequence[Passage], beam: int, tokenized: bool
    ) -> list[SentenceResult]:
        if not self._features.reads_graphs and any(passage.graphs for passage in passages):
            raise InputError("this model reads no graphs, so leave them out")
        placed = [(passage.line, sentence) for passage in passages for sentence in passage.sentences]
        examples = [example for passage in passages for example in passage.examples()]
        skipped = [self._reason_to_skip(line, sentence) for line, sentence in placed]
        wanted = (example for example, reason in zip(examples, skipped, strict=True) if not reason)
        decoded = iter(self._decoder.decode(self._params, list(annotate_all(wanted, self._annotators)), beam))
        codec, guard = self._features.codec, self.settings.decode.guard
        return [
            unchanged(sentence, codec, tokenized, reason)
            if reason
            else choose(sentence, next(decoded), codec, tokenized, guard)
            for (_, sentence), reason in zip(placed, skipped, strict=True)
        ]

    def _reason_to_skip(self, line: int, sentence: Sentence) -> str | None:
        length, limit = len(sentence.tokens), self.settings.text.max_tokens
        if length > limit:
            log.warning(
                "line %d: a sentence of %d tokens is left as it is; the model takes %d", line, length, limit
            )
            return "too long"
        return None if re.search("[A-Za-z]", sentence.text) else "no English words"


def _lines(item: Item) -> Sequence[Item]:
    if not isinstance(item, str | Mapping):
        raise TypeError(f"simplify takes a string or a list of strings, not {type(item).__name__}")
    return _LINE_BREAK.split(item) if isinstance(item, str) else [item]


def _windows(passages: Iterable[Passage], size: int) -> Iterator[list[Passage]]:
    window, sentences = [], 0
    for passage in passages:
        window.append(passage)
        sentences += max(len(passage.sentences), 1)
        if sentences >= size:
            yield window
            window, sentences = [], 0
    if window:
        yield window
