"""Greedy search that drafts from the source (Sun et al. 2021, input-guided aggressive decoding).

A rewrite is mostly a copy. So each pass reads the last token and a guess at those after it, taken
from the source, and keeps what the model writes up to its first disagreement with the guess. The
text is that of plain greedy search, whatever the guesses are.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from input_pipeline.encoding.vocabulary import BOS, EOS, PAD
from simplax.decoding.search import Hypotheses, Search
from simplax.layers.cache import take_beams

_MATCHED = 3  # The most tokens of the output that are looked for in the source.


class _Rows(NamedTuple):
    tokens: Int[Array, "batch room"]
    alignments: Int[Array, "batch room"]
    written: Int[Array, " batch"]  # Counting the end token.
    log_probs: Float[Array, " batch"]
    cursor: Int[Array, " batch"]  # The place in the source that would be copied next.
    done: Bool[Array, " batch"]
    state: Any


def drafted_search(
    search: Search,
    state: Any,
    limits: Int[Array, " batch"],
    copy_ids: Int[Array, "batch source"],
    draft: int,
) -> Hypotheses:
    """Returns what `greedy_search` would, in fewer passes.

    Args:
        search: The model and the rules. Its step takes a position for each token.
        state: The model's state before the first pass, for drafts.
        limits: The most tokens of each output, which must be below `search.max_steps`.
        copy_ids: The output id that copying each source position gives, or PAD.
        draft: How many tokens of each row a pass reads.
    """
    ahead, row = jnp.arange(draft), jnp.arange(len(limits))[:, None]

    def verify(rows: _Rows) -> _Rows:
        # Padding stands for BOS here, and matches what lies before the source's first word.
        recent = _gather(rows.tokens, rows.written[:, None] + jnp.arange(-_MATCHED, 0))
        cursor = next_to_copy(recent, copy_ids, rows.cursor)
        guesses = _gather(copy_ids, cursor[:, None] + ahead[:-1])
        last = jnp.where(rows.written == 0, BOS, recent[:, -1])
        places = rows.written[:, None] + ahead
        step = search.advance(rows.state, jnp.column_stack([last, guesses]), places, limits)
        best = jnp.argmax(step.log_probs, axis=-1, keepdims=True)
        chosen = jnp.take_along_axis(step.ids, best, axis=-1)[..., 0]
        agreed = jnp.cumprod((chosen[:, :-1] == guesses) & (guesses != EOS), axis=1).sum(axis=1)
        count = jnp.where(rows.done, 0, agreed + 1)
        kept = ahead < count[:, None]
        return _Rows(
            rows.tokens.at[row, places].set(jnp.where(kept, chosen, PAD)),
            rows.alignments.at[row, places].set(jnp.where(kept, step.attended, 0)),
            rows.written + count,
            rows.log_probs + jnp.sum(step.log_probs.max(axis=-1), axis=1, where=kept),
            cursor + count,
            rows.done | (take_beams(chosen, agreed[:, None])[:, 0] == EOS),
            search.reorder(step.state, jnp.broadcast_to(count[:, None] - 1, places.shape)),
        )

    empty = jnp.zeros((len(limits), search.max_steps + draft), jnp.int32)
    none, first = empty[:, 0], jnp.argmax(copy_ids != PAD, axis=1)
    start = _Rows(empty, empty, none, jnp.zeros(len(limits)), first, none > 0, state)
    rows = jax.lax.while_loop(lambda rows: ~rows.done.all(), verify, start)
    scores = search.normalised(rows.log_probs, rows.written)
    found = Hypotheses(
        rows.tokens[:, :-draft], rows.alignments[:, :-draft], rows.written - 1, scores
    )
    return jax.tree.map(lambda array: array[:, None], found)


def next_to_copy(
    recent: Int[Array, "batch matched"],
    copy_ids: Int[Array, "batch source"],
    expected: Int[Array, " batch"],
) -> Int[Array, " batch"]:
    """The source position after the longest match of the `recent` tokens.

    Among equal matches, and with none, it is the one nearest to `expected`.
    """
    width, matched = copy_ids.shape[1], recent.shape[1]
    padded = jnp.pad(copy_ids, ((0, 0), (matched, 0)))
    length = jnp.zeros_like(copy_ids)
    for index in range(matched):
        length = (length + 1) * (padded[:, index : index + width] == recent[:, index, None])
    return jnp.argmax(length * 4 * width - jnp.abs(jnp.arange(width) - expected[:, None]), axis=1)


def _gather(tokens: Int[Array, "batch length"], places: Int[Array, "batch count"]) -> Array:
    """PAD where a place lies outside its row."""
    inside = (places >= 0) & (places < tokens.shape[1])
    return jnp.where(inside, jnp.take_along_axis(tokens, places, axis=1, mode="clip"), PAD)
