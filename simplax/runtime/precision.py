"""The precision of matrix products. Left alone, a TPU or GPU rounds their float32 operands."""

import functools
from pathlib import Path

import jax


def matmul_precision(dtype: str) -> str:
    """Returns the value for `jax.default_matmul_precision` that makes `dtype` mean what it says.

    Args:
        dtype: "float32" or "bfloat16". JAX's own setting, if the user has made one, wins.
    """
    chosen = jax.config.values["jax_default_matmul_precision"]
    return chosen or ("highest" if dtype == "float32" else "default")


def decoding_dtype(precision: str) -> str:
    """The type of a search's matrix products. "auto" is bfloat16 where the device has it."""
    if precision != "auto":
        return precision
    return "bfloat16" if jax.default_backend() != "cpu" or _cpu_has_bfloat16() else "float32"


@functools.cache
def _cpu_has_bfloat16() -> bool:
    features = Path("/proc/cpuinfo")
    return features.is_file() and "avx512_bf16" in features.read_text()
