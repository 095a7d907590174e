"""DeBERTa-v3's encoder (He et al. 2021), whose attention keeps content and position apart."""

import dataclasses

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from simplax.layers.attention import MASKED
from simplax.layers.dropout import Dropout
from simplax.layers.transformer import States


@dataclasses.dataclass(frozen=True)
class DebertaShape:
    """The sizes in a DeBERTa's config.json."""

    width: int
    heads: int
    feed_forward: int
    layers: int
    position_buckets: int  # On each side of zero.
    max_distance: int
    epsilon: float


class Deberta(nn.Module):
    """Encodes word vectors. The caller looks them up, since their table is most of the weights."""

    shape: DebertaShape
    dropout: float = 0.0

    @nn.compact
    def __call__(self, words: States, mask: Bool[Array, "batch length"]) -> States:
        shape, length = self.shape, words.shape[1]
        table = nn.Embed(2 * shape.position_buckets, shape.width, name="positions")
        rows = position_rows(np.arange(1 - length, length), shape)
        offsets = nn.LayerNorm(shape.epsilon, name="norm_positions")(table(jnp.asarray(rows)))
        states = nn.LayerNorm(shape.epsilon, name="norm_words")(words.astype(offsets.dtype))
        for index in range(shape.layers):
            states = _Layer(shape, self.dropout, name=f"layer_{index}")(states, offsets, mask)
        return states


def position_rows(offsets: np.ndarray, shape: DebertaShape) -> np.ndarray:
    """The table's row for each query's place less its key's: exact when near, then logarithmic."""
    near, distances = shape.position_buckets // 2, np.abs(offsets)
    share = np.log(np.maximum(distances, near) / near) / np.log((shape.max_distance - 1) / near)
    buckets = np.where(distances <= near, distances, near + np.ceil(share * (near - 1)))
    rows = shape.position_buckets + np.sign(offsets) * buckets.astype(int)
    return np.clip(rows, 0, 2 * shape.position_buckets - 1)


class _Layer(nn.Module):
    shape: DebertaShape
    dropout: float

    @nn.compact
    def __call__(
        self, states: States, offsets: Float[Array, "offset width"], mask: Bool[Array, "batch key"]
    ) -> States:
        shape, drop = self.shape, Dropout(self.dropout)
        query, key, value, output = (
            nn.Dense(shape.width, name=name) for name in ("query", "key", "value", "output")
        )

        def heads(vectors: Array) -> Array:
            return vectors.reshape(*vectors.shape[:-1], shape.heads, -1).swapaxes(-2, -3)

        queries, keys = heads(query(states)), heads(key(states))
        # Content to content, content to position, and position to content.
        scores = jnp.einsum("bhqd,bhkd->bhqk", queries, keys)
        scores += _skewed(jnp.einsum("bhqd,hod->bhqo", queries, heads(key(offsets[::-1]))))
        scores += _skewed(jnp.einsum("bhkd,hod->bhko", keys, heads(query(offsets)))).mT
        scores = scores.astype(jnp.float32) / (3 * queries.shape[-1]) ** 0.5
        weights = nn.softmax(jnp.where(mask[:, None, None], scores, MASKED)).astype(states.dtype)
        attended = (weights @ heads(value(states))).swapaxes(1, 2).reshape(states.shape)
        states = nn.LayerNorm(shape.epsilon, name="norm_0")(states + drop(output(attended)))
        hidden = nn.gelu(nn.Dense(shape.feed_forward, name="expand")(states), approximate=False)
        update = nn.Dense(shape.width, name="contract")(hidden)
        return nn.LayerNorm(shape.epsilon, name="norm_1")(states + drop(update))


def _skewed(scores: Float[Array, "batch head n offset"]) -> Float[Array, "batch head n n"]:
    """Puts scores[i, j - i + n - 1] at [i, j]. A gather would do, but its gradient is slow."""
    *rest, n, offsets = scores.shape
    if n == 1:
        return scores
    flat = scores.reshape(*rest, -1)[..., n - 1 : n - 1 + n * (offsets - 1)]
    return flat.reshape(*rest, n, offsets - 1)[..., :n]
