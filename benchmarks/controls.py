"""Does each control move its own measure? One at a time, on validation sentences."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.common import data, lines, print_table, simplified
from input_pipeline.encoding.controls import measure, word_ranks
from input_pipeline.readers.pairs import read_pairs
from input_pipeline.text.tokens import tokenize

SWEEPS: dict[str, tuple[str, list[Any]]] = {
    "length": ("length", [0.6, 1.0, 1.2]),
    "reword": ("kept", [0.0, 0.2, 0.4]),
    "difficulty": ("rarity", [0.6, 1.0, 1.2]),
    "split": ("split", [False, True]),
    "level": ("length", ["light", "medium", "strong"]),
}


def table(model: str, sentences: int, options: dict[str, Any]) -> Iterator[list[str]]:
    yield ["control", "measure", "asked → measured"]
    pairs = read_pairs(data("corpus", "train.jsonl.gz"))
    ranks = word_ranks(f"{pair.source} {pair.references[0]}" for pair in pairs)
    sources = lines("asset-valid", "source")[-sentences:]
    for control, (field, values) in SWEEPS.items():
        cells = []
        for value in values:
            outputs = simplified(model, sources, **options, **{control: value})
            found = [
                measure(tokenize(a).words, tokenize(b).words, ranks)
                for a, b in zip(sources, outputs, strict=True)
            ]
            mean = np.mean([getattr(one, field) for one in found])
            cells.append(f"{value} → {1 - mean if field == 'kept' else mean:.2f}")
        names = {
            "length": "length ratio",
            "kept": "share replaced",
            "rarity": "rarity ratio",
            "split": "share split",
        }
        yield [control, names[field], ", ".join(cells)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sdiss")
    parser.add_argument("--sentences", type=int, default=32)
    parser.add_argument("--bare", action="store_true", help="greedy search, with no guard")
    arguments = parser.parse_args()
    options = {"beam": 1, "guard": False} if arguments.bare else {}
    print_table(table(arguments.model, arguments.sentences, options))


if __name__ == "__main__":
    main()
