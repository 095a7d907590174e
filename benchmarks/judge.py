"""How well the meaning check tells unsound rewrites, with its judge and with words alone."""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import data, print_table
from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.judge import load_judge
from simplax.training.judge import area_under_curve
from simplax.training.recipes.rows import labelled_rewrites, read_rows

_FAULTS = {"any fault": "WDU", "wrong or dropped": "WD", "garbled": "U"}


def table() -> Iterator[list[str]]:
    yield ["risk from", "rewrites", *_FAULTS]
    rows = labelled_rewrites(read_rows(data("plain", "valid.jsonl.gz")))
    rows = [row for row in rows if row["level"] != "strong"]
    comparisons = [Comparison.of(row["source"], row["output"]) for row in rows]
    for name, judge in (("the words", None), ("the judge", load_judge("meaning-judge"))):
        found = MeaningCheck(judge).assess(comparisons)
        passing = [at for at, one in enumerate(found) if not one.breaks_rule]
        risks = np.array([found[at].risk for at in passing])
        labels = np.array([rows[at]["label"] for at in passing])
        cells = []
        for letters in _FAULTS.values():
            compared = np.isin(labels, [*letters, "N", "G"])
            area = area_under_curve(risks[compared], np.isin(labels[compared], [*letters]))
            cells.append(f"{area:.2f}")
        yield [name, str(len(passing)), *cells]


if __name__ == "__main__":
    print_table(table())
