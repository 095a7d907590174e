"""The mixture of generating and copying (SDISS eq. 10, SUC eq. 17), for search and for the loss."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from input_pipeline.vocabulary import EOS, PAD

_TINY = 1e-30  # Keeps the log of an impossible word finite.


class Prediction(NamedTuple):
    logits: Float[Array, "batch target generated"]
    attention: Float[Array, "batch target source"]  # The copy distribution, if the model copies.
    gate: Float[Array, "batch target"] | None  # The logit of generating; None if the model cannot copy.
    shortlist: Int[Array, "batch generated"] | None = (
        None  # The id of each logit, if they are not all the ids.
    )

    def copy_mass(self) -> Float[Array, "batch target source"]:
        if self.gate is None:
            return jnp.zeros_like(self.attention)
        return jax.nn.sigmoid(-self.gate)[..., None] * self.attention

    def log_scale(self) -> Float[Array, "batch target 1"]:
        """Added to a logit, it gives the log-probability of generating that word."""
        share = 0.0 if self.gate is None else jax.nn.log_sigmoid(self.gate)[..., None]
        return share - jax.nn.logsumexp(self.logits, axis=-1, keepdims=True)


def mixed_log_probs(
    prediction: Prediction, copy_ids: Int[Array, "batch source"]
) -> Float[Array, "batch target generated+source"]:
    """log P over every output id: the generator's words, then one id for each source position."""
    generated = jnp.pad(
        jnp.exp(prediction.logits + prediction.log_scale()), ((0, 0), (0, 0), (0, copy_ids.shape[1]))
    )
    mixed = jax.vmap(lambda p, ids, mass: p.at[:, ids].add(mass))(generated, copy_ids, prediction.copy_mass())
    return jnp.log(mixed + _TINY)


def likely_words(
    prediction: Prediction, copy_ids: Int[Array, "batch source"], count: int
) -> tuple[Int[Array, "batch target candidates"], Float[Array, "batch target candidates"]]:
    """Ids that include the `count` likeliest and the end token, each once, with their `mixed_log_probs`.

    Only the generator's best words and the source's can be among them, so the whole mixture is never built.
    A place that holds nothing has the id PAD.
    """
    logits, size = prediction.logits, prediction.logits.shape[-1]
    # Flattened, as that is the shape for which XLA has a fast top-k.
    best = jax.lax.top_k(logits.reshape(-1, size), min(count, size))[1].reshape(*logits.shape[:2], -1)
    ids = jnp.concatenate([jnp.where(best == EOS, PAD, best), jnp.full_like(best[..., :1], EOS)], axis=-1)
    if prediction.gate is not None:
        ids = jnp.concatenate([ids, jnp.broadcast_to(copy_ids[:, None], prediction.attention.shape)], axis=-1)
        is_first = jnp.argmax(ids[..., None] == ids[..., None, :], axis=-1) == jnp.arange(ids.shape[-1])
        ids = jnp.where(is_first, ids, PAD)
    log_probs = jnp.take_along_axis(logits, jnp.minimum(ids, size - 1), axis=-1) + prediction.log_scale()
    if prediction.gate is not None:
        copied = jnp.sum(
            prediction.copy_mass()[:, :, None] * (ids[..., None] == copy_ids[:, None, None]), axis=-1
        )
        log_probs = jnp.log(jnp.where(ids < size, jnp.exp(log_probs), 0) + copied + _TINY)
    if prediction.shortlist is not None:
        ids = jnp.take_along_axis(prediction.shortlist[:, None], ids, axis=-1)
    return ids, log_probs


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
    logits, scale, size = prediction.logits, prediction.log_scale(), prediction.logits.shape[-1]
    # One gather for both uses, since the gradient of each is as large as the logits.
    sources = jnp.broadcast_to(copy_ids[:, None], prediction.attention.shape)
    wanted = jnp.concatenate([targets[..., None], *([sources] if smoothing else [])], axis=-1)
    generated = jnp.take_along_axis(logits, jnp.minimum(wanted, size - 1), axis=-1) + scale
    gold, alone = generated[..., 0], generated[..., 1:]
    copied = jnp.log(gold_copy_mass(prediction, copy_ids, targets) + _TINY)
    loss = -jnp.logaddexp(jnp.where(targets < size, gold, jnp.log(_TINY)), copied)
    if not smoothing:
        return loss
    # The mixture differs from the generator only on the source's words, so correct for each of those once.
    same = copy_ids[:, :, None] == copy_ids[:, None, :]
    is_first = (
        (jnp.argmax(same, axis=-1) == jnp.arange(copy_ids.shape[1])) & (copy_ids != PAD) & (copy_ids < size)
    )
    mixed = jnp.logaddexp(alone, jnp.log(prediction.copy_mass() @ same.astype(alone.dtype) + _TINY))
    total = logits.sum(axis=-1) + size * scale[..., 0] + jnp.sum((mixed - alone) * is_first[:, None], axis=-1)
    return (1 - smoothing) * loss - smoothing * total / size
