"""Whole runs of the command: how fast it starts, and how it grows with its input."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import data, lines
from benchmarks.speed.timing import in_turns, peak_megabytes, spread
from simplax.training.recipes.rows import read_rows, write_rows

SIMPLAX = [sys.executable, "-m", "simplax_launch"]
IMPORT = [sys.executable, "-c", "import jax, flax.linen"]


def run(command: list[str], **variables: str) -> tuple[float, float]:
    """Runs a command, and returns its seconds and its peak memory in MB."""
    # With no bytecode kept, importing would take three times as long as it does for a user.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **variables}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak_megabytes(usage)


def start_up(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times one sentence from a cold process, beside importing JAX."""
    sentence = lines("asset", "source")[0]
    simplify = [*SIMPLAX, "simplify", "--model", "sdiss-small", "--text", sentence]
    commands = {
        "import jax, flax": IMPORT,
        "one sentence, sdiss-small": simplify,
    }
    timings = in_turns(
        {name: functools.partial(run, command) for name, command in commands.items()},
        arguments.rounds,
    )
    yield ["a whole second run", "seconds", "× the import"]
    for name, timing in timings.items():
        ratios = timing.seconds / timings["import jax, flax"].seconds
        yield [name, spread(timing.seconds), spread(ratios)]


def second_run(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times two commands with no compiled program kept, and then again."""
    yield ["a whole run", "first, s", "second, s", "second over first", "peak MB"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        texts, pairs = folder / "sentences.txt", folder / "pairs.jsonl"
        texts.write_text("\n".join(lines("asset", "source")[: arguments.sentences]), "utf-8")
        write_rows(pairs, read_rows(data("corpus", "train.jsonl.gz"))[:1000])
        train = [*SIMPLAX, "train", "--config=sdiss_wikilarge", "--config.data.corpus=pairs"]
        train += [f"--config.data.train={pairs}", "--config.text.entities=off"]
        train += ["--config.train.steps=1", "--config.data.max_valid=1", "--workdir"]
        simplify = [*SIMPLAX, "simplify", str(texts), "--model", arguments.model]
        commands = {
            "sdiss_wikilarge, to its first step's checkpoint and validation": [
                [*train, str(folder / workdir)] for workdir in "ab"
            ],
            f"{arguments.model} on {arguments.sentences} sentences": [simplify] * 2,
        }
        caches = {"SIMPLAX_CACHE": name, "JAX_COMPILATION_CACHE_DIR": str(folder / "compiled")}
        caches["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"  # As the command sets it.
        for title, both in commands.items():
            (first, peak), (second, _) = (run(command, **caches) for command in both)
            yield [title, f"{first:.0f}", f"{second:.0f}", f"{second / first:.2f}", f"{peak:,.0f}"]


def scaling(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times a document, and one ten times as long."""
    sentences = lines("asset-valid", "source")[:520]
    article = "".join(
        sentence + (" " if index % 5 else "\n\n")
        for index, sentence in enumerate(sentences, start=1)
    )
    yield ["suc-small --document", "seconds", "peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "article.txt"
        for index, times in enumerate((10, 1, 10)):  # The first run only compiles.
            path.write_text(article * times, encoding="utf-8")
            seconds, memory = run(
                [*SIMPLAX, "simplify", str(path), "--document", "--model", "suc-small"]
            )
            if index:
                yield [f"{times * len(sentences):,} sentences", f"{seconds:.1f}", f"{memory:,.0f}"]
