"""Dense layers in the forms that suit XLA on a CPU.

XLA's CPU matmul repacks its right operand on every call. In x W that is the whole of W, at each
step of a search. In (Wᵀ xᵀ)ᵀ it is only the states, so long as Wᵀ is at hand. For a gradient JAX
asks for (dyᵀ x)ᵀ, which costs two copies, where xᵀ dy costs one.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

SMALL_PRODUCT = 2**18  # Numbers. Transposing one that the cache cannot hold costs too much.


def is_dense_call(context: Any) -> bool:
    """Whether the method that Flax intercepted is a dense layer's product."""
    return type(context.module) is nn.Dense and context.method_name == "__call__"


def weights_first(states: Array, rows: Array) -> Array:
    """Returns `states @ rows.T`, summed in float32."""
    flat = states.reshape(-1, states.shape[-1])
    count = len(flat)
    if count == 1 and rows.dtype != jnp.float32:  # Only float32 has a fast kernel for one vector.
        flat = jnp.pad(flat, ((0, 1), (0, 0)))
    columns = jax.lax.dot_general(
        rows, flat, (((1,), (1,)), ((), ())), preferred_element_type=jnp.float32
    )
    # Without the barrier XLA folds the transpose into the product, and swaps the operands back.
    return jax.lax.optimization_barrier(columns).T[:count].reshape(*states.shape[:-1], -1)


def faster_gradients(enabled: bool) -> contextlib.AbstractContextManager[Any]:
    """While a model is traced in this context, its dense layers take the faster gradient."""
    return nn.intercept_methods(_intercept) if enabled else contextlib.nullcontext()


def _intercept(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    layer = context.module
    if not (is_dense_call(context) and layer.has_variable("params", "kernel")):
        return call(*args, **kwargs)
    states, kernel, bias = nn.dtypes.promote_dtype(
        args[0], layer.get_variable("params", "kernel"), layer.get_variable("params", "bias")
    )
    outputs = product(states, kernel)
    return outputs if bias is None else outputs + bias


@jax.custom_vjp
def product(states: Array, kernel: Array) -> Array:
    """`states @ kernel`, whose gradient transposes only `states`."""
    return states @ kernel


def _forward(states: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    return states @ kernel, (states, kernel)


def _backward(inputs: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    states, kernel = inputs
    columns = jax.lax.optimization_barrier(states.reshape(-1, len(kernel)).T)
    return gradient @ kernel.T, columns @ gradient.reshape(-1, kernel.shape[1])


product.defvjp(_forward, _backward)
