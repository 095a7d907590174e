"""T5 v1.1 (Raffel et al. 2020): pre-norm layers with RMSNorm, gated GELU, relative positions."""

import math
from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from simplax.config.backbone import T5Shape
from simplax.layers.attention import Attention, KeyValues
from simplax.layers.cache import Cache
from simplax.layers.dropout import Dropout
from simplax.layers.transformer import Memory, StackOutput, States

# What a model adds to a layer, after its self-attention. It takes the layer's index and states.
Addition = Callable[[int, States], States]


def add_nothing(index: int, states: States) -> States:
    """The `Addition` of a plain T5."""
    return states


class GatedFeedForward(nn.Module):
    """(GELU(x W₀) ⊙ x W₁) W₂ (Shazeer 2020)."""

    shape: T5Shape

    @nn.compact
    def __call__(self, states: States) -> States:
        gate = nn.Dense(self.shape.feed_forward, use_bias=False, name="expand_gate")(states)
        hidden = nn.Dense(self.shape.feed_forward, use_bias=False, name="expand")(states)
        return nn.Dense(self.shape.width, use_bias=False, name="contract")(nn.gelu(gate) * hidden)


class T5Layer(nn.Module):
    """One layer, in two halves, so that a family's `Addition` can go between them."""

    shape: T5Shape
    dropout: float

    def setup(self) -> None:
        shape = self.shape
        self.attend = {
            name: Attention(shape.width, shape.heads, shape.head_size, scale=1.0, use_bias=False)
            for name in ("self", "source")
        }
        self.feed_forward = GatedFeedForward(shape)
        self.norm = [nn.RMSNorm(shape.epsilon) for _ in range(3)]
        self.drop = Dropout(self.dropout)

    def self_attend(
        self, states: States, mask: Array, bias: Array, cache: Cache | None, index: int
    ) -> tuple[States, KeyValues]:
        """Returns the new states, and the keys and values that they saw. It is layer `index`."""
        normed = self.norm[0](states)
        own = self.attend["self"].project_kv(normed)
        own = own if cache is None else cache.extended(index, own)
        update, _ = self.attend["self"](normed, own, mask, bias)
        return states + self.drop(update), own

    def project_source(self, encoded: States) -> KeyValues:
        """Returns the keys and values of the encoder's states."""
        return self.attend["source"].project_kv(encoded)

    def __call__(
        self, states: States, source: tuple[KeyValues, Bool[Array, "batch key"]] | None
    ) -> tuple[States, Array | None]:
        """The rest of the layer. Returns the states, and in a decoder the weights on the source."""
        if source is None:
            return states + self.drop(self.feed_forward(self.norm[1](states))), None
        memory, mask = source
        update, weights = self.attend["source"](self.norm[1](states), memory, mask[:, None])
        states += self.drop(update)
        return states + self.drop(self.feed_forward(self.norm[2](states))), weights


class T5Stack(nn.Module):
    """The encoder or the decoder. Its layers share one table of position biases."""

    shape: T5Shape
    depth: int
    dropout: float
    remat: bool

    def setup(self) -> None:
        layer = nn.remat(T5Layer) if self.remat else T5Layer
        self.layer = [layer(self.shape, self.dropout) for _ in range(self.depth)]
        self.positions = nn.Embed(self.shape.position_buckets, self.shape.heads)
        self.norm = nn.RMSNorm(self.shape.epsilon)
        self.drop = Dropout(self.dropout)

    def project_memory(self, encoded: States, mask: Bool[Array, "batch key"]) -> Memory:
        """Projects the encoder's states for every layer of the decoder."""
        return Memory(tuple(layer.project_source(encoded) for layer in self.layer), mask)

    def encode(
        self, states: States, mask: Bool[Array, "batch length"], add: Addition = add_nothing
    ) -> States:
        """Runs the layers as an encoder, with `add` in each."""
        places = jnp.arange(states.shape[1])
        buckets = position_buckets(places - places[None, :, None], self.shape, both_ways=True)
        return self._run(states, mask[:, None], buckets, None, add, None).states

    def decode(
        self, states: States, positions: Array, source: Memory, add: Addition, cache: Cache | None
    ) -> StackOutput:
        """Runs the layers causally, with `add` in each.

        With no cache, `states` is whole sequences. With one, it is the newest tokens.
        """
        offsets = (
            (positions - positions[:, None])[None] if cache is None else cache.offsets(positions)
        )
        mask = offsets <= 0 if cache is None else cache.visible()
        buckets = position_buckets(offsets, self.shape, both_ways=False)
        return self._run(states, mask, buckets, source, add, cache)

    def _run(
        self,
        states: States,
        mask: Array,
        buckets: Array,
        source: Memory | None,
        add: Addition,
        cache: Cache | None,
    ) -> StackOutput:
        bias = self.positions(buckets).transpose(0, 3, 1, 2)
        states, written, weights = self.drop(states), [], None
        for index, layer in enumerate(self.layer):
            states, own = layer.self_attend(states, mask, bias, cache, index)
            memory = None if source is None else (source.layers[index], source.mask)
            states, weights = layer(add(index, states), memory)
            written.append(own)
        attention = {} if weights is None else {"source": weights.mean(axis=1)}
        cache = None if cache is None else cache.advanced(tuple(written))
        return StackOutput(self.norm(states), attention, cache)


class T5(nn.Module):
    """Every pretrained weight, and no other."""

    shape: T5Shape
    dropout: float = 0.0
    remat: bool = False

    def setup(self) -> None:
        shape = self.shape
        self.words = nn.Embed(shape.vocabulary, shape.width)
        self.head = nn.Embed(shape.vocabulary, shape.width)
        self.encoder = T5Stack(shape, shape.encoder_layers, self.dropout, self.remat)
        self.decoder = T5Stack(shape, shape.decoder_layers, self.dropout, self.remat)


def position_buckets(
    offsets: Int[Array, "*batch query key"], shape: T5Shape, both_ways: bool
) -> Int[Array, "*batch query key"]:
    """Gives each near offset (key minus query) a bucket. Far ones share, on a logarithmic scale."""
    count = shape.position_buckets // 2 if both_ways else shape.position_buckets
    distance = jnp.abs(offsets) if both_ways else jnp.maximum(-offsets, 0)
    near = count // 2
    # Whole-number borders, so that no device's rounding of a logarithm moves an offset across one.
    growth = (shape.max_distance / near) ** (1 / (count - near))
    far = [math.ceil(near * growth**step - 1e-6) for step in range(count - near)]
    buckets = (distance[..., None] >= jnp.array([*range(1, near), *far])).sum(axis=-1)
    return jnp.where(offsets > 0, buckets + count, buckets) if both_ways else buckets
