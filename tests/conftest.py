import gc
import ipaddress
import os
import socket
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

# Tests compile many tiny programs and run each briefly, so optimising them does not pay.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
# One device, as most users have. tests/simplax/test_sharding.py starts the tests that need more.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "1")
os.environ["no_proxy"] = "127.0.0.1"
# No test asks the hub. `.ci/slow` fetches the real models first and lets tests see its cache.
os.environ["HF_HUB_OFFLINE"] = "1"
if not os.environ.get("SIMPLAX_REAL_MODELS"):
    os.environ["HF_HUB_CACHE"] = str(Path(__file__).parent / "no-such-cache")
# On a machine with the TPU library, JAX would otherwise look for a TPU through a metadata server.
os.environ["TPU_SKIP_MDS_QUERY"] = "1"
# Keeps the collectives of every process that a test starts on loopback.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent / "startup"), os.environ.get("PYTHONPATH")])
)

# As the command does. Tracing makes many lasting objects, which Python would keep rescanning.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    """No test touches the user's cache, or any address but loopback."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in (None, "localhost") and not (
            host[0].isdigit() and ipaddress.ip_address(host).is_loopback
        ):
            pytest.fail(f"a test tried to reach {host}")

    def guarded_look_up(host, *rest, **named):
        check(host)
        return look_up(host, *rest, **named)

    def guarded_connect(self, address):
        if isinstance(address, tuple):
            check(address[0])
        return connect(self, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMPLAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(socket, "getaddrinfo", guarded_look_up)
        patch.setattr(socket.socket, "connect", guarded_connect)
        yield


@pytest.fixture(autouse=True, scope="session")
def _compile_once(tmp_path_factory):
    """Compiling is most of the suite's time, so workers and their children share one cache."""
    import jax

    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled"
    # A folder that the user names keeps the programs between runs too.
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(shared))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SIMPLAX_DATA"):
        pytest.skip("SIMPLAX_DATA does not name the folder of public data (docs/development.md)")
    return Path(os.environ["SIMPLAX_DATA"]).resolve()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def simplax(capsys):
    """Runs the command in this process, and expects `status`."""
    from simplax_launch.main import main

    def run(*arguments, status=0):
        capsys.readouterr()
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refused(simplax):
    """Runs a command that must exit 2 with one line, and returns that line."""

    def run(*arguments):
        outcome = simplax(*arguments, status=2)
        assert outcome.err.count("\n") == 1, outcome.err
        return outcome.err

    return run


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    from tests.tiny_t5 import write_tiny_t5

    return write_tiny_t5(tmp_path_factory.mktemp("t5"))


@pytest.fixture(scope="session")
def deberta(tmp_path_factory):
    from tests.tiny_deberta import write_tiny_deberta

    return write_tiny_deberta(tmp_path_factory.mktemp("deberta"))


@pytest.fixture
def bucket(monkeypatch):
    """A stand-in for Cloud Storage, in memory."""
    import fsspec
    from fsspec.implementations.memory import MemoryFileSystem

    class Bucket(MemoryFileSystem):
        cachable = False

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(str(path).removeprefix("gs://"))

    Bucket.store, Bucket.pseudo_dirs = {}, [""]
    files, real = Bucket(), fsspec.filesystem
    monkeypatch.setattr(
        fsspec, "filesystem", lambda name, **named: files if name == "gs" else real(name, **named)
    )
    return files


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
