import ipaddress
import os
import socket
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

# Tests compile many tiny programs and run each briefly, so optimising them does not pay.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
# Two simulated devices put every training test on a real mesh.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
os.environ["no_proxy"] = "127.0.0.1"

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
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


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
