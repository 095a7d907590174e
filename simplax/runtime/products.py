"""The products of dense layers in decoding, on weights that were prepared once for the device."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array

from simplax.runtime.cpu.dense import SMALL_PRODUCT, is_dense_call, weights_first
from simplax.runtime.params import Params

PREPARED = "prepared"  # The Flax collection that holds each dense layer's Wᵀ.
_ROUNDED_FROM = 2**19  # Weights. On a CPU, rounding for a smaller matrix costs what it saves.


def prepared(params: Params, dtype: str, on_cpu: bool) -> Params:
    """Returns the collection `PREPARED` for `params`, with its weights in `dtype`."""
    if dtype == "float32" and not on_cpu:
        return {}
    return unflatten_dict(
        {
            path: _transposed(
                kernel, "float32" if on_cpu and kernel.size < _ROUNDED_FROM else dtype
            )
            for path, kernel in flatten_dict(params).items()
            if path[-1] == "kernel"
        }
    )


def prepared_products(on_cpu: bool) -> contextlib.AbstractContextManager[Any]:
    """While a model is traced in this context, its dense layers use the collection `PREPARED`.

    Only the operands are rounded. Sums, and so states, softmaxes and logits, stay in float32.
    """
    return nn.intercept_methods(functools.partial(_intercept, on_cpu=on_cpu))


@functools.partial(jax.jit, static_argnums=1)
def _transposed(kernel: Array, dtype: str) -> Array:
    return kernel.T.astype(dtype)


def _intercept(call: Callable[..., Any], args: Any, kwargs: Any, context: Any, on_cpu: bool) -> Any:
    layer = context.module
    if not (is_dense_call(context) and layer.has_variable(PREPARED, "kernel")):
        return call(*args, **kwargs)
    rows, bias = layer.get_variable(PREPARED, "kernel"), layer.get_variable("params", "bias")
    if rows.shape != (layer.features, args[0].shape[-1]):  # The layer itself says what is wrong.
        return call(*args, **kwargs)
    states = args[0].astype(rows.dtype)
    if on_cpu and states.size // states.shape[-1] * len(rows) <= SMALL_PRODUCT:
        outputs = weights_first(states, rows)
    else:
        outputs = jnp.einsum("...m,om->...o", states, rows, preferred_element_type=jnp.float32)
    return outputs if bias is None else outputs + bias
