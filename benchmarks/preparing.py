"""The time and memory of preparing 300,000 pairs for SDISS, made by repeating the corpus."""

import itertools
import tempfile
from pathlib import Path

from benchmarks.common import data, print_table
from benchmarks.speed.commands import SIMPLAX, run
from input_pipeline.lines import read_lines

PAIRS = 300_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pairs = Path(folder) / "pairs.jsonl"
        records = itertools.chain.from_iterable(
            map(read_lines, itertools.repeat(data("corpus", "train.jsonl.gz")))
        )
        with pairs.open("w", encoding="utf-8") as stream:
            stream.writelines(f"{record}\n" for record in itertools.islice(records, PAIRS))
        flags = [f"--config.data.train={pairs}", f"--config.data.cache={folder}"]
        seconds, memory = run([*SIMPLAX, "prepare", "--config", "sdiss_small", *flags])
    print_table([["pairs", "minutes", "peak MB"], [f"{PAIRS:,}", f"{seconds / 60:.1f}", f"{memory:,.0f}"]])


if __name__ == "__main__":
    main()
