"""Memory settings that hold for a whole process, so only commands make them."""

import atexit
import ctypes
import gc
import importlib.util
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -3, -4, -8  # From malloc.h.
_MOST_KEPT = 2**30  # Bytes of one step's working memory.
_tuned: dict[int, int] = {}
_ACCELERATOR_PACKAGES = ("libtpu", "jax_plugins")


def reuse_freed_memory() -> bool:
    """Keeps freed memory for the next step, on a CPU under glibc. Call it before JAX starts.

    XLA allocates a step's working memory afresh, and glibc hands blocks that large straight back
    to the kernel. Faulting the pages in again can take a third of a training step.

    Returns:
        Whether it changed anything. A user's own GLIBC_TUNABLES wins.
    """
    has_accelerator = any(map(importlib.util.find_spec, _ACCELERATOR_PACKAGES))
    on_cpu = os.environ.get("JAX_PLATFORMS") == "cpu" or not has_accelerator
    if not on_cpu or platform.libc_ver()[0] != "glibc" or "GLIBC_TUNABLES" in os.environ:
        return False
    # Only the first arena can grow past 64 MB, so every thread must use that one.
    return _tune({_ARENA_MAX: 1, _MMAP_MAX: 0, _TRIM_THRESHOLD: -1})


def expect_working_memory(size: int) -> None:
    """Stops `reuse_freed_memory` from keeping large blocks, if a step needs over a gigabyte.

    glibc often cannot fit an aligned block where the last one was, so it ends up holding several.
    """
    if _tuned and size > _MOST_KEPT:
        _tune({_MMAP_MAX: 65536, _MMAP_THRESHOLD: 2**25})


def collect_garbage_rarely() -> None:
    """Stops Python rescanning the many lasting objects that importing and tracing make."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _tune(changes: dict[int, int]) -> bool:
    _tuned.update(changes)
    return all(ctypes.CDLL(None).mallopt(option, value) for option, value in changes.items())
