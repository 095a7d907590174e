"""Writes the training files of the `_plain` configs and the judge into a folder.

python -m simplax.training.recipes PLAIN_FOLDER OUTPUT_FOLDER
"""

import argparse
from pathlib import Path

from simplax.training.recipes.control_mix import control_mix
from simplax.training.recipes.rows import labelled_rewrites, read_rows, with_corrections, write_rows
from simplax.training.recipes.simplifier_mix import simplifier_mix

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("plain", type=Path, help="with train.jsonl.gz and valid.jsonl.gz")
parser.add_argument("output", type=Path)
arguments = parser.parse_args()
output = arguments.output
output.mkdir(parents=True, exist_ok=True)

train, valid = (read_rows(arguments.plain / f"{name}.jsonl.gz") for name in ("train", "valid"))
labelled = labelled_rewrites(train)
write_rows(output / "sentences.jsonl", simplifier_mix(train, labelled, with_context=False))
write_rows(output / "contexts.jsonl", simplifier_mix(train, labelled, with_context=True))
write_rows(output / "controls.jsonl", control_mix(train, rows=8000))
write_rows(output / "valid.jsonl", (pair for pair in valid if not pair["needs_context"]))
write_rows(output / "labelled.jsonl", with_corrections(labelled))
write_rows(output / "judged.jsonl", labelled_rewrites(valid))
