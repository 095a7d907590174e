"""Greedy and beam search, as pure functions of a model's step."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from input_pipeline.encoding.vocabulary import BOS, EOS
from simplax.layers.cache import take_beams
from simplax.runtime.cpu.phases import run_in_phases

IMPOSSIBLE = -1e9


class Step(NamedTuple):
    """What a model offers each beam at one position.

    Attributes:
        log_probs: Of the tokens on offer.
        attended: The source position that the model looked at most.
        state: The model's, after this step.
        ids: Of the tokens, shaped as `log_probs`; None if they are all the ids, in order.
    """

    log_probs: Float[Array, "batch beams candidates"]
    attended: Int[Array, "batch beams"]
    state: Any
    ids: Any = None


def _as_it_is(state: Any, steps: int) -> Any:
    return state


@dataclasses.dataclass(frozen=True)
class Search:
    """A model as search sees it, and the rules of the search.

    Attributes:
        step: Takes the state, each beam's last token and the position.
        reorder: Gives each beam the state of its parent.
        max_steps: The most steps of any sentence, counting its end token.
        min_tokens: No output is shorter, unless its limit is.
        length_penalty: α, for ranking hypotheses by log P / ((5 + length) / 6) ** α.
        penalty: From the state to what is taken off each beam's score when pruning. It plays no
            part in ranking finished hypotheses.
        wanted: How many of the best hypotheses must be settled; None is the whole beam.
        for_rows: Gives the same search for some rows of the batch. With it, the sentences that
            are done stop costing time.
        with_room: Lets a state take this many steps in all.
    """

    step: Callable[[Any, Int[Array, "batch beams"], Int[Array, ""]], Step]
    reorder: Callable[[Any, Int[Array, "batch beams"]], Any]
    max_steps: int
    min_tokens: int = 0
    length_penalty: float = 0.0
    penalty: Callable[[Any], Float[Array, "batch beams"]] | None = None
    wanted: int | None = None
    for_rows: Callable[[Int[Array, " rows"]], "Search"] | None = None
    with_room: Callable[[Any, int], Any] = _as_it_is

    def advance(
        self, state: Any, tokens: Array, position: Array, limits: Int[Array, " batch"]
    ) -> Step:
        """One step, with the end forbidden before `min_tokens` and forced at the limits."""
        step = self.step(state, tokens, position)
        every = jnp.broadcast_to(jnp.arange(step.log_probs.shape[-1]), step.log_probs.shape)
        ids = every if step.ids is None else step.ids
        is_end = ids == EOS
        at_limit, is_early = position >= limits[:, None], position < self.min_tokens
        forbidden = jnp.where(at_limit[..., None], ~is_end, is_end & is_early[..., None])
        return step._replace(log_probs=jnp.where(forbidden, IMPOSSIBLE, step.log_probs), ids=ids)

    def normalised(self, log_probs: Array, length: Array) -> Array:
        """Applies the length penalty of Wu et al. (2016). `length` counts the end token."""
        scores = log_probs / ((5 + length) / 6) ** self.length_penalty
        return jnp.where(log_probs > IMPOSSIBLE / 2, scores, IMPOSSIBLE)


class Hypotheses(NamedTuple):
    """Each sentence's outputs, best first. A place that none filled has the score IMPOSSIBLE."""

    tokens: Int[Array, "batch beams steps"]
    alignments: Int[Array, "batch beams steps"]
    lengths: Int[Array, "batch beams"]  # Not counting the end token.
    scores: Float[Array, "batch beams"]

    @classmethod
    def empty(cls, batch: int, beams: int, steps: int) -> "Hypotheses":
        """Returns `beams` unfilled places for each sentence."""
        tokens = jnp.zeros((batch, beams, steps), jnp.int32)
        scores = jnp.full((batch, beams), IMPOSSIBLE, jnp.float32)
        return cls(tokens, tokens, tokens[..., 0], scores)

    def take(self, indices: Int[Array, "batch chosen"]) -> "Hypotheses":
        """Picks some hypotheses of each sentence."""
        return jax.tree.map(lambda array: take_beams(array, indices), self)

    def append(
        self, position: Array, tokens: Array, attended: Array, scores: Array
    ) -> "Hypotheses":
        """Writes one token for each hypothesis at `position`. The others are [batch, beams]."""
        return Hypotheses(
            self.tokens.at[:, :, position].set(tokens),
            self.alignments.at[:, :, position].set(attended),
            self.lengths + (tokens != EOS),
            scores,
        )

    def last_tokens(self, position: Array) -> Int[Array, "batch beams"]:
        """The model's input at `position`."""
        return jnp.where(position == 0, BOS, self.tokens[:, :, position - 1])


class _Beams(NamedTuple):
    position: Int[Array, ""]
    alive: Hypotheses
    finished: Hypotheses
    done: Bool[Array, " batch"]
    limits: Int[Array, " batch"]
    state: Any


def greedy_search(search: Search, state: Any, limits: Int[Array, " batch"]) -> Hypotheses:
    """Takes the likeliest token at each step. The arguments are as for `beam_search`."""

    def extend(loop: tuple[Array, Hypotheses, Array, Any]) -> tuple[Array, Hypotheses, Array, Any]:
        position, paths, ended, state = loop
        step = search.advance(state, paths.last_tokens(position), position, limits)
        best = jnp.argmax(step.log_probs, axis=-1, keepdims=True)
        tokens = jnp.where(ended, EOS, jnp.take_along_axis(step.ids, best, axis=-1)[..., 0])
        scores = paths.scores + jnp.where(ended, 0, step.log_probs.max(axis=-1))
        paths = paths.append(position, tokens, step.attended, scores)
        return position + 1, paths, tokens == EOS, step.state

    batch = len(limits)
    paths = Hypotheses.empty(batch, 1, search.max_steps)._replace(scores=jnp.zeros((batch, 1)))
    start = (jnp.int32(0), paths, jnp.zeros((batch, 1), bool), state)
    _, paths, _, _ = jax.lax.while_loop(lambda loop: ~loop[2].all(), extend, start)
    return paths._replace(scores=search.normalised(paths.scores, paths.lengths + 1))


def beam_search(search: Search, state: Any, limits: Int[Array, " batch"], beams: int) -> Hypotheses:
    """Finds the `beams` best finished hypotheses of each sentence.

    A sentence's result does not depend on the rest of its batch.

    Args:
        search: The model and the rules.
        state: The model's state before the first step, for `beams` beams.
        limits: The most tokens of each output, which must be below `search.max_steps`.
        beams: The beam's width.
    """
    empty = Hypotheses.empty(len(limits), beams, search.max_steps)
    root = empty._replace(scores=empty.scores.at[:, 0].set(0))
    start = _Beams(jnp.int32(0), root, empty, jnp.zeros(len(limits), bool), limits, state)
    if search.for_rows:
        return run_in_phases(_extend, search, start)
    extend = functools.partial(_extend, search)
    return jax.lax.while_loop(lambda loop: ~loop.done.all(), extend, start).finished


def _extend(search: Search, loop: _Beams) -> _Beams:
    beams, position = loop.alive.scores.shape[1], loop.position
    step = search.advance(loop.state, loop.alive.last_tokens(position), position, loop.limits)
    # Twice the beam, so that enough candidates go on however many of them end here.
    candidates, parents = _best_extensions(search, loop, step, 2 * beams)
    ends = candidates.tokens[:, :, position] == EOS
    # A sentence that is done stays as it is, so its result does not depend on its batch.
    finishes = ends & (jnp.arange(2 * beams) < beams) & ~loop.done[:, None]
    scores = jnp.where(finishes, search.normalised(candidates.scores, position + 1), IMPOSSIBLE)
    ended = candidates._replace(scores=scores)
    pool = jax.tree.map(lambda *both: jnp.concatenate(both, axis=1), loop.finished, ended)
    finished = pool.take(jax.lax.top_k(pool.scores, beams)[1])

    going_on = jnp.argsort(ends, axis=1, stable=True)[:, :beams]
    alive = candidates.take(going_on)
    # A beam's log-probability only falls, but the length penalty may lift it until the limit.
    best_alive = search.normalised(alive.scores.max(axis=1), loop.limits + 1)
    settled = best_alive <= finished.scores[:, (search.wanted or beams) - 1]
    state = search.reorder(step.state, take_beams(parents, going_on))
    done = loop.done | settled | (position >= loop.limits)
    return _Beams(position + 1, alive, finished, done, loop.limits, state)


def _best_extensions(
    search: Search, loop: _Beams, step: Step, count: int
) -> tuple[Hypotheses, Array]:
    """The `count` best extensions of the live beams, best first, and each one's parent."""
    totals = loop.alive.scores[..., None] + step.log_probs
    ranking = totals if search.penalty is None else totals - search.penalty(step.state)[..., None]
    batch, _, candidates = totals.shape
    _, chosen = jax.lax.top_k(ranking.reshape(batch, -1), count)
    parents, tokens = chosen // candidates, take_beams(step.ids.reshape(batch, -1), chosen)
    scores = take_beams(totals.reshape(batch, -1), chosen)
    attended = take_beams(step.attended, parents)
    return loop.alive.take(parents).append(loop.position, tokens, attended, scores), parents
