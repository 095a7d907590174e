"""Embeds source and target words with one table, and adds positions, shapes and controls."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from input_pipeline.encoding.codec import SHAPES
from simplax.layers.dropout import Dropout
from simplax.layers.generator import padded_size

# A control is read as how far it has passed each of these marks, so near values get near vectors.
_CONTROL_STEP = 0.1
_CONTROL_MARKS = np.arange(0.3, 1.5, _CONTROL_STEP, dtype=np.float32)


class Source(NamedTuple):
    """A padded batch of source sentences. A field is None where the config has it off."""

    ids: Int[Array, "batch source"]
    copy_ids: Int[Array, "batch source"]  # PAD where a position cannot be copied.
    shapes: Int[Array, "batch source"] | None = None
    controls: Float[Array, "batch controls"] | None = None  # NaN where one is not named.
    marks: Int[Array, "batch source"] | None = None  # 1 on the words that must stay.


class Embedding(nn.Module):
    """The input layer of a word-level model, shared by its encoders and its decoder.

    Attributes:
        learned_positions: How many positions have a learned vector, which a LayerNorm follows.
            0 uses sinusoids.
    """

    vocabulary_size: int
    width: int
    learned_positions: int = 0
    dropout: float = 0.0
    training: bool = False

    def setup(self) -> None:
        self.words = nn.Embed(padded_size(self.vocabulary_size), self.width)
        self.shapes = nn.Embed(SHAPES, self.width)
        self.controls = nn.Dense(self.width, use_bias=False)
        self.positions = nn.Embed(max(self.learned_positions, 1), self.width)
        self.keep_mark = nn.Dense(self.width, use_bias=False)
        self.norm = nn.LayerNorm()
        self.drop = Dropout(self.dropout, self.training)

    def __call__(
        self,
        ids: Int[Array, "batch length"],
        positions: Int[Array, "*batch #length"] | None = None,
        shapes: Int[Array, "batch length"] | None = None,
        controls: Float[Array, "batch controls"] | None = None,
    ) -> Float[Array, "batch length model"]:
        """Embeds `ids` at `positions`, which by default count from 0."""
        positions = jnp.arange(ids.shape[1]) if positions is None else positions
        vectors = self.words(ids)
        if shapes is not None:
            vectors += self.shapes(shapes)
        if self.learned_positions:
            learned = self.positions(jnp.minimum(positions, self.learned_positions - 1))
            vectors = self.norm(vectors + learned)
        else:
            fixed = sinusoids(positions, self.width).astype(vectors.dtype)
            vectors = vectors * self.width**0.5 + fixed
        if controls is not None:
            vectors += self.controls(control_features(controls, vectors.dtype))
        return self.drop(vectors)

    def source(self, source: Source) -> Float[Array, "batch source model"]:
        """Embeds the source with all that is said about it."""
        vectors = self(source.ids, shapes=source.shapes, controls=source.controls)
        if source.marks is not None:
            vectors += self.keep_mark(source.marks[..., None].astype(vectors.dtype))
        return vectors

    def target(
        self,
        output_ids: Int[Array, "batch target"],
        positions: Array,
        source: Source,
        generated_size: int,
    ) -> Float[Array, "batch target model"]:
        """Embeds the decoder's input. An id from `generated_size` up is a source word's."""
        places = jnp.argmax(source.copy_ids[:, None] == output_ids[..., None], axis=-1)
        copied = jnp.take_along_axis(source.ids, places, axis=1)
        ids = jnp.where(output_ids < generated_size, output_ids, copied)
        return self(ids, positions, controls=source.controls)


def control_features(
    controls: Float[Array, "batch controls"], dtype: jnp.dtype
) -> Float[Array, "batch 1 marks"]:
    """Encodes each control as how far it has passed each mark. An unnamed one gives zeros."""
    passed = jnp.clip((controls[..., None] - _CONTROL_MARKS) / _CONTROL_STEP, 0, 1) - 0.5
    return jnp.nan_to_num(passed).reshape(len(controls), 1, -1).astype(dtype)


def sinusoids(positions: Int[Array, "*places"], width: int) -> Float[Array, "*places model"]:
    """The position encodings of Vaswani et al. (2017), with sines and cosines interleaved."""
    angles = positions[..., None] * 10_000 ** (-jnp.arange(0, width, 2) / width)
    waves = jnp.stack([jnp.sin(angles), jnp.cos(angles)], axis=-1)
    return waves.reshape(*positions.shape, -1)[..., :width]
