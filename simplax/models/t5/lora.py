"""Low-rank updates (Hu et al. 2022) to a backbone's matrices.

For decoding they are merged into the weights, and cost nothing. Training keeps them apart, as two
thin products, since a merged matrix would need a gradient of its own full size.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, PRNGKeyArray

from simplax.runtime.cpu.dense import is_dense_call, product
from simplax.runtime.params import Params

BACKBONE, LORA = "t5", "lora"  # Keys of a model's parameters.


def with_new_lora(params: Params, rank: int, rng: PRNGKeyArray) -> Params:
    """Returns `params` without the backbone, and with an update of zero for each matrix of it."""
    weights = flatten_dict(params[BACKBONE])
    shapes = {path[:-1]: weights[path].shape for path in weights if path[-1] == "kernel"}
    # One draw compiles far faster than many.
    noise = jax.random.normal(rng, (sum(rows for rows, _ in shapes.values()), rank)) / rank**0.5
    updates, start = {}, 0
    for path, (rows, columns) in shapes.items():
        updates[*path, "down"] = noise[start : start + rows]
        updates[*path, "up"] = jnp.zeros((rank, columns))
        start += rows
    return {**_without(params, BACKBONE), LORA: unflatten_dict(updates)}


def merged(params: Params, frozen: Params) -> Params:
    """Returns what the model runs on: `params`, with their updates added to the frozen backbone."""
    if LORA not in params:
        return params
    weights, updates = flatten_dict(frozen[BACKBONE]), flatten_dict(params[LORA])
    for (*path, leaf), weight in weights.items():
        if leaf == "kernel":
            down = _scale(weight) * updates[*path, "down"]
            weights[*path, leaf] = weight + down @ updates[*path, "up"]
    return {**_without(params, LORA), BACKBONE: unflatten_dict(weights)}


def unmerged(params: Params, frozen: Params) -> Params:
    """As `merged`, but each update lies beside its matrix, for a model run in `adding_updates`."""
    if LORA not in params:
        return params
    weights = flatten_dict(frozen[BACKBONE])
    for (*path, leaf), factor in flatten_dict(params[LORA]).items():
        weights[*path, leaf] = (
            factor * _scale(weights[*path, "kernel"]) if leaf == "down" else factor
        )
    return {**_without(params, LORA), BACKBONE: unflatten_dict(weights)}


def adding_updates() -> contextlib.AbstractContextManager[Any]:
    """While a model is traced in this context, each dense layer adds the update beside it."""
    return nn.intercept_methods(_add_update)


def _add_update(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    layer, outputs = context.module, call(*args, **kwargs)
    if is_dense_call(context) and layer.has_variable("params", "down"):
        down, up = (layer.get_variable("params", name) for name in ("down", "up"))
        return outputs + product(args[0] @ down, up)  # Both gradients transpose the thin side.
    return outputs


def _scale(weight: Array) -> Array:
    """T5's matrices differ thirtyfold in scale, so each update is relative to its own."""
    return (weight**2).mean() ** 0.5


def _without(params: Params, key: str) -> Params:
    return {name: value for name, value in params.items() if name != key}
