"""A simplifier on a T5. Each family adds what it reads beside the sentence."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from input_pipeline.encoding.vocabulary import BOS, EOS, PAD
from simplax.config.backbone import BackboneSettings, T5Shape
from simplax.layers.attention import MASKED, Attention
from simplax.layers.cache import Cache
from simplax.layers.embedding import Source, control_features
from simplax.layers.pointer import Prediction, is_first
from simplax.layers.transformer import BlockSettings, Memory, States
from simplax.models.seq2seq import Seq2Seq
from simplax.models.t5.layers import T5, Addition, add_nothing

# T5's embeddings and residuals are large. These bring what is added to their scale.
CONTROL_GAIN = 2.0
MARK_GAIN = 16.0
_ADDED_SHARE = 0.1
_CONTROL_LAYERS = ("controls_encoder", "controls_decoder")


def is_control_layer(names: Sequence[str]) -> bool:
    """Whether the parameter at this path reads the controls. With none named, it adds nothing."""
    return any(name in _CONTROL_LAYERS for name in names)


class Encoded(NamedTuple):
    """What the `encode` of a model on a backbone gives its decoder."""

    source: Memory
    added: Memory | None  # The graph or the context, as the decoder's added attention reads it.
    details: dict[str, Float[Array, " batch"]]


class AddedAttention(nn.Module):
    """A narrow attention for each layer of a stack. It starts as the identity."""

    settings: BackboneSettings
    width: int
    depth: int

    def setup(self) -> None:
        heads, size = self.settings.added_heads, self.settings.added_head_size
        self.layer = [Attention(self.width, heads, size, zero_init=True) for _ in range(self.depth)]

    def project_memory(self, states: States, mask: Bool[Array, "batch key"]) -> Memory:
        """Projects the graph's or the context's states for every layer."""
        return Memory(tuple(layer.project_kv(states) for layer in self.layer), mask)

    def attending_to(self, memory: Memory | None) -> Addition:
        """Returns the addition to each layer. It leaves alone a row whose memory is empty."""

        def add(index: int, states: States) -> States:
            if memory is None:
                return states
            size = jnp.sqrt(jnp.mean(jnp.square(states), axis=-1, keepdims=True) + 1e-6)
            update, _ = self.layer[index](states / size, memory.layers[index], memory.mask[:, None])
            has_memory = memory.mask.any(axis=1)[:, None, None]
            return jnp.where(has_memory, states + _ADDED_SHARE * size * update, states)

        return add


class OnBackbone(Seq2Seq):
    """A T5 with its controls. A subclass gives `encode`, and may add to the layers.

    Attributes:
        settings: The sizes of the family's additions.
        shortlist: If not empty, only these ids and the source's are scored.
    """

    BORROWED: ClassVar[tuple[str, ...]] = (*_CONTROL_LAYERS, "keep_mark")

    settings: BlockSettings
    backbone: BackboneSettings
    shape: T5Shape
    training: bool = False
    shortlist: tuple[int, ...] = ()

    def setup(self) -> None:
        dropout = self.backbone.dropout if self.training else 0.0
        self.t5 = T5(self.shape, dropout, self.settings.remat and self.training)
        zero_init = functools.partial(nn.Dense, use_bias=False, kernel_init=nn.initializers.zeros)
        self.keep_mark = zero_init(self.shape.width)
        self.controls = {stack: zero_init(self.shape.width) for stack in ("encoder", "decoder")}

    def addition(self, encoded: Encoded) -> Addition:
        """What the family adds to each decoder layer."""
        return add_nothing

    def embed_source(self, source: Source) -> States:
        """The encoder's input: the subwords, their keep marks and the controls."""
        vectors = self._embed("encoder", source.ids, source)
        if source.marks is not None:
            vectors += MARK_GAIN * self.keep_mark(source.marks[..., None].astype(vectors.dtype))
        return vectors

    def encode_sentence(self, source: Source, add: Addition = add_nothing) -> States:
        """Runs the encoder, with `add` in each layer."""
        return self.t5.encoder.encode(self.embed_source(source), source.ids != PAD, add)

    def decode(
        self,
        inputs: Any,
        encoded: Encoded,
        previous: Array,
        positions: Array,
        cache: Cache | None,
    ) -> tuple[Prediction, Cache | None]:
        """Runs T5's decoder with the family's `addition`; see `Seq2Seq.decode`."""
        # T5 starts its output with the padding token.
        embedded = self._embed("decoder", jnp.where(previous == BOS, PAD, previous), inputs.source)
        decoded, attention, cache = self.t5.decoder.decode(
            embedded, positions, encoded.source, self.addition(encoded), cache
        )
        if not self.shortlist:
            return Prediction(self.t5.head.attend(decoded), attention["source"], None), cache
        logits, ids = self._score_shortlist(decoded, inputs.source.ids)
        return Prediction(logits, attention["source"], None, ids), cache

    def shortlisted(self, ids: tuple[int, ...]) -> "OnBackbone":
        """Saves most of the output layer, which is two fifths of a small T5's step."""
        # The reserved ids come first, so that each stands at its own place.
        return self.clone(shortlist=tuple(dict.fromkeys([*range(EOS + 1), *ids])))

    def empty_cache(self, inputs: Any, beams: int, steps: int) -> Cache:
        shape, batch = self.shape, len(inputs.source.ids)
        return Cache.empty(shape.decoder_layers, batch, beams, steps, shape.heads, shape.head_size)

    def details(self, encoded: Encoded) -> dict[str, Float[Array, " batch"]]:
        return encoded.details

    def _score_shortlist(self, decoded: States, source: Array) -> tuple[Array, Array]:
        """The logits and ids of the shortlist, then of each source subword that it lacks."""
        common = np.array(self.shortlist)
        is_common = jnp.asarray(np.isin(np.arange(self.shape.vocabulary), common))
        is_new = is_first(source) & ~is_common[source]
        own = jnp.einsum("btm,bsm->bts", decoded, self.t5.head(source))
        logits = [decoded @ self.t5.head(common).T, jnp.where(is_new[:, None], own, MASKED)]
        ids = [jnp.tile(common, (len(source), 1)), jnp.where(is_new, source, PAD)]
        return jnp.concatenate(logits, axis=-1), jnp.concatenate(ids, axis=-1)

    def _embed(self, stack: str, ids: Array, source: Source) -> States:
        vectors = self.t5.words(ids)
        if source.controls is None:
            return vectors
        features = control_features(source.controls, vectors.dtype)
        return vectors + CONTROL_GAIN * self.controls[stack](features)
