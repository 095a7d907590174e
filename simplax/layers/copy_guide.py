"""Tells a small decoder where it stands in the source. Neither paper has this.

With little data a model is slow to learn that it should mostly copy the next word. The trail
follows the output through the source by the tokens alone, so training and decoding see the same.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from input_pipeline.encoding.vocabulary import BOS, PAD
from simplax.layers.cache import DraftCache, take_beams

NOWHERE = -2  # Not -1, which is just before the first word.
_AHEAD = 4  # Positions past the anchor that get a bonus of their own.
_FAR = 1_000_000  # Longer than any source.


class Trail(NamedTuple):
    """Where each hypothesis stands in its source. In training, axis 1 is the target's."""

    last: Int[Array, "batch hypotheses"]  # Where the last token stands in the source, or NOWHERE.
    anchor: Int[Array, "batch hypotheses"]  # The end of the last run of copied words.
    used: Bool[Array, "batch hypotheses source"]

    @classmethod
    def start(cls, copy_ids: Int[Array, "batch source"], hypotheses: int) -> "Trail":
        """Returns the trail before any token: just before the first word that can be copied."""
        batch, length = copy_ids.shape
        before_first = jnp.broadcast_to(
            jnp.argmax(copy_ids != PAD, axis=1)[:, None] - 1, (batch, hypotheses)
        )
        return cls(before_first, before_first, jnp.zeros((batch, hypotheses, length), bool))

    def after(
        self, tokens: Int[Array, "batch hypotheses"], copy_ids: Int[Array, "batch source"]
    ) -> "Trail":
        """Returns the trail one token later.

        A lone match may be chance, such as a new "the", so only a run of two moves the anchor.
        """
        places = jnp.arange(copy_ids.shape[1])
        last, anchor = self.last[..., None], self.anchor[..., None]
        matches = (copy_ids[:, None] == tokens[..., None]) & (tokens[..., None] != PAD)
        # The word after the last comes first, then those ahead of the anchor, then those behind.
        distance = jnp.where(places > anchor, places - anchor, _FAR + anchor - places)
        distance = jnp.where(places == last + 1, 0, distance)
        place = jnp.argmin(jnp.where(matches, distance, 2 * _FAR), axis=-1)
        found = matches.any(axis=-1)
        continues = found & (place == self.last + 1)
        in_run = continues | (found & (place == self.anchor + 1))
        used = in_run[..., None] & (places == place[..., None])
        used |= continues[..., None] & (places == last)
        return Trail(
            last=jnp.where(found, place, jnp.where(tokens == BOS, self.last, NOWHERE)),
            anchor=jnp.where(in_run, place, self.anchor),
            used=self.used | used,
        )

    def along(
        self, tokens: Int[Array, "batch target"], copy_ids: Int[Array, "batch source"]
    ) -> "Trail":
        """The trail after each token of sequences that go on from each row's first hypothesis."""

        def step(trail: Trail, token: Array) -> tuple[Trail, Trail]:
            trail = trail.after(token[:, None], copy_ids)
            return trail, trail

        _, trails = jax.lax.scan(step, jax.tree.map(lambda array: array[:, :1], self), tokens.T)
        return jax.tree.map(lambda array: array[:, :, 0].swapaxes(0, 1), trails)


class GuidedCache(NamedTuple):
    """What a decoder that may use the guide keeps between steps."""

    keys: Any  # A `Cache` or a `DraftCache`.
    trail: Trail

    def reordered(self, parents: Int[Array, "batch beams"]) -> "GuidedCache":
        """Gives each beam the state of its parent."""
        trail = jax.tree.map(lambda array: take_beams(array, parents), self.trail)
        return GuidedCache(self.keys.reordered(parents), trail)

    def with_room(self, steps: int) -> "GuidedCache":
        """The same, with slots for this many steps in all."""
        return self._replace(keys=self.keys.with_room(steps))

    def for_drafts(self, steps: int) -> "GuidedCache":
        """The same, with the keys in a `DraftCache`."""
        return self._replace(keys=self.keys.for_drafts(steps))


def follow(
    previous: Int[Array, "batch target"],
    copy_ids: Int[Array, "batch source"],
    cache: GuidedCache | None,
) -> tuple[Trail, Any]:
    """Returns the trail after `previous`, and the cached keys. XLA drops an unused trail."""
    if cache is None:
        return Trail.start(copy_ids, 1).along(previous, copy_ids), None
    if isinstance(cache.keys, DraftCache):
        return cache.trail.along(previous, copy_ids), cache.keys
    return cache.trail.after(previous, copy_ids), cache.keys


class CopyGuide(nn.Module):
    """Feeds the trail to the decoder, and favours the source words that it points to."""

    width: int

    def setup(self) -> None:
        self.place = nn.Dense(self.width)
        self.bonuses = nn.Dense(_AHEAD + 3, kernel_init=nn.initializers.zeros)

    def feed(
        self,
        trail: Trail,
        positions: Array,
        source: Float[Array, "batch source model"],
        copy_ids: Array,
    ) -> Float[Array, "batch target model"]:
        """Returns what is added to the decoder's input.

        It is made of the source's states at the last word and the next, and how far along it is.
        """
        real = copy_ids != PAD
        length = jnp.maximum(real.sum(axis=1, keepdims=True), 1)
        following = jnp.where(trail.last == NOWHERE, trail.anchor, trail.last) + 1
        states = [
            (jax.nn.one_hot(place, real.shape[1], dtype=source.dtype) * real[:, None]) @ source
            for place in (trail.last, following)
        ]
        counts = jnp.broadcast_arrays(positions, trail.anchor, trail.used.sum(axis=-1))
        progress = jnp.stack(counts, axis=-1) / length[..., None]
        states.append(8 * (progress - 0.5).astype(source.dtype))
        return self.place(jnp.concatenate(states, axis=-1))

    def bonus(
        self, trail: Trail, decoded: Float[Array, "batch target model"]
    ) -> Float[Array, "batch target source"]:
        """Returns what is added to the copy scores.

        It has learned weights for following the last word, being used, and lying just ahead.
        """
        places = jnp.arange(trail.used.shape[-1])
        ahead = places - trail.anchor[..., None]
        signs = [places == trail.last[..., None] + 1, trail.used, ahead <= 0]
        signs += [ahead == distance for distance in range(1, _AHEAD + 1)]
        weights = self.bonuses(decoded) + jnp.array([3.0, -2.0, 0.0, 2.0] + [0.0] * (_AHEAD - 1))
        terms = (sign * weights[..., index, None] for index, sign in enumerate(signs))
        return sum(terms, jnp.zeros(()))
