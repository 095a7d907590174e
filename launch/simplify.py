"""Simplify text: one line out for each line in, or a whole document.

examples:
  simplax simplify --text "The committee, which met on Monday, rejected the proposal."
  simplax simplify sentences.txt --output simple.txt
  simplax simplify article.md --document --model suc-small
"""

from __future__ import annotations

import argparse
import contextlib
import json
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from input_pipeline.errors import InputError
from input_pipeline.lines import STDIN, display_name
from simplax.files import open_output

from .families import DEFAULT_MODEL, load_simplifier
from .options import add_text_input, input_lines, is_interactive, positive, with_progress

if TYPE_CHECKING:
    from input_pipeline.passages import Passage
    from simplax.simplifier import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_text_input(parser)
    add = parser.add_argument
    add(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME|DIR",
        help="sdiss (default), suc, sdiss-small, suc-small, or yours",
    )
    add("--document", action="store_true", help="read the input as one text and keep its structure")
    add("--beam", type=positive, metavar="N", help="the beam's width; 1 is greedy search")
    add("--graphs", metavar="FILE", help="your own graphs: SDP 2015, CoNLL-U or the SDISS authors' lists")
    add("--tokenized", action="store_true", help="the papers' form: lower case, tokens spaced, no guard")
    add("--jsonl", action="store_true", help="read objects with source, before and after; implied by .jsonl")
    add("--json", action="store_true", help="write an object a line, with each sentence and its source")
    add("--report", metavar="FILE.html", help="also write a page with the changes marked")


def run(arguments: argparse.Namespace) -> None:
    lines, total = input_lines(arguments)
    passages = _passages(lines, arguments)
    if arguments.report and Path(arguments.report) in [
        Path(p) for p in (arguments.file, arguments.output) if p
    ]:
        raise InputError("--report needs a file of its own")
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(open_output(arguments.output))
        options = {"window": 1} if is_interactive(arguments) else {}
        model = load_simplifier(arguments.model)
        results = model.rewrite(passages, beam=arguments.beam, tokenized=arguments.tokenized, **options)
        if arguments.report:
            results = stack.enter_context(contextlib.closing(_reported(results, arguments.report)))
        for result in with_progress(results, None if arguments.document else total, arguments):
            print(_as_json(result) if arguments.json else result.output, file=output, flush=True)


def _passages(lines: Iterable[str], arguments: argparse.Namespace) -> Iterator[Passage]:
    from input_pipeline.documents import document_passages
    from input_pipeline.pairs import parse_json_line
    from input_pipeline.passages import line_passages

    name = "--text" if arguments.text is not None else display_name(arguments.file or STDIN)
    is_jsonl = arguments.jsonl or name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    if arguments.document:
        if is_jsonl or arguments.graphs or arguments.tokenized:
            raise InputError(
                "--document reads running text; it does not go with JSONL, --graphs or --tokenized"
            )
        return document_passages(lines)
    items = (
        parse_json_line(line, f"{name}, line {number}") if is_jsonl and line.strip() else line
        for number, line in enumerate(lines, start=1)
    )
    return line_passages(items, not arguments.tokenized, arguments.graphs, name)


def _reported(results: Iterable[Result], path: str) -> Generator[Result, None, None]:
    from simplax.reports.page import Report

    report = Report(["output"])
    with open_output(path) as page:
        for result in results:
            report.add(result.source if result.sentences else "", [result.output])
            yield result
        page.write(report.html())


def _as_json(result: Result) -> str:
    sentences = [
        {"source": one.source, "output": one.output, "kept_because": one.kept_because, **one.details}
        for one in result.sentences
    ]
    return json.dumps(
        {"source": result.source, "output": result.output, "sentences": sentences}, ensure_ascii=False
    )
