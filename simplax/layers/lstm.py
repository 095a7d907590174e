"""A bidirectional LSTM layer."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class BiLSTM(nn.Module):
    """Unlike `nn.RNN`, it projects all inputs in one product outside the loop, which is much faster."""

    size: int  # Of each direction.

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "batch length input"], mask: Bool[Array, "batch length"]
    ) -> Float[Array, "batch length 2*size"]:
        inputs, mask = inputs.swapaxes(0, 1), mask.T[..., None]
        directions = [self._run("forward", inputs, mask, False), self._run("backward", inputs, mask, True)]
        return jnp.concatenate(directions, axis=-1).swapaxes(0, 1)

    def _run(self, name: str, inputs: Array, mask: Array, reverse: bool) -> Array:
        projected = nn.Dense(4 * self.size, name=f"{name}_input")(inputs)
        recurrent = self.param(
            f"{name}_recurrent", nn.initializers.lecun_normal(), (self.size, 4 * self.size)
        )

        def step(
            state: tuple[Array, Array], current: tuple[Array, Array]
        ) -> tuple[tuple[Array, Array], Array]:
            (hidden, cell), (gates, real) = state, current
            write, forget, read, candidate = jnp.split(gates + hidden @ recurrent, 4, axis=-1)
            # A zero state over padding lets the backward pass start afresh at the last real token.
            cell = real * (nn.sigmoid(forget + 1) * cell + nn.sigmoid(write) * jnp.tanh(candidate))
            hidden = nn.sigmoid(read) * jnp.tanh(cell)
            return (hidden, cell), hidden

        zeros = jnp.zeros((inputs.shape[1], self.size), projected.dtype)
        return jax.lax.scan(step, (zeros, zeros), (projected, mask), reverse=reverse)[1]
