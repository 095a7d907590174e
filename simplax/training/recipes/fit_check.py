"""Builds the meaning check's lexicon, and fits its risk and benefit on validation rewrites.

    python -m simplax.training.recipes.fit_check PLAIN_FOLDER

The lexicon and the judge learn from training sentences alone, so the fit sees them as a user's
text would. It rewrites the files in `simplax/inference/meaning/weights`.
"""

import argparse
import collections
import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from input_pipeline.text.word_classes import stem
from simplax.inference.meaning.check import COEFFICIENTS
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.judge import load_judge
from simplax.inference.meaning.lexicon import LEXICON, Lexicon, partners
from simplax.inference.meaning.rules import find_faults
from simplax.inference.meaning.signals import judge_signals, word_signals
from simplax.training.recipes.rows import Row, labelled_rewrites, read_rows

_WRITTEN_WEIGHT = 0.5  # A written swap was never put to the test as a model's is.
_PLAIN_COUNT = 12  # Uses in the targets, of which the sources may have at most twice as many.
_RIDGE = 1.0


def build_lexicon(pairs: Sequence[Row]) -> dict[str, Any]:
    """Counts the swaps of the written pairs, and of the labelled rewrites of their sources."""
    swaps: Any = collections.defaultdict(lambda: collections.defaultdict(lambda: [0.0, 0.0]))
    before, after = collections.Counter[str](), collections.Counter[str]()
    ordinary: set[str] = set()
    for pair in pairs:
        found = Comparison.of(pair["source"], pair["target"])
        before.update(map(stem, found.source))
        after.update(map(stem, found.output))
        ordinary.update(stem(word) for word in (*found.source, *found.output) if word.islower())
        if pair["style"] != "short" and not pair["needs_context"]:
            near = list(partners(found))
            counts = collections.Counter(place for place, _, _ in near)
            for place, word, partner in near:
                swaps[word][partner][0] += _WRITTEN_WEIGHT / counts[place]
    for row in labelled_rewrites(pairs):
        # Bad `strong` rewrites were not corrected, so the sound ones would make cuts look safe.
        if row["level"] != "strong" and (row["label"] in "NG" or row["corrected"]):
            kept = set(partners(Comparison.of(row["source"], row["corrected"] or row["output"])))
            for place, word, partner in partners(Comparison.of(row["source"], row["output"])):
                swaps[word][partner][0 if (place, word, partner) in kept else 1] += 1
    return {
        "swaps": {
            word: {
                other: [round(n, 1) for n in counts]
                for other, counts in known.items()
                if sum(counts) >= 0.25
            }
            for word, known in sorted(swaps.items())
        },
        "plain": sorted(
            word for word, n in after.items() if n >= max(_PLAIN_COUNT, before[word] / 2)
        ),
        "ordinary": sorted(ordinary),
    }


def fit_logistic(rows: Sequence[dict[str, float]], truths: Sequence[bool]) -> dict[str, float]:
    """Ridge logistic regression, by Newton's method."""
    table = np.array([[1.0, *row.values()] for row in rows])
    weights, ridge = np.zeros(table.shape[1]), _RIDGE * np.diag([0.0] + [1.0] * len(rows[0]))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-table @ weights))
        curvature = (table.T * chance * (1 - chance)) @ table + ridge
        weights -= np.linalg.solve(curvature, table.T @ (chance - truths) + ridge @ weights)
    return dict(zip(["bias", *rows[0]], weights.round(4).tolist(), strict=True))


def fit(rows: Sequence[dict[str, float]], labels: Sequence[str]) -> dict[str, dict[str, float]]:
    """The risk is fitted on all rewrites, and the benefit on the sound ones."""
    sound = [index for index, label in enumerate(labels) if label in "NG"]
    return {
        "risk": fit_logistic(rows, [label in "WDU" for label in labels]),
        "benefit": fit_logistic([rows[at] for at in sound], [labels[at] == "G" for at in sound]),
    }


def _passing(rows: Sequence[Row], lexicon: Lexicon) -> dict[Comparison, str]:
    """The label of each rewrite that breaks no rule."""
    labels = {Comparison.of(row["source"], row["output"]): row["label"] for row in rows}
    return {one: labels[one] for one in labels if not any(find_faults(one, lexicon.is_ordinary))}


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plain", type=Path, help="with train, valid and judged .jsonl.gz")
    parser.add_argument("--judge", default="meaning-judge", help="a judge's name or folder")
    arguments = parser.parse_args()
    folder = arguments.plain
    train, valid, judged = (
        read_rows(folder / f"{name}.jsonl.gz") for name in ("train", "valid", "judged")
    )
    LEXICON.write_bytes(gzip.compress(json.dumps(build_lexicon(train)).encode(), mtime=0))
    lexicon = Lexicon.bundled()

    own = labelled_rewrites(valid)
    others = [row for row in judged if row["split"] == "valid" and row["label"] != "="]
    # The word signals serve any model. The judge serves ours, at every level.
    labels = _passing([*others, *(row for row in own if row["level"] != "strong")], lexicon)
    fitted = {"words": fit([word_signals(one, lexicon) for one in labels], [*labels.values()])}
    labels = _passing(own, lexicon)
    opinions = load_judge(arguments.judge)([*labels])
    fitted["judge"] = fit([*map(judge_signals, opinions)], [*labels.values()])
    COEFFICIENTS.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
