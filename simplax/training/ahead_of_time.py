"""Traces and costs a config's steps with no data, for devices that need not exist."""

import dataclasses
import importlib.util
import math
import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from input_pipeline.errors import InputError
from simplax.config.settings import SimplifierSettings
from simplax.decoding.decoder import Decoder, Method
from simplax.decoding.sizes import ACCELERATOR_ROWS
from simplax.models.family import SimplifierFamily
from simplax.models.t5.lora import merged
from simplax.models.task import every_parameter
from simplax.runtime.mesh import by_rows, make_mesh, padded_rows
from simplax.runtime.precision import matmul_precision
from simplax.runtime.sharding import IN_USE
from simplax.training.optimizers import make_optimizer, make_schedule
from simplax.training.pairs.learner import SAMPLE, SimplifierLearner
from simplax.training.step import Trainer, abstract

_COLLECTIVE = re.compile(
    r"= (?P<result>.*?) "
    r"(?P<kind>all-gather|all-reduce|reduce-scatter|all-to-all|collective-permute)(-done)?\("
    r"(?:.*?channel_id=(?P<channel>\d+))?"
)
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(?P<bits>\d+))\[(?P<shape>[\d,]*)\]")


@dataclasses.dataclass
class Traffic:
    """The collectives of one kind in a program."""

    count: int = 0
    size: int = 0  # Bytes of their results on one chip.


@dataclasses.dataclass(frozen=True)
class Cost:
    """Of one step on one chip. A loop's body counts once."""

    memory: int
    flops: float
    collectives: dict[str, Traffic]


def find_devices(topology: str) -> Sequence[Any]:
    """Returns the devices of a TPU topology such as "v5e:2x4", or for "cuda" and "local" ours.

    Raises:
        InputError: The TPU's compiler is not installed, or does not know the topology.
    """
    if topology in ("cuda", "local"):
        return jax.devices()
    if not importlib.util.find_spec("libtpu"):
        raise InputError("compiling for a TPU needs the tpu extra: pip install 'jax[tpu]'")
    from jax.experimental import topologies

    try:
        return topologies.get_topology_desc(topology, "tpu").devices
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"no TPU topology is named {topology}; try v5e:2x4, v6e:4x4 or v4:2x2x2"
        ) from error


def trace_steps(
    family: SimplifierFamily,
    settings: SimplifierSettings,
    devices: Sequence[Any],
    words: int,
    width: int | None = None,
) -> dict[str, jax.stages.Traced]:
    """Traces the training step and the search, each at the matmul precision that it runs at.

    Args:
        family: The model's family.
        settings: Its settings.
        devices: What `find_devices` gave.
        words: The size of the vocabulary, if the model has no backbone.
        width: Of the batches; None is each step's widest bucket.

    Returns:
        The steps "train" and "decode", ready to lower.
    """
    mesh, train, decode = make_mesh(settings.mesh, devices), settings.train, settings.decode
    learner = SimplifierLearner(family, settings, family.features.made_up_vocabularies(words))
    optimizer = make_optimizer(settings.optimizer, make_schedule(settings.optimizer, 1))
    trainer = Trainer(learner, optimizer, mesh, settings)

    def batch(rows: int, width: int) -> Any:
        def widen(array: np.ndarray) -> jax.ShapeDtypeStruct:
            shape = rows, *array.shape[1:]
            return jax.ShapeDtypeStruct(shape, array.dtype, sharding=by_rows(mesh))

        return jax.tree.map(widen, learner.collate([SAMPLE], (width,)))

    state, frozen = trainer.abstract_state, abstract(learner.frozen, mesh)
    widest = width or train.buckets[-1]
    pairs = batch(padded_rows(train.rows((widest,)), mesh, train.accumulate), widest)
    with jax.default_matmul_precision(matmul_precision(train.compute_dtype)):
        step = trainer.step_for(every_parameter).trace(state, frozen, pairs, np.int32(0))

    params = abstract(jax.eval_shape(merged, state.params, frozen), mesh, family.axis_rules, IN_USE)
    sources = batch(
        padded_rows(decode.batch_size or ACCELERATOR_ROWS[0] * mesh.size, mesh),
        width or decode.buckets[-1],
    ).inputs
    search = jax.jit(Decoder(family, learner.features).search_batch, static_argnames="method")
    method = Method(decode.beam, decode.beam, decode.shortlist)
    with jax.default_matmul_precision(matmul_precision("float32")):
        return {"train": step, "decode": search.trace(params, sources, method)}


def cost_of(compiled: jax.stages.Compiled) -> Cost:
    """Reads memory, arithmetic and traffic from the compiler's own account of a program."""
    memory: Any = compiled.memory_analysis()
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    total = held + memory.temp_size_in_bytes + memory.generated_code_size_in_bytes
    analysis: Any = compiled.cost_analysis()
    return Cost(total, analysis.get("flops", 0.0), collectives(compiled.as_text() or ""))


def collectives(program: str) -> dict[str, Traffic]:
    """Counts the collectives in a program's HLO text, by kind.

    The TPU compiler repeats a collective in each fusion that overlaps it, under one channel.
    """
    found: dict[str, Traffic] = {}
    distinct = {
        (match["kind"], match["channel"] or match.start(), _bytes(match["result"]))
        for match in _COLLECTIVE.finditer(program)
    }
    for kind, _, size in sorted(distinct, key=str):
        traffic = found.setdefault(kind, Traffic())
        traffic.count += 1
        traffic.size += size
    return found


def _bytes(result: str) -> int:
    return sum(
        int(bits or 8) // 8 * math.prod(map(int, filter(None, shape.split(","))))
        for bits, shape in _ARRAY.findall(result)
    )
