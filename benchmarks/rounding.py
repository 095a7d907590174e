"""What bfloat16 products do to the text. It runs on any device, whether or not they are faster."""

import argparse

from benchmarks.common import print_table, simplified
from benchmarks.soundness import sentences
from simplax.metrics.conventions import CONVENTIONS


def main() -> None:
    """Prints the table, and then each sentence that differs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sdiss")
    parser.add_argument("--sentences", type=int, default=64)
    arguments = parser.parse_args()
    pairs = sentences()[: arguments.sentences]
    sources, targets = ([pair[key] for pair in pairs] for key in ("source", "target"))
    written = {
        dtype: simplified(arguments.model, sources, {"decode.precision": dtype})
        for dtype in ("float32", "bfloat16")
    }
    table = [["precision", "SARI", "same text as float32"]]
    for dtype, outputs in written.items():
        same = sum(map(str.__eq__, outputs, written["float32"]))
        sari = CONVENTIONS["easse"].sari(sources, outputs, [targets])
        table.append([dtype, f"{sari:.1f}", f"{same} of {len(pairs)}"])
    print_table(table)
    for source, exact, rounded in zip(sources, *written.values(), strict=True):
        if exact != rounded:
            print(f"source:   {source}\nfloat32:  {exact}\nbfloat16: {rounded}\n")


if __name__ == "__main__":
    main()
