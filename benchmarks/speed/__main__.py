"""Measures speed on whatever device JAX finds. Run it when nothing else is running."""

import argparse
import importlib.util
import os
import resource
import subprocess
import sys

import jax

from benchmarks.common import print_table
from benchmarks.speed.commands import scaling, second_run, start_up
from benchmarks.speed.decoding import decoding, generate
from benchmarks.speed.paper_size import paper_decoding, paper_training
from benchmarks.speed.timing import peak_megabytes
from simplax.allocation import reuse_freed_memory

_COMMANDS = (start_up, second_run, scaling)  # These run other processes, which need the device.
PARTS = {
    part.__name__: part for part in (decoding, generate, paper_decoding, paper_training, *_COMMANDS)
}


def main() -> None:
    """Runs the parts that `--only` names, and prints a table for each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sentences", type=int, default=96, help="of ASSET's 359")
    parser.add_argument("--model", default="sdiss", help="for the decoding part")
    arguments = parser.parse_args()
    has_torch = importlib.util.find_spec("transformers")
    arguments.only = arguments.only or [name for name in PARTS if name != "generate" or has_torch]
    if len(arguments.only) > 1:  # Each in a process of its own, so that its peak memory is its own.
        for name in arguments.only:
            subprocess.run(
                [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:], "--only", name],
                check=True,
            )
        return
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # A peer shares the GPU.
    reuse_freed_memory()  # As the command does. The peer runs in this process, so it gains alike.
    part = PARTS[arguments.only[0]]
    print_table(part(arguments))
    if part not in _COMMANDS:
        device = jax.devices()[0]
        peak = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))
        on_device = (device.memory_stats() or {}).get("peak_bytes_in_use", 0) / 2**20
        machine = f"{device.device_kind}, {os.cpu_count()} cores, jax {jax.__version__}"
        device_peak = f", and {on_device:,.0f} MB on the device" if on_device else ""
        print(f"{machine}; peak {peak:,.0f} MB{device_peak}\n")


if __name__ == "__main__":
    main()
