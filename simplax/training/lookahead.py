"""Gets training steps ready before their turn: each batch on the devices, each shape compiled."""

import collections
import os
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from simplax.allocation import expect_working_memory
from simplax.models.task import Trains
from simplax.runtime.params import Params
from simplax.training.step import Trainer

_BATCHES_AHEAD = 16  # Enough to meet most of a run's shapes while the first one compiles.
_CORES_A_COMPILER = 4


def ready_steps(
    trainer: Trainer, frozen: Params, batches: Iterable[tuple[Trains, Any]]
) -> Generator[tuple[Future[jax.stages.Compiled], Any]]:
    """Yields each batch with its compiled step, which other threads may still be working on.

    Args:
        trainer: Gives the steps.
        frozen: The parameters that never train, on the devices.
        batches: What trains in each step, and its batch on the devices.
    """
    precision = jax.config.values["jax_default_matmul_precision"]  # Each thread has its own.

    def compile_step(step: Any, batch: Any) -> jax.stages.Compiled:
        with jax.default_matmul_precision(precision):
            compiled = step.lower(trainer.abstract_state, frozen, batch, np.int32(0)).compile()
        expect_working_memory(getattr(compiled.memory_analysis(), "temp_size_in_bytes", 0))
        return compiled

    pool = ThreadPoolExecutor(max((os.cpu_count() or 1) // _CORES_A_COMPILER, 1), "simplax-compile")
    steps: dict[Any, Future[jax.stages.Compiled]] = {}
    waiting: collections.deque[tuple[Future[jax.stages.Compiled], Any]] = collections.deque()
    try:
        for trains, batch in batches:
            arrays, structure = jax.tree.flatten(batch)
            key = trains, structure, tuple(array.shape for array in arrays)
            if key not in steps:
                steps[key] = pool.submit(compile_step, trainer.step_for(trains), batch)
            waiting.append((steps[key], batch))
            if len(waiting) > _BATCHES_AHEAD:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
