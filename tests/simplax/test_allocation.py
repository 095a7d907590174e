import os
import platform
import subprocess
import sys

import pytest

COUNT_FAULTS = """
import os, resource, threading
from simplax.allocation import expect_working_memory, reuse_freed_memory

def work():
    bytearray(100_000_000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(100_000_000)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)

print(reuse_freed_memory())
expect_working_memory(int(os.environ.get("NEEDED", 0)))
threading.Thread(target=work).start()
"""


def run(**variables):
    environment = {
        key: value for key, value in os.environ.items() if key != "GLIBC_TUNABLES"
    } | variables
    command = [sys.executable, "-c", COUNT_FAULTS]
    changed, faults = subprocess.check_output(
        command, env=environment | {"JAX_PLATFORMS": "cpu"}
    ).split()
    return changed == b"True", int(faults)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_a_thread_gets_a_large_block_again_without_faulting_it_in_unless_the_user_tunes_glibc():
    (changed, faults), (overruled, usual) = run(), run(GLIBC_TUNABLES="")
    assert changed and not overruled and faults <= usual / 2


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_large_blocks_go_back_to_the_system_once_a_step_needs_gigabytes():
    assert run(NEEDED=str(2**29))[1] <= run(NEEDED=str(2**31))[1] / 2
