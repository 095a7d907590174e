"""The mixture of generating and copying (SDISS eq. 10, SUC eq. 17), for search and for the loss."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from input_pipeline.vocabulary import PAD

_TINY = 1e-30  # Keeps the log of an impossible word finite.


class Prediction(NamedTuple):
    logits: Float[Array, "batch target generated"]
    attention: Float[Array, "batch target source"]  # The copy distribution, if the model copies.
    gate: Float[Array, "batch target"] | None  # The logit of generating; None if the model cannot copy.

    def copy_mass(self) -> Float[Array, "batch target source"]:
        if self.gate is None:
            return jnp.zeros_like(self.attention)
        return jax.nn.sigmoid(-self.gate)[..., None] * self.attention

    def generated_log_probs(self) -> Float[Array, "batch target generated"]:
        share = 0.0 if self.gate is None else jax.nn.log_sigmoid(self.gate)[..., None]
        return self.logits + (share - jax.nn.logsumexp(self.logits, axis=-1, keepdims=True))


def mixed_log_probs(
    prediction: Prediction, copy_ids: Int[Array, "batch source"]
) -> Float[Array, "batch target generated+source"]:
    """log P over every output id: the generator's words, then one id for each source position."""
    generated = jnp.pad(jnp.exp(prediction.generated_log_probs()), ((0, 0), (0, 0), (0, copy_ids.shape[1])))
    mixed = jax.vmap(lambda p, ids, mass: p.at[:, ids].add(mass))(generated, copy_ids, prediction.copy_mass())
    return jnp.log(mixed + _TINY)


def gold_copy_mass(
    prediction: Prediction, copy_ids: Int[Array, "batch source"], targets: Int[Array, "batch target"]
) -> Float[Array, "batch target"]:
    return jnp.sum(prediction.copy_mass() * (copy_ids[:, None] == targets[..., None]), axis=-1)


def cross_entropy(
    prediction: Prediction,
    copy_ids: Int[Array, "batch source"],
    targets: Int[Array, "batch target"],
    smoothing: float = 0.0,
) -> Float[Array, "batch target"]:
    """-log P(gold), smoothed towards the generator's words. The whole mixture is never built."""
    generated = prediction.generated_log_probs()
    size = generated.shape[-1]
    gold = jnp.take_along_axis(generated, jnp.minimum(targets, size - 1)[..., None], axis=-1)[..., 0]
    copied = jnp.log(gold_copy_mass(prediction, copy_ids, targets) + _TINY)
    loss = -jnp.logaddexp(jnp.where(targets < size, gold, jnp.log(_TINY)), copied)
    if not smoothing:
        return loss
    # The mixture differs from the generator only on the source's words, so correct for each of those once.
    same = copy_ids[:, :, None] == copy_ids[:, None, :]
    is_first = (
        (jnp.argmax(same, axis=-1) == jnp.arange(copy_ids.shape[1])) & (copy_ids != PAD) & (copy_ids < size)
    )
    alone = jnp.take_along_axis(generated, jnp.minimum(copy_ids, size - 1)[:, None], axis=-1)
    mixed = jnp.logaddexp(alone, jnp.log(prediction.copy_mass() @ same.astype(alone.dtype) + _TINY))
    total = generated.sum(axis=-1) + jnp.sum((mixed - alone) * is_first[:, None], axis=-1)
    return (1 - smoothing) * loss - smoothing * total / size
