"""What training and search ask of every simplification model."""

from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from input_pipeline.encoding.vocabulary import BOS
from simplax.layers.cache import take_beams
from simplax.layers.pointer import Prediction


class DecoderState(NamedTuple):
    """What search keeps between steps."""

    cache: Any  # The model's own; see `Seq2Seq.empty_cache`.
    attended: Float[Array, "batch beams source"]  # The attention so far, summed over steps.

    def reordered(self, parents: Int[Array, "batch beams"]) -> "DecoderState":
        """Gives each beam the state of its parent."""
        return DecoderState(self.cache.reordered(parents), take_beams(self.attended, parents))

    def with_room(self, steps: int) -> "DecoderState":
        """The same state, able to take this many steps in all."""
        if hasattr(self.cache, "with_room"):
            return self._replace(cache=self.cache.with_room(steps))
        return self


class Seq2Seq(nn.Module):
    """An encoder and a decoder. A subclass gives `encode`, `decode` and `empty_cache`.

    It also has a field `training`, which turns dropout on. A row's result must not depend on the
    other rows or on its padding, and a row of zeros must give finite numbers.
    """

    # The parameters that `backbone.updates_from` takes from another model, beside LoRA's.
    BORROWED: ClassVar[tuple[str, ...]] = ()

    def encode(self, inputs: Any) -> Any:
        """From what `Features.inputs` gives to any pytree of [batch, ...] arrays."""
        raise NotImplementedError

    def decode(
        self,
        inputs: Any,
        encoded: Any,
        previous: Int[Array, "batch target"],
        positions: Int[Array, "*batch #target"],
        cache: Any,
    ) -> tuple[Prediction, Any]:
        """Predicts the token after each of `previous`.

        Args:
            inputs: What `Features.inputs` gave.
            encoded: What `encode` made of it.
            previous: With no cache, whole sequences. With one, each beam's last token; or, with a
                cache for drafts, several tokens in a row.
            positions: The place of each of `previous` in its output.
            cache: None in training, and otherwise the one from the step before.

        Returns:
            The prediction, and the cache for the next step (None in training).
        """
        raise NotImplementedError

    def empty_cache(self, inputs: Any, beams: int, steps: int) -> Any:
        """The cache before the first step.

        It is a pytree with a method `reordered(parents)`, and `with_room(steps)` if it has a size.
        If it has `for_drafts(steps)`, as `Cache` does, greedy search checks several tokens a pass.
        """
        raise NotImplementedError

    def shortlisted(self, ids: tuple[int, ...]) -> "Seq2Seq":
        """The model for a search that scores only `ids` and the source's, if that saves work."""
        return self

    def details(self, encoded: Any) -> dict[str, Float[Array, " batch"]]:
        """Numbers about each sentence for `--json`. NaN leaves one out."""
        return {}

    def __call__(self, inputs: Any, targets: Int[Array, "batch target"]) -> Prediction:
        """Predicts each target token from those before it. The result is in float32."""
        previous = jnp.pad(targets[:, :-1], ((0, 0), (1, 0)), constant_values=BOS)
        positions = jnp.arange(targets.shape[1])
        prediction, _ = self.decode(inputs, self.encode(inputs), previous, positions, None)
        return jax.tree.map(lambda array: array.astype(jnp.float32), prediction)

    def empty_state(self, inputs: Any, beams: int, steps: int) -> DecoderState:
        """Returns the state for a search of at most `steps` steps."""
        batch, length = inputs.source.ids.shape
        attended = jnp.zeros((batch, beams, length))
        return DecoderState(self.empty_cache(inputs, beams, steps), attended)

    def step(
        self,
        inputs: Any,
        encoded: Any,
        state: DecoderState,
        previous: Int[Array, "batch beams"],
        position: Int[Array, "*places"],
    ) -> tuple[Prediction, DecoderState]:
        """Predicts the token after each of `previous`. `position` is one for all, or each one's."""
        positions = jnp.atleast_1d(position)
        prediction, cache = self.decode(inputs, encoded, previous, positions, state.cache)
        return prediction, DecoderState(cache, state.attended + prediction.attention)
