"""text → sentences → annotate → padded batches → jitted search → check → choose → text"""

import copy
import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import flax.errors
import jax

from input_pipeline.documents.passages import Passage, line_passages
from input_pipeline.documents.wrapping import wrapped_lines
from input_pipeline.encoding.controls import is_plain
from input_pipeline.encoding.examples import Example, annotate_all
from input_pipeline.errors import InputError, log
from input_pipeline.readers.lines import PathLike
from input_pipeline.settings import ControlSettings
from input_pipeline.text.grade import reading_grade
from input_pipeline.text.language import is_english
from input_pipeline.text.tokens import tokenize
from simplax.config.conversion import to_settings
from simplax.config.settings import MeshSettings, SimplifierSettings
from simplax.decoding.decoder import Decoded, Decoder
from simplax.decoding.options import Options
from simplax.inference import documents, inspection
from simplax.inference.attempts import attempt_all
from simplax.inference.choice import Chooser, Draft
from simplax.inference.editing.glossary import Glossary
from simplax.inference.editing.glossary_files import read_glossary
from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.meaning.judge import load_judge
from simplax.inference.results import Alternative, Result, SentenceResult
from simplax.models.explanation import Explanation
from simplax.models.family import SimplifierFamily
from simplax.models.t5.lora import BACKBONE, merged
from simplax.runtime.mesh import make_mesh, replicated
from simplax.storage.model_folder import VOCABULARY, SavedModel

# A window's sentences are sorted by length together. Memory grows with it, and not with the input.
_WINDOW_BATCHES, _LEAST_WINDOW = 16, 512

Item = str | Mapping[str, Any]

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Simplifier:
    """A loaded model. It compiles once for each batch shape it meets, and keeps what it compiled.

    The keyword `options` of its methods are the fields of `simplax.decoding.options.Options`.

    Attributes:
        family: What builds its modules and features.
        saved: The folder that it came from.
        settings: Its family's typed settings.
        features: What turns text into its inputs.
        annotators: What adds graphs or entities to a sentence.
        decoder: What searches for its hypotheses.
        params: Its weights, with any LoRA updates merged into the backbone's.
        check: The meaning check that assesses its rewrites.
    """

    def __init__(self, family: SimplifierFamily, saved: SavedModel) -> None:
        if saved.family != family.name:
            raise InputError(f"{saved.folder} holds a {saved.family} model, not {family.name}")
        self.family, self.saved = family, saved
        self.settings: SimplifierSettings = to_settings(family.settings, saved.config)
        vocabularies = saved.vocabularies()
        try:
            self.features = family.features(self.settings, vocabularies)
            self.decoder = Decoder(family, self.features)
        except KeyError as error:
            raise InputError(
                f"{saved.folder / VOCABULARY} is damaged: it has no {error}"
            ) from error
        self.annotators = family.features.annotators(self.settings, saved.folder)
        params, backbone = saved.params(), self.features.backbone
        frozen = {BACKBONE: backbone.params()} if backbone and BACKBONE not in params else {}
        devices = jax.local_devices()  # Each takes its share of a batch.
        everywhere = replicated(make_mesh(MeshSettings(), devices)) if len(devices) > 1 else None
        self.params = jax.device_put(merged(params, frozen), everywhere)
        judge = load_judge(self.settings.decode.judge) if self.settings.decode.judge else None
        self.check = MeaningCheck(judge, frozenset(vocabularies.get("taught", ())))

    @overload
    def simplify(self, text: Item, **options: Any) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def simplify(self, text: Iterable[Item], **options: Any) -> list[str]: ...

    def simplify(self, text: Any, *, graphs: PathLike | None = None, **options: Any) -> Any:
        """Simplifies text, each line on its own.

        Args:
            text: A string, or a list of them. In place of a string, a mapping with `source`,
                `before` and `after` gives a sentence its context.
            graphs: A file with the sentences' graphs, to use in place of the parser's.
            options: How to rewrite, such as `level="light"`.

        Returns:
            A string for a string, and a list for a list. `rewrite` also gives each risk.

        Raises:
            InputError: An option or the text cannot be used.
        """
        is_single = isinstance(text, str | Mapping)
        groups = [_lines(item) for item in ([text] if is_single else text)]
        passages = line_passages(
            itertools.chain.from_iterable(groups), not options.get("tokenized"), graphs
        )
        lines = iter([result.output for result in self.rewrite(passages, **options)])
        outputs = ["\n".join(itertools.islice(lines, len(group))) for group in groups]
        return outputs[0] if is_single else outputs

    def simplify_document(self, text: str, **options: Any) -> str:
        """Simplifies running text or Markdown, and leaves all but its prose as it is."""
        return documents.simplify_document(self.rewrite, text, **options)

    def simplify_file(self, source: PathLike, target: PathLike, **options: Any) -> Counter[str]:
        """Writes the file `source` to `target` with simpler prose, and counts the outcomes.

        It also takes the options for files that docs/documents.md lists, such as `column`.
        """
        return documents.simplify_file(
            self.rewrite, source, target, self.saved.fingerprint(), **options
        )

    def rewrite(
        self,
        passages: Iterable[Passage | Item] | Item,
        *,
        window: int | None = None,
        **options: Any,
    ) -> Iterator[Result]:
        """Streams results that say what happened to each sentence, and at what risk.

        Args:
            passages: Passages of a document, or what `simplify` takes.
            window: How many sentences to read ahead and sort by length; by default 16 batches,
                and at least 512.
            options: How to rewrite.

        Returns:
            One result for each passage or string, in order.
        """
        asked = Options(**options)
        text = self.settings.text
        if asked.named_controls and not text.controls:
            name = asked.named_controls[0]
            raise InputError(f"this model was not trained with controls, so it takes no {name}")
        if asked.level and not (text.controls or text.levels):
            raise InputError("this model was not trained with controls, so it takes no level")
        if not asked.beam and (asked.alternatives or 0) > self.settings.decode.beam:
            asked = dataclasses.replace(asked, beam=asked.alternatives)
        items: Iterable[Any] = [passages] if isinstance(passages, str | Mapping) else passages
        window = window or max(_WINDOW_BATCHES * self.decoder.batch_sizes(asked)[-1], _LEAST_WINDOW)
        windows = _windows(_as_passages(items, asked), max(window, asked.batch_size or 0))
        return self._stream(windows, self._chooser(asked), asked)

    def alternatives(self, text: Item, n: int = 5, **options: Any) -> list[Alternative]:
        """Returns the `n` likeliest different rewrites of one sentence, in the order of `score`.

        The check gives each a risk, and drops none unless `guard` or `max_risk` is given. For
        the sound rewrites of each sentence of a text, use `rewrite(text, alternatives=n)`.

        Raises:
            InputError: The sentence is empty or too long, or an option cannot be used.
        """
        return inspection.alternatives(self, text, n, **options)

    def score(self, source: Item, target: str, **options: Any) -> float:
        """Returns the natural log of the probability of rewriting `source` as `target`.

        It counts the end token, and has no length penalty. `options` such as `level` say what the
        model was asked for.
        """
        return inspection.score(self, source, target, **options)

    def explain(self, sentence: Item, target: str | None = None, **options: Any) -> Explanation:
        """Returns the attention and the gates behind `target`, or behind the model's rewrite."""
        return inspection.explain(self, sentence, target, **options)

    def with_controls(self, controls: ControlSettings) -> "Simplifier":
        """Returns the same loaded model, with other default controls."""
        other = copy.copy(self)
        decode = dataclasses.replace(self.settings.decode, controls=controls)
        other.settings = dataclasses.replace(self.settings, decode=decode)
        return other

    def _stream(
        self, windows: Iterable[list[Passage]], chooser: Chooser, options: Options
    ) -> Iterator[Result]:
        for group in windows:
            done = iter(self._rewrite_window(group, chooser, options))
            for passage in group:
                results = list(itertools.islice(done, len(passage.sentences)))
                source, output = passage.join(one.source for one in results), passage.fill(results)
                yield Result(
                    source, output.strip() if options.tokenized else output, results, passage
                )

    def _rewrite_window(
        self, passages: Sequence[Passage], chooser: Chooser, options: Options
    ) -> list[SentenceResult]:
        if "edges" not in self.features.reads and any(passage.graphs for passage in passages):
            raise InputError("this model reads no graphs, so leave them out")
        placed = [
            (passage.line, draft)
            for passage in passages
            for draft in self._drafts(passage, chooser.glossary)
        ]
        skipped = [self._reason_to_skip(line, draft, options) for line, draft in placed]
        wanted = [draft for (_, draft), reason in zip(placed, skipped, strict=True) if not reason]
        examples = annotate_all([draft.example for draft in wanted], self.annotators)
        for draft, example in zip(wanted, examples, strict=True):
            draft.example = example
        attempt_all(wanted, self._decode, chooser, self.settings, options)
        return [
            chooser.unchanged(draft, reason) if reason else chooser.result(draft)
            for (_, draft), reason in zip(placed, skipped, strict=True)
        ]

    def _drafts(self, passage: Passage, glossary: Glossary) -> Iterator[Draft]:
        """The glossary's replacements are made before the model reads a sentence."""
        parts = zip(
            passage.sentences, passage.examples(), glossary.apply_to_passage(passage), strict=True
        )
        for index, (source, example, replaced) in enumerate(parts):
            sentence = source
            if replaced.made:
                sentence = tokenize(replaced.text, source.pretokenized)
                # A graph that the user gave is for the old words, so the parser takes over.
                example = dataclasses.replace(example, source=sentence.words, edges=None)
            # A rewrite may name only what came before it.
            context = example.before if "before" in self.features.reads else ()
            veto = functools.partial(passage.veto, index)
            yield Draft(
                sentence, example, context, veto, source.text, replaced.made, replaced.is_quoted
            )

    def _decode(
        self, examples: list[Example], options: Options, controls: ControlSettings
    ) -> Iterator[dict[int, Decoded]]:
        try:
            yield from self.decoder.batches(self.params, examples, options, controls)
        except (flax.errors.ScopeParamNotFoundError, flax.errors.ScopeParamShapeError) as error:
            raise InputError(f"the weights in {self.saved.folder} do not fit its config") from error

    def _chooser(self, options: Options) -> Chooser:
        decode = self.settings.decode
        return Chooser(
            self.features.codec,
            self.check,
            options.tokenized,
            options.risk_limit(decode),
            Glossary(read_glossary(options.glossary), options.keep),
            swaps=set(self.features.vocabularies.get("swaps", ())) if decode.safe_edits else None,
            grade=options.grade,
            alternatives=options.alternatives or 0,
            score_weight=decode.score_weight,
            min_merit=options.merit_floor(decode),
            split=options.split,
        )

    def _reason_to_skip(self, line: int, draft: Draft, options: Options) -> str | None:
        example = draft.example
        length, limit = len(example.source), self.settings.text.max_tokens
        if length > limit or self.features.codec.source_length(example) > 3 * limit:
            log.warning(
                "line %d: a sentence of %d tokens is left as it is; the model takes %d",
                line,
                length,
                limit,
            )
            return "too long"
        if not is_english(example.source):
            return "not English"
        if options.grade is not None:
            is_easy = reading_grade(draft.sentence.text) <= options.grade
            return "already at the grade" if is_easy else None
        controls = options.controls(self.settings.decode.controls)
        return "already plain" if is_plain(example.source, controls) else None


def _lines(item: Item) -> Sequence[Item]:
    if not isinstance(item, str | Mapping):
        raise TypeError(f"simplify takes a string or a list of strings, not {type(item).__name__}")
    if not isinstance(item, str):
        return [item]
    lines = _LINE_BREAK.split(item)
    for index in wrapped_lines(lines):
        raise InputError(
            f"the sentence in line {index + 1} goes on in the next; "
            "use simplify_document for running text, or pass a list of lines"
        )
    return lines


def _as_passages(items: Iterable[Any], options: Options) -> Iterator[Passage]:
    for number, item in enumerate(items, start=1):
        if isinstance(item, str | Mapping):
            (passage,) = line_passages([item], not options.tokenized)
            yield dataclasses.replace(passage, line=number)
        elif hasattr(item, "sentences"):
            yield item
        else:
            raise TypeError(f"rewrite takes strings or passages, not {type(item).__name__}")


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
