"""The bundled models beside published outputs, on the test sets of ASSET and TurkCorpus."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import lines, print_table, simplified, test_set
from simplax.metrics.comparison import compare
from simplax.metrics.conventions import CONVENTIONS
from simplax.metrics.facts import count_inventions
from simplax.metrics.similarity import Similarity

OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "sdiss --level strong": ("sdiss", {"level": "strong"}),
    "suc --level strong": ("suc", {"level": "strong"}),
    "sdiss": ("sdiss", {}),
    "sdiss-large": ("sdiss-large", {}),
    "suc": ("suc", {}),
    "sdiss-small": ("sdiss-small", {}),
    "suc-small": ("suc-small", {}),
}
PUBLISHED = {
    "ACCESS": "ACCESS",
    "SDISS": "SDISS-detok",
    "DRESS-Ls": "DRESS-Ls",
    "EditNTS": "EditNTS",
}
BASELINES = {"first 80% of the words": "truncate-dot", "the source": "identity"}
SETS = ("asset", "turkcorpus")


def table(systems: list[str], keep: Path | None) -> Iterator[list[object]]:
    yield [
        "system",
        "ASSET SARI",
        "TurkCorpus SARI",
        "similarity",
        "FKGL",
        "% unchanged",
        "new numbers",
        "new names",
    ]
    similarity, sets = Similarity(), {name: test_set(name) for name in SETS}
    files = {**{f"{name}, published": file for name, file in PUBLISHED.items()}, **BASELINES}
    for system in [*systems, *files]:
        if system in files:
            outputs = {name: lines("outputs", name, files[system]) for name in SETS}
        else:
            distinct = list(
                dict.fromkeys(source for sources, _ in sets.values() for source in sources)
            )
            model, options = OURS[system]
            written = dict(zip(distinct, simplified(model, distinct, **options), strict=True))
            outputs = {name: [written[source] for source in sets[name][0]] for name in SETS}
            if keep:
                (keep / f"{system}.txt").write_text(
                    "\n".join(outputs["asset"]) + "\n", encoding="utf-8"
                )
        statistics = {
            name: CONVENTIONS["easse"].statistics(sets[name][0], outputs[name], sets[name][1])
            for name in SETS
        }
        asset, turk = (compare({system: statistics[name]}, resamples=1000)[0] for name in SETS)
        pair = sets["asset"][0], outputs["asset"]
        yield [
            system,
            *(
                "{sari:.1f} ({sari_low:.1f}–{sari_high:.1f})".format_map(row)
                for row in (asset, turk)
            ),
            f"{similarity(*pair).mean():.3f}",
            *(f"{asset[key]:.1f}" for key in ("fkgl", "unchanged")),
            *count_inventions(*pair).values(),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=OURS, default=list(OURS))
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="a folder for the outputs on ASSET"
    )
    arguments = parser.parse_args()
    print_table(table(arguments.systems, arguments.keep))


if __name__ == "__main__":
    main()
