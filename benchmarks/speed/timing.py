"""Times rivals in turns, so that a machine's drift falls on all alike."""

import dataclasses
import functools
import resource
import sys
import time
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpy as np

_MATMUL = {"cpu": 2048}  # A side; larger on an accelerator.


@dataclasses.dataclass
class Timings:
    """One rival's seconds in each round."""

    first: float  # Seconds of the first call, which compiles.
    seconds: np.ndarray

    @property
    def compiling(self) -> float:
        """How many seconds longer the first call took."""
        return max(self.first - float(np.median(self.seconds)), 0.0)


def in_turns(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Timings]:
    """Times each rival once a round. Each must wait for the device before it returns."""

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    first, *rest = ([timed(work) for work in rivals.values()] for _ in range(rounds + 1))
    return {
        name: Timings(first[index], np.array(rest)[:, index]) for index, name in enumerate(rivals)
    }


def matmul(dtype: str = "float32") -> tuple[Callable[[], object], float]:
    """A large product to time beside other work, and its arithmetic."""
    side, repeats = _MATMUL.get(jax.default_backend(), 8192), 4
    matrix = jax.random.normal(jax.random.key(0), (side, side), dtype) / side**0.5
    chain = jax.jit(lambda matrix: functools.reduce(jnp.matmul, [matrix] * (repeats + 1)))
    return lambda: chain(matrix).block_until_ready(), 2.0 * side**3 * repeats


def peak_megabytes(usage: resource.struct_rusage) -> float:
    """The peak resident memory, which macOS and Linux count in different units."""
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def spread(values: np.ndarray, form: str = ".2f") -> str:
    """The median, then the least and the most."""
    return f"{np.median(values):{form}} ({values.min():{form}}–{values.max():{form}})"
