"""The decoder's key-value caches, for beam search and for checking drafts.

The first only grows: step t writes each beam's keys to slots `t * beams` onwards. Reordering the
beams moves no keys, just the rows of a mask that says which slots are each beam's ancestors. A
sentence's beams then act as the query positions of one sequence, so they share the source's keys.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from simplax.layers.attention import KeyValues


class Cache(NamedTuple):
    """The self-attention keys and values of every step so far.

    Attributes:
        layers: Each layer's, [batch, heads, slots, size].
        ancestry: True where a slot holds an earlier token of that beam.
        filled: How many slots have been written.
    """

    layers: tuple[KeyValues, ...]
    ancestry: Bool[Array, "batch beams slots"]
    filled: Int[Array, ""]

    @classmethod
    def empty(
        cls, layers: int, batch: int, beams: int, steps: int, heads: int, head_size: int
    ) -> "Cache":
        """Returns a cache with room for `steps` steps."""
        zeros = jnp.zeros((batch, heads, steps * beams, head_size))
        ancestry = jnp.zeros((batch, beams, steps * beams), bool)
        return cls((KeyValues(zeros, zeros),) * layers, ancestry, jnp.zeros((), jnp.int32))

    def visible(self) -> Bool[Array, "batch beams slots"]:
        """Each beam's ancestors, and the slot it is about to write."""
        _, beams, slots = self.ancestry.shape
        return self.ancestry | (jnp.arange(slots) == self.filled + jnp.arange(beams)[:, None])

    def offsets(self, positions: Int[Array, " 1"]) -> Int[Array, "1 1 slots"]:
        """How far each slot's step lies after this one."""
        _, beams, slots = self.ancestry.shape
        return (jnp.arange(slots) // beams - positions)[None, None]

    def extended(self, layer: int, added: KeyValues) -> KeyValues:
        """Returns a layer's keys and values with this step's written after them."""

        def write(kept: Array, new: Array) -> Array:
            return jax.lax.dynamic_update_slice_in_dim(kept, new, self.filled, axis=2)

        return jax.tree.map(write, self.layers[layer], added)

    def advanced(self, layers: tuple[KeyValues, ...]) -> "Cache":
        """Returns the cache for the next step, given each layer's result of `extended`."""
        return Cache(layers, self.visible(), self.filled + self.ancestry.shape[1])

    def reordered(self, parents: Int[Array, "batch beams"]) -> "Cache":
        """Gives each beam the ancestors of its parent."""
        return self._replace(ancestry=take_beams(self.ancestry, parents))

    def with_room(self, steps: int) -> "Cache":
        """Returns the cache with slots for this many steps. Attention reads even the empty ones."""
        _, beams, slots = self.ancestry.shape

        def resize(array: Array) -> Array:
            padding = [(0, 0, 0)] * array.ndim
            padding[2] = (0, steps * beams - slots, 0)  # Negative padding cuts.
            return jax.lax.pad(array, jnp.zeros((), array.dtype), padding)

        return Cache(jax.tree.map(resize, self.layers), resize(self.ancestry), self.filled)

    def for_drafts(self, steps: int) -> "DraftCache":
        """Turns an empty cache into one whose beams are the tokens of a draft."""
        batch, draft, _ = self.ancestry.shape

        def empty(array: Array) -> Array:
            return jnp.zeros((*array.shape[:2], steps + draft, array.shape[3]), array.dtype)

        places = jnp.tile(jnp.arange(draft), (batch, 1))
        return DraftCache(jax.tree.map(empty, self.layers), places)


class DraftCache(NamedTuple):
    """A `Cache` for passes that read several tokens in a row, from a place of each row's own.

    A token's slot is its place in the output, so the next pass writes over a rejected one.
    """

    layers: tuple[KeyValues, ...]
    places: Int[Array, "batch draft"]

    def visible(self) -> Bool[Array, "batch draft slots"]:
        """Each token's own slot, and those before it."""
        return self.offsets(self.places) <= 0

    def offsets(self, positions: Int[Array, "batch draft"]) -> Int[Array, "batch draft slots"]:
        """How far each slot lies after each token."""
        return jnp.arange(self.layers[0].keys.shape[2]) - positions[..., None]

    def extended(self, layer: int, added: KeyValues) -> KeyValues:
        """Returns a layer's keys and values with this pass's written in their places."""
        write = jax.vmap(functools.partial(jax.lax.dynamic_update_slice_in_dim, axis=1))
        return KeyValues(
            *(
                write(*both, self.places[:, 0])
                for both in zip(self.layers[layer], added, strict=True)
            )
        )

    def advanced(self, layers: tuple[KeyValues, ...]) -> "DraftCache":
        """Returns the cache after the pass, given each layer's result of `extended`."""
        return self._replace(layers=layers)

    def reordered(self, parents: Int[Array, "batch draft"]) -> "DraftCache":
        """Goes on after the token that `parents` names, the last of its row to be accepted."""
        return self._replace(places=self.places + parents + 1)


def take_beams(array: Array, parents: Int[Array, "batch chosen"]) -> Array:
    """Returns `array[row, parents[row]]` for each row, [batch, chosen, ...]."""
    return jax.vmap(lambda beams, chosen: beams[chosen])(array, parents)
