"""The papers' models at full size, with random weights, against the device's matmul rate."""

import argparse
import collections
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from benchmarks.common import data, lines
from benchmarks.speed.timing import in_turns, matmul, spread
from input_pipeline.batching.plans import BatchPlan
from input_pipeline.batching.streams import cached_collate, stream_batches
from input_pipeline.encoding.examples import Example, annotate_all
from input_pipeline.readers.pairs import read_pairs
from input_pipeline.text.tokens import tokenize
from simplax.compiling import jit_quickly
from simplax.config.conversion import flatten
from simplax.decoding.decoder import Decoder
from simplax.decoding.options import Options
from simplax.models.family import SimplifierFamily
from simplax.models.task import every_parameter
from simplax.runtime.mesh import from_own_rows, make_mesh, own_rows
from simplax.runtime.params import Params
from simplax.runtime.precision import matmul_precision
from simplax.training.experiments import load_config, resolve
from simplax.training.optimizers import make_optimizer, make_schedule
from simplax.training.pairs.learner import SimplifierLearner
from simplax.training.pairs.task import plan_batches
from simplax.training.step import Trainer

FORCED_STEPS = 24
ACCELERATOR_BATCH = 256
HEADING = [
    "work",
    "a second",
    "GFLOP/s",
    "matmul GFLOP/s",
    "% of matmul rate",
    "compiling",
    "padding",
    "input wait",
]


def weights_passed(params: Params) -> tuple[int, int, int]:
    """The weights that a token of the source, the target and the context is multiplied by."""
    counts: collections.Counter[str] = collections.Counter()
    for name, array in flatten(params):
        is_memory = name.endswith(("key.kernel", "value.kernel")) and "attend_self" not in name
        if not name.endswith("kernel"):
            continue
        if name.startswith("context_encoder"):
            counts["context"] += array.size // 2  # A token passes through one side's encoder.
        elif is_memory and "attend_context" in name:
            counts["context"] += array.size
        elif is_memory or "encoder" in name or name.startswith("combine"):
            counts["source"] += array.size
        else:
            counts["target"] += array.size
    return counts["source"], counts["target"], counts["context"]


def _learner(
    config: str, words: int, overrides: dict[str, str]
) -> tuple[SimplifierFamily, SimplifierLearner]:
    family, settings = resolve(load_config(config), {"text.entities": "off", **overrides})
    assert isinstance(family, SimplifierFamily)
    return family, SimplifierLearner(family, settings, family.features.made_up_vocabularies(words))


def _row(
    name: str,
    work: Callable[[], object],
    items: float,
    flops: float,
    rounds: int,
    dtype: str = "float32",
) -> list[str]:
    product, product_flops = matmul(dtype)
    with jax.default_matmul_precision(matmul_precision(dtype)):
        ours, limit = in_turns({"ours": work, "matmul": product}, rounds).values()
    rates = flops / ours.seconds / 1e9, product_flops / limit.seconds / 1e9
    medians = [f"{np.median(rate):,.0f}" for rate in rates]
    share = spread(100 * rates[0] / rates[1], ".0f")
    return [
        name,
        f"{items / np.median(ours.seconds):,.1f}",
        *medians,
        share,
        f"{ours.compiling:.0f} s",
    ]


def paper_decoding(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times SDISS's beam search, forced to run a fixed number of steps."""
    forced = {
        "decode.min_tokens": str(FORCED_STEPS - 1),
        "decode.max_tokens": str(FORCED_STEPS - 1),
    }
    family, learner = _learner("sdiss_wikilarge", 30_000, forced)
    params, decoder = (
        jit_quickly(learner.init)(jax.random.key(0)),
        Decoder(family, learner.features),
    )
    # A shorter source would meet its own length limit before the forced steps are done.
    examples = [Example(tokenize(text).words) for text in lines("asset", "source")]
    examples = [one for one in examples if len(one.source) >= 7]
    examples = examples[: arguments.sentences] if jax.default_backend() == "cpu" else examples * 12
    examples = list(annotate_all(examples, family.features.annotators(learner.settings, None)))
    source, target, _ = weights_passed(params)
    flops = 2 * sum(
        source * (len(example.source) + 1) + target * 5 * FORCED_STEPS for example in examples
    )
    yield HEADING[:-2]
    work = functools.partial(decoder.decode, params, examples, Options())
    yield _row("SDISS, beam 5, sentences", work, len(examples), flops, arguments.rounds)


def paper_training(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Times a training step of each model, on real pairs."""
    examples = [Example.from_pair(pair) for pair in read_pairs(data("corpus", "train.jsonl.gz"))]
    examples = [
        example for example in examples if max(len(example.source), len(example.target)) <= 100
    ]
    yield HEADING
    yield _training("sdiss_wikilarge", 30_000, examples, arguments.rounds)
    in_context = [one for one in examples if one.before and one.after]
    yield _training("suc_wikipedia", 45_800, in_context, arguments.rounds)


def _training(config: str, words: int, examples: Sequence[Example], rounds: int) -> list[str]:
    """Times the shape that holds the median pair. Padding is counted over the whole epoch."""
    on_cpu = jax.default_backend() == "cpu"
    dtype = "float32" if on_cpu else "bfloat16"
    larger = {} if on_cpu else {"train.batch_size": str(ACCELERATOR_BATCH)}
    family, learner = _learner(config, words, {"train.compute_dtype": dtype, **larger})
    settings, mesh = learner.settings, make_mesh(learner.settings.mesh)
    lengths = {index: learner.features.lengths(example) for index, example in enumerate(examples)}
    plan = plan_batches(lengths, settings.train, seed=0)
    epoch = sorted(
        (plan[step] for step in range(plan.steps_per_epoch)), key=lambda batch: sum(batch[0])
    )
    positions = sum(sum(shape) * plan.rows(shape) for shape, _ in epoch)
    padding = 1 - sum(map(sum, lengths.values())) / positions

    shape = epoch[len(epoch) // 2][0]
    members = [index for own, indices in epoch if own == shape for index in indices]
    members = members[: 4 * plan.rows(shape)]
    parsed = annotate_all(
        (examples[index] for index in members), family.features.annotators(settings, None)
    )
    chosen = [dataclasses.replace(one, edges=(one.edges or ())[: shape[0]]) for one in parsed]
    batches = stream_batches(
        BatchPlan(dict.fromkeys(range(len(chosen)), shape), plan.rows, seed=0),
        cached_collate(
            lambda indices, shape: learner.collate([chosen[at] for at in indices], shape)
        ),
        range(10**6),
        lambda rows: own_rows(rows, mesh),
    )
    optimizer = make_optimizer(settings.optimizer, make_schedule(settings.optimizer, 10**6))
    trainer = Trainer(learner, optimizer, mesh, settings)
    state, waits, steps = trainer.initial_state(), [], 2 if on_cpu else 20

    def work() -> None:
        nonlocal state
        start, waited = time.perf_counter(), 0.0
        for number in range(int(state.step), int(state.step) + steps):
            asked = time.perf_counter()
            batch = from_own_rows(next(batches), mesh)
            waited += time.perf_counter() - asked
            state, _ = trainer.step_for(every_parameter)(state, {}, batch, np.int32(number))
        jax.block_until_ready(state)
        waits.append(waited / (time.perf_counter() - start))

    source, target, *context = np.mean([lengths[index] for index in members], axis=0)
    pairs = steps * plan.rows(shape)
    flops = 6 * pairs * float(np.dot(weights_passed(state.params), [source, target, sum(context)]))
    row = _row(f"{config} step, pairs", work, pairs, flops, rounds, dtype)
    return [*row, f"{padding:.1%}", f"{np.median(waits[1:]):.1%}"]
