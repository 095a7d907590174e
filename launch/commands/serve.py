"""Serve a model over HTTP, with a page for reviewing its rewrites.

The page is at /, and the interface is described at /openapi.json. To listen on an address that
other machines can reach, first set SIMPLAX_TOKEN to a secret that clients must send.

examples:
  simplax serve
  simplax serve --model runs/letters --port 8080
  curl localhost:8000/v1/simplify --json '{"text": "Remit payment prior to departure."}'
"""

import argparse
import importlib.util
import os

from input_pipeline.errors import InputError
from simplax.runtime.signals import sigterm_interrupts
from simplax_launch.arguments.common import positive
from simplax_launch.arguments.rewriting import load_model

_LIBRARIES = ("fastapi", "uvicorn", "python_multipart")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the command's flags."""
    add = parser.add_argument
    add("--model", metavar="NAME|DIR", help="sdiss (default), suc, another's name, or yours")
    add("--host", default="127.0.0.1", help="the address to listen on; 127.0.0.1 by default")
    add("--port", type=_port, default=8000, help="8000 by default; 0 takes any that is free")
    add(
        "--max-queue",
        type=positive,
        default=64,
        metavar="N",
        help="requests in hand at once, past which the answer is 429; 64 by default",
    )
    add("--beam", type=positive, metavar="N", help="the beam's width; 1 is greedy search")
    add(
        "--batch-size",
        type=positive,
        metavar="N",
        help="sentences decoded together; by default it suits the device",
    )


@sigterm_interrupts()
def run(arguments: argparse.Namespace) -> None:
    """Takes the port, loads the model, and serves until a signal comes."""
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise InputError(
            "serve needs the extra 'serve'; in Simplax's folder: pip install '.[serve]'"
        )
    import jax

    from simplax.decoding.sizes import ACCELERATOR_ROWS
    from simplax.inference.batcher import Batcher
    from simplax_launch.server.gate import TOKEN_VARIABLE, Access
    from simplax_launch.server.running import bind, serve

    access = Access(arguments.host, os.environ.get(TOKEN_VARIABLE, ""), arguments.max_queue)
    with bind(arguments.host, arguments.port) as listener:
        # In bfloat16, rounding could give a sentence other words in a batch than alone.
        model = load_model(arguments.model, {"decode.precision": "float32"})
        batch_size = arguments.batch_size or (
            None if jax.default_backend() == "cpu" else ACCELERATOR_ROWS[0]
        )
        # A beam that is named stays as it is, however many alternatives a request asks for.
        beam = arguments.beam or model.settings.decode.beam
        with Batcher(model.rewrite, batch_size, warm_up=True, beam=beam) as batcher:
            serve(batcher, access, listener)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
