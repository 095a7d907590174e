"""A model on a backbone against CTranslate2 and transformers, on the same weights and sentences."""

import argparse
import copy
import dataclasses
import functools
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import jax
import numpy as np

from benchmarks.common import lines, variant
from benchmarks.speed import peer
from benchmarks.speed.commands import IMPORT, run
from benchmarks.speed.timing import Timings, in_turns, spread
from input_pipeline.encoding.examples import Example
from input_pipeline.encoding.rendering import render
from input_pipeline.text.tokens import tokenize
from simplax.inference.simplifier import Simplifier

Simplify = Callable[[list[str]], list[str]]

DEFAULT, GREEDY = "Simplax, as it comes", "Simplax --beam 1 --no-guard"
GREEDY_FIRST = "Simplax, greedy first"
PEER, GREEDY_PEER = "CTranslate2 int8, beam 4", "CTranslate2 int8, greedy"
_SINGLES = 10


def decoding(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times batches of ASSET's sentences against CTranslate2, and then single sentences."""
    import ctranslate2

    texts, model = lines("asset", "source")[: arguments.sentences], variant(arguments.model, {})
    assert model.features.backbone
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    with tempfile.TemporaryDirectory() as folder:
        peer.write_ctranslate2(
            jax.device_get(model.params), model.features.backbone.shape, Path(folder)
        )
        engine = ctranslate2.Translator(
            folder, device, compute_type="int8", intra_threads=os.cpu_count() or 0
        )
    quick = copy.copy(model)  # It shares the weights and the compiled programs.
    decode = dataclasses.replace(model.settings.decode, greedy_first=True)
    quick.settings = dataclasses.replace(model.settings, decode=decode)
    unwritable = model.features.codec.unwritable
    search = functools.partial(peer.translate, engine, unwritable)
    rivals: dict[str, Simplify] = {
        DEFAULT: model.simplify,
        GREEDY_FIRST: quick.simplify,
        GREEDY: lambda texts: model.simplify(texts, beam=1, guard=False),
        PEER: _around(model, functools.partial(search, 4)),
        GREEDY_PEER: _around(model, functools.partial(search, 1)),
    }
    importing = np.median([run(IMPORT)[0] for _ in range(5)])
    yield [
        "",
        "sentences/s",
        f"× {PEER}",
        "× its greedy",
        "our greedy text",
        "compiling, × the import",
    ]
    for title, batches in (
        (f"{len(texts)} sentences", [texts]),
        ("one at a time", [[text] for text in texts[:_SINGLES]]),
    ):
        timings, written = _race(rivals, batches, arguments.rounds)
        for name, timing in timings.items():
            ratios = [spread(timings[one].seconds / timing.seconds) for one in (PEER, GREEDY_PEER)]
            same = np.mean(list(map(str.__eq__, written[name], written[GREEDY])))
            compiling = f"{timing.compiling:.0f} s, {timing.compiling / importing:.0f}"
            rate = spread(len(written[name]) / timing.seconds, ".1f")
            yield [
                f"{title}: {name}",
                rate,
                *ratios,
                f"{same:.0%}",
                compiling if name == DEFAULT else "",
            ]


def generate(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times large batches against transformers in bfloat16. It is meant for a GPU."""
    texts, model = lines("asset-valid", "source"), variant(arguments.model, {})
    assert model.features.backbone
    on_gpu = jax.default_backend() == "gpu"
    texts = texts if on_gpu else texts[: arguments.sentences]
    theirs = peer.as_transformers(jax.device_get(model.params), model.features.backbone.shape)

    def in_batches(rows: int, texts: list[str]) -> list[str]:
        return model.simplify(texts, batch_size=rows)

    rivals: dict[str, Simplify] = {}
    for rows in (64, 256, 1024) if on_gpu else (16,):
        search = functools.partial(peer.generate, theirs, model.features.codec.unwritable, rows)
        rivals[f"Simplax, batches of {rows}"] = functools.partial(in_batches, rows)
        rivals[f"generate, beam 4, batches of {rows}"] = _around(model, search)
    timings, _ = _race(rivals, [texts], arguments.rounds)
    best = min((one.seconds for name, one in timings.items() if "generate" in name), key=np.median)
    yield [f"{len(texts)} sentences", "sentences/s", "× generate at its best batch"]
    for name, timing in timings.items():
        yield [name, spread(len(texts) / timing.seconds, ".1f"), spread(best / timing.seconds)]


def _around(model: Simplifier, search: Callable[[list[list[int]]], list[list[int]]]) -> Simplify:
    """Another engine's search between our subwords and our rendering, with no graph or check."""
    features, codec = model.features, model.features.codec

    def simplify(texts: list[str]) -> list[str]:
        sentences = [tokenize(text) for text in texts]
        examples = [Example(sentence.words) for sentence in sentences]
        found = search([features.prefix(one) + codec.encode_source(one).ids for one in examples])
        return [
            render(sentence, codec.decode(ids, [], example), codec.usual_spelling)
            for sentence, example, ids in zip(sentences, examples, found, strict=True)
        ]

    return simplify


def _race(
    rivals: Mapping[str, Simplify], batches: list[list[str]], rounds: int
) -> tuple[dict[str, Timings], dict[str, list[str]]]:
    """Each rival's timings over all the batches, and what it wrote."""
    written: dict[str, list[str]] = {}

    def work(name: str) -> None:
        written[name] = list(itertools.chain.from_iterable(map(rivals[name], batches)))

    return in_turns({name: functools.partial(work, name) for name in rivals}, rounds), written
