"""Reads and writes the recipes' rows, and the labels that this package keeps."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from input_pipeline.readers.lines import read_lines

Row = dict[str, Any]

# Model-labelled rewrites. A row names its source by a digest, and gives each text as edits.
_LABELS = Path(__file__).with_name("labels.jsonl.gz")


def read_rows(path: Path) -> list[Row]:
    """Reads JSON Lines."""
    return [json.loads(line) for line in read_lines(path)]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Writes JSON Lines."""
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def digest(source: str) -> str:
    """The name of a sentence in the labels."""
    return hashlib.sha256(source.encode()).hexdigest()[:10]


def labelled_rewrites(pairs: Iterable[Row]) -> list[Row]:
    """The rewrites of these pairs' sources: `output`, `label`, `level` and maybe `corrected`."""
    sources = {digest(pair["source"]): pair["source"] for pair in pairs}
    rows = []
    for row in read_rows(_LABELS):
        if source := sources.get(row["id"]):
            output = _edited(source, row["edits"])
            corrected = _edited(output, row["fix"]) if "fix" in row else ""
            texts = {"source": source, "output": output, "corrected": corrected}
            rows.append(texts | {"label": row["label"], "level": row.get("level", "medium")})
    return rows


def with_corrections(labelled: Iterable[Row]) -> Iterator[Row]:
    """Yields each labelled rewrite, and each different correction as a sound one."""
    seen = set()
    for row in labelled:
        yield row
        pair = row["source"], row["corrected"]
        if row["corrected"] not in ("", row["source"]) and pair not in seen:
            seen.add(pair)
            yield {"source": row["source"], "output": row["corrected"], "label": "NG"}


def _edited(text: str, edits: Sequence[tuple[int, int, str]]) -> str:
    words = text.split(" ")
    for start, stop, replacement in reversed(edits):
        words[start:stop] = replacement.split()
    return " ".join(words)
