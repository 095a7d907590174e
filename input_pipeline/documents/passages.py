"""A line or a paragraph cut into sentences, which takes a rewrite back for each of them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import regex

from input_pipeline.documents.alignment import Misfit
from input_pipeline.documents.prose import Prose
from input_pipeline.documents.units import Edit, Role, Unit, apply_edits
from input_pipeline.documents.wrapping import LIST_MARK
from input_pipeline.encoding.examples import CONTEXT_SENTENCES, Example, Words
from input_pipeline.errors import InputError, log
from input_pipeline.graphs.graph import Graph
from input_pipeline.readers.columns import SOURCE_NAMES
from input_pipeline.readers.graph_files import GraphReader
from input_pipeline.readers.lines import MAX_LINE_CHARACTERS, PathLike
from input_pipeline.readers.pairs import context_field, text_field
from input_pipeline.readers.tables import column_key
from input_pipeline.text import english
from input_pipeline.text.sentences import speech_verb, split_sentences
from input_pipeline.text.tokens import Sentence, is_pretokenized, tokenize

AT_RISK = 0.15  # From this risk up, a person should check a rewrite.

_MAY_HAVE_MARKS = regex.compile(r"[*_\[<{~†‡⁰¹²³⁴-⁹]|``|\p{Ll}\.\d|&#?\w+;")
_POSITIONAL = regex.compile(r"(?<![\w%])%[sdif](?!\w)")  # A program fills these in by their order.
_SYNTAX = regex.compile(r"[|\\{]|&#?\w{1,32};")


class Rewrite(Protocol):
    """What a passage gets back for each of its sentences, from a model or from a person."""

    @property
    def source(self) -> str:
        """The sentence's `text`."""

    @property
    def output(self) -> str:
        """What takes its place, as clean text. The source itself keeps the sentence."""

    @property
    def risk(self) -> float:
        """From 0 to 1: how likely it is that `output` changes the meaning."""

    @property
    def reasons(self) -> Sequence[str]:
        """Why it might, or why the source was kept, in words that follow "the rewrite"."""


class Decision(NamedTuple):
    """The plainest `Rewrite`."""

    source: str
    output: str
    risk: float = 0.0
    reasons: Sequence[str] = ()


def is_at_risk(rewrite: Rewrite) -> bool:
    """Whether a rewrite is risky, or the source was kept because of what a rewrite would mean."""
    return rewrite.risk >= AT_RISK or (not rewrite.risk and bool(rewrite.reasons))


def describe_risk(rewrite: Rewrite) -> str:
    """Tells a person why a rewrite is at risk."""
    reasons = " and ".join(rewrite.reasons) or "may change the meaning"
    if rewrite.output == rewrite.source:
        return f"Left as it was, since the best rewrite {reasons}."
    if not rewrite.risk:
        return f"Only the glossary was applied, since the best rewrite {reasons}."
    return f"Check this: the rewrite {reasons}."


@dataclasses.dataclass(frozen=True)
class Passage:
    """Text to simplify, between a `prefix` and a `suffix` that stay as they are.

    Attributes:
        line: Where it starts in its file: a line, a row of a sheet or a paragraph in Word.
        sentences: What the model reads.
        before: The words of the sentences that come before it, for context.
        after: The same for those that follow.
        graphs: The user's own graph for each sentence, if there are any.
    """

    line: int
    sentences: Sequence[Sentence] = ()
    prefix: str = ""
    suffix: str = ""
    before: Sequence[Words] = ()
    after: Sequence[Words] = ()
    graphs: Sequence[Graph] | None = None

    @classmethod
    def of(cls, text: str, line: int, split: bool = True) -> "Passage":
        """Takes every character of `text` for prose. Without `split` it is one sentence."""
        check_length(text, line)
        if not text.strip():
            return cls(line)
        sentences = split_sentences(text) if split else [tokenize(text)]
        return cls(line, sentences, suffix=text[len(text.rstrip()) :])

    @property
    def text(self) -> str:
        """The passage as written."""
        return self.join(sentence.text for sentence in self.sentences)

    def examples(self) -> list[Example]:
        """One for each sentence, with its real neighbours as context."""
        run = [*self.before, *(sentence.words for sentence in self.sentences), *self.after]
        examples = []
        for index in range(len(self.sentences)):
            place = len(self.before) + index
            before = sum(run[max(place - CONTEXT_SENTENCES, 0) : place], ())
            after = sum(run[place + 1 : place + 1 + CONTEXT_SENTENCES], ())
            edges = self.graphs[index].edges if self.graphs else None
            examples.append(Example(run[place], before=before, after=after, edges=edges))
        return examples

    def veto(self, index: int, output: str) -> str | None:
        """Why `output` cannot take the place of sentence `index`, or None if it can.

        The reason follows "the rewrite", as in "would break a link".
        """
        source = self.sentences[index]
        if _POSITIONAL.findall(source.text) != _POSITIONAL.findall(output):
            return "would lose or move a placeholder"
        verb = speech_verb(source.words)
        if verb and english.SPEECH_VERBS.isdisjoint(tokenize(output).words):
            return f"would lose “{verb}” after the quotation"
        return None

    def fill(self, rewrites: Sequence[Rewrite]) -> str:
        """The passage's text, with one rewrite in the place of each sentence."""
        return self.join(rewrite.output for rewrite in rewrites)

    def join(self, texts: Iterable[str]) -> str:
        """Puts one text in the place of each sentence."""
        spaced = (
            sentence.tokens[0].space + text
            for sentence, text in zip(self.sentences, texts, strict=True)
        )
        return self.prefix + "".join(spaced) + self.suffix

    def as_written(self, index: int, text: str) -> str:
        """`text` with the marks of sentence `index`, as it would stand in the file."""
        return text


def _no_fault(old: str, new: str) -> str | None:
    return None


class Syntax(NamedTuple):
    """How a format that is stored as text takes new words.

    Attributes:
        escape: Writes new text so that it stays text.
        fault: Given source before and after an edit, the reason to refuse it, if there is one.
    """

    escape: Callable[[str], str] = str
    fault: Callable[[str, str], str | None] = _no_fault


@dataclasses.dataclass(frozen=True, kw_only=True)
class MarkedPassage(Passage):
    """A passage whose marks are hidden from the model and kept through its rewrites.

    Attributes:
        prose: Its characters, marks and sentences.
        source: The text that the units of `prose` point into, or None if they point into a tree.
        syntax: How `source` takes new words.
    """

    prose: Prose
    source: str | None = None
    syntax: Syntax = Syntax()  # noqa: RUF009 (a tuple)

    def veto(self, index: int, output: str) -> str | None:
        """As for `Passage`. An output that does not fit the sentence's marks is refused too."""
        try:
            self._sentence_edits(index, output)
        except Misfit as misfit:
            return str(misfit)
        return super().veto(index, output)

    def edits(self, texts: Iterable[str]) -> list[list[Edit]]:
        """The edits for each sentence. One whose text does not fit is kept, with a warning."""
        found = []
        for index, text in zip(range(len(self.sentences)), texts, strict=True):
            try:
                found.append(self._sentence_edits(index, text))
            except Misfit as misfit:
                log.warning("line %d: a sentence is kept, as its rewrite %s", self.line, misfit)
                found.append([])
        return found

    def join(self, texts: Iterable[str]) -> str:
        """Puts one text in the place of each sentence, with the marks if the source is text."""
        if self.source is None:
            return " ".join(texts)
        edits = [edit for sentence in self.edits(texts) for edit in sentence]
        output = apply_edits(self.source, edits)
        # Edits that are harmless alone can meet, as two stray asterisks do.
        if edits and (fault := self.syntax.fault(self.source, output)):
            log.warning("line %d: a paragraph is kept, as its rewrite %s", self.line, fault)
            return self.source
        return output

    def as_written(self, index: int, text: str) -> str:
        """`text` with the marks of sentence `index`, if the source is text and they fit."""
        if self.source is None or self.veto(index, text):
            return text
        edits = self._sentence_edits(index, text)
        return apply_edits(self.source, edits, *self.prose.extent(index))

    def _sentence_edits(self, index: int, text: str) -> list[Edit]:
        found = self.prose.edits(index, text)
        edits = [edit._replace(text=self.syntax.escape(edit.text)) for edit in found]
        if edits and self.source is not None:
            start, end = self.prose.extent(index, whole_spans=True)
            # A neighbouring character on each side decides what counts as a delimiter.
            start, end = max(start - 1, 0), end + 1
            changed = apply_edits(self.source, edits, start, end)
            if fault := self.syntax.fault(self.source[start:end], changed):
                raise Misfit(fault)
        return edits


def markup_fault(read: Callable[[str], list[Unit]], old: str, new: str) -> str | None:
    """Refuses an edit of Markdown after which `read` finds other marks than before."""

    def marks(source: str) -> list[tuple[Role, str]]:
        units = (unit for unit in read(source) if unit.role not in (Role.TEXT, Role.WRAP))
        return [(unit.role, source[unit.start : unit.end].strip()) for unit in units]

    is_same = marks(old) == marks(new) and len(_SYNTAX.findall(new)) <= len(_SYNTAX.findall(old))
    return None if is_same else "would change the markup"


def plain_units(text: str) -> list[Unit]:
    """The units of a line or a cell, in which people write emphasis and links as in Markdown."""
    # Most lines have no marks, and the parser is slow to import.
    from input_pipeline.documents.inline import inline_units

    return inline_units(text, plain=True, newline=Role.BREAK)


def check_length(text: str, line: int) -> None:
    """Raises an `InputError` if a line or a paragraph is past the limit."""
    if len(text) > MAX_LINE_CHARACTERS:
        raise InputError(f"line {line} is longer than {MAX_LINE_CHARACTERS:,} characters")


def line_passages(
    lines: Iterable[str | Mapping[str, Any]],
    split: bool = True,
    graphs: PathLike | None = None,
    name: str = "input",
    column: str = "",
) -> Iterator[Passage]:
    """Makes one passage of each line.

    Args:
        lines: Text, or objects with a `source` and perhaps the text `before` and `after` it.
        split: False takes each line for one sentence.
        graphs: A file of graphs, which then decides the sentences and their tokens.
        name: Names the input in an error.
        column: The key of an object's source, if it is not one of the usual ones.

    Raises:
        InputError: If a line is too long, an object has no source, or a graph does not fit.
    """
    reader = GraphReader(graphs) if graphs else None
    keys = [column_key(column)] if column else SOURCE_NAMES
    for number, item in enumerate(lines, start=1):
        where = f"{name}, line {number}"
        text = item if isinstance(item, str) else text_field(item, keys, where)
        passage = Passage.of(text, number, split)
        if reader and (parts := reader.take(passage.text)):
            sentences, found = zip(*parts, strict=True)
            passage = dataclasses.replace(passage, sentences=sentences, graphs=found)
        elif split and (_MAY_HAVE_MARKS.search(text) or LIST_MARK.match(text)):
            passage = _with_marks_hidden(passage, text)
        if not isinstance(item, str):
            before, after = (
                [tokenize(sentence).words for sentence in context_field(item, side, where)]
                for side in ("before", "after")
            )
            passage = dataclasses.replace(passage, before=before, after=after)
        yield passage
    if reader:
        reader.finish()


def _with_marks_hidden(passage: Passage, text: str) -> Passage:
    if is_pretokenized(text):
        return passage
    prose = Prose(plain_units(text))
    if prose.sentences == passage.sentences:
        return passage
    syntax = Syntax(fault=lambda old, new: markup_fault(plain_units, old, new))
    return MarkedPassage(passage.line, prose.sentences, prose=prose, source=text, syntax=syntax)
