"""How often each model's rewrites are wrong, garbled or good, on 300 sentences of `plain/test`.

The labels in `readings.tsv` are model-labelled under `plain/rubric.txt`, blind to which system
wrote what. Rewrites that have none yet go to `--sheet`, in a shuffled order, to be read.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import data, print_table, simplified
from simplax.metrics.conventions import CONVENTIONS
from simplax.training.recipes.rows import Row, digest, read_rows, write_rows

READINGS = Path(__file__).with_name("readings.tsv")
IN_CONTEXT = "suc, with the sentences around"
SYSTEMS: dict[str, tuple[str, dict[str, Any]]] = {
    "sdiss": ("sdiss", {}),
    "sdiss --no-guard": ("sdiss", {"guard": False}),
    "sdiss-large": ("sdiss-large", {}),
    "suc": ("suc", {}),
    IN_CONTEXT: ("suc", {}),
    "sdiss-small": ("sdiss-small", {}),
    "suc-small": ("suc-small", {}),
}
_COLUMNS = {
    "wrong or dropped": "WD",
    "garbled": "U",
    "no easier": "N",
    "unchanged": "=",
    "good": "G",
    "unread": "?",
}


def sentences() -> list[Row]:
    """A fixed sample of the test pairs that can be understood alone."""
    pairs = [
        pair for pair in read_rows(data("plain", "test.jsonl.gz")) if not pair["needs_context"]
    ]
    return random.Random(0).sample(pairs, 300)


def rewrites(system: str) -> Iterator[Row]:
    """Each sentence with the system's `output` and its `id` in the readings."""
    model, options = SYSTEMS[system]
    keys = ("source", "before", "after") if system == IN_CONTEXT else ("source",)
    items = [{key: pair[key] for key in keys} for pair in sentences()]
    for item, output in zip(items, simplified(model, items, **options), strict=True):
        yield item | {"output": output, "id": digest(f"{item['source']}\n{output}")}


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--sheet", type=Path, metavar="FILE.jsonl")
    arguments = parser.parse_args()
    readings = dict(line.split() for line in READINGS.read_text("utf-8").splitlines())
    table = [["system", *_COLUMNS, "SARI"]]
    sources, targets = ([pair[key] for pair in sentences()] for key in ("source", "target"))
    unread: dict[str, Row] = {}
    for system in arguments.systems:
        rows = list(rewrites(system))
        labels = [
            "=" if row["output"] == row["source"] else readings.get(row["id"], "?") for row in rows
        ]
        unread |= {row["id"]: row for row, label in zip(rows, labels, strict=True) if label == "?"}
        shares = (
            sum(label in letters for label in labels) / len(rows) for letters in _COLUMNS.values()
        )
        sari = CONVENTIONS["easse"].sari(sources, [row["output"] for row in rows], [targets])
        table.append([system, *(f"{share:.1%}" for share in shares), f"{sari:.1f}"])
    print_table(table)
    if arguments.sheet:
        write_rows(arguments.sheet, (unread[name] for name in sorted(unread)))


if __name__ == "__main__":
    main()
