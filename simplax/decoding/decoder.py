"""Runs a model's search over examples, in jitted batches of a few shapes."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from input_pipeline.batching import map_in_buckets, pad_rows
from input_pipeline.codec import Piece
from input_pipeline.controls import with_chosen_controls
from input_pipeline.examples import Example
from input_pipeline.settings import ControlSettings
from input_pipeline.vocabulary import PAD
from simplax.decoding.search import IMPOSSIBLE, Hypotheses, Search, Step, beam_search, greedy_search
from simplax.features import Features
from simplax.layers.pointer import mixed_log_probs
from simplax.mesh import beside, mesh_of, padded_rows, to_host
from simplax.model_folder import Params
from simplax.options import Options
from simplax.seq2seq import DecoderState, Seq2Seq

BeamPenalty = Callable[[Array], Array]  # From the attention summed so far to each beam's penalty.


class Candidate(NamedTuple):
    pieces: list[Piece]
    score: float
    confidence: float  # The geometric mean of its tokens' probabilities.
    complete: bool  # False if the length limit cut it off.


class Decoded(NamedTuple):
    candidates: list[Candidate]  # Best first.
    details: dict[str, float]


class Decoder:
    def __init__(self, model: Seq2Seq, features: Features, penalty: BeamPenalty | None = None) -> None:
        self._model, self._features, self._penalty = model, features, penalty
        self._settings = features.settings.decode
        self.search = jax.jit(self._search_batch, static_argnames="beams")

    def decode(
        self,
        params: Params,
        examples: Sequence[Example],
        options: Options,
        controls: ControlSettings | None = None,
    ) -> list[Decoded]:
        """The hypotheses for each example, in order. Nothing of a validation example's target is seen."""
        controls = controls or self._settings.controls
        examples = [with_chosen_controls(dataclasses.replace(e, target=()), controls) for e in examples]
        lengths = [self._features.source_length(example) for example in examples]
        run = functools.partial(self._decode_batch, params, options.beam or self._settings.beam)
        return map_in_buckets(
            run, examples, lengths, self._settings.buckets, options.batch_size or self._settings.batch_size
        )

    def _decode_batch(
        self, params: Params, beams: int, examples: list[Example], width: int, rows: int
    ) -> list[Decoded]:
        inputs = pad_rows(self._features.inputs(examples, width), padded_rows(rows, mesh_of(params)))
        found, limits, details = to_host(self.search(params, beside(params, inputs), beams=beams))
        codec, results = self._features.codec, []
        for row, example in enumerate(examples):
            candidates = []
            for tokens, places, length, score in zip(*(array[row].tolist() for array in found), strict=True):
                if score > IMPOSSIBLE / 2:
                    pieces = codec.decode(tokens[:length], places[:length], example)
                    log_prob = score * ((6 + length) / 6) ** self._settings.length_penalty
                    candidates.append(
                        Candidate(
                            pieces, score, math.exp(log_prob / (length + 1)), bool(length < limits[row])
                        )
                    )
            known = {
                name: float(values[row]) for name, values in details.items() if not np.isnan(values[row])
            }
            results.append(Decoded(candidates, known))
        return results

    def _search_batch(
        self, params: Params, inputs: Any, beams: int
    ) -> tuple[Hypotheses, Array, dict[str, Array]]:
        apply = functools.partial(self._model.apply, {"params": params})
        copy_ids = inputs.source.copy_ids
        is_word = copy_ids != PAD
        # A limit follows its sentence and not the padding. Rows of padding end at once.
        limits = jnp.minimum(_output_limit(is_word.sum(axis=1)), self._settings.max_tokens) * is_word.any(
            axis=1
        )
        steps = min(_output_limit(copy_ids.shape[1]), self._settings.max_tokens) + 1
        encoded, state = apply(inputs, beams, steps, method="start")

        def step(state: DecoderState, tokens: Array, position: Array) -> Step:
            prediction, state = apply(inputs, encoded, state, tokens, position, method="step")
            log_probs = jnp.where(self._writable(copy_ids), mixed_log_probs(prediction, copy_ids), IMPOSSIBLE)
            focus = jnp.argmax(jnp.where(is_word[:, None], prediction.attention, -1), axis=-1)
            return Step(log_probs, focus - jnp.argmax(is_word, axis=1)[:, None], state)

        penalty = self._penalty
        search = Search(
            step,
            DecoderState.reordered,
            steps,
            self._settings.min_tokens,
            self._settings.length_penalty,
            penalty=(lambda state: penalty(state.attended)) if penalty else None,
        )
        found = (
            greedy_search(search, state, limits) if beams == 1 else beam_search(search, state, limits, beams)
        )
        return found, limits, apply(encoded, method="details")

    def _writable(self, copy_ids: Array) -> Array:
        """The output ids that stand for something."""
        codec = self._features.codec
        generated = np.ones(codec.generated_size, bool)
        generated[list(codec.unwritable)] = False
        copied = (copy_ids[:, :, None] == codec.generated_size + jnp.arange(copy_ids.shape[1])).any(axis=1)
        return jnp.concatenate([jnp.tile(generated, (len(copied), 1)), copied], axis=1)[:, None]


def _output_limit(source_length: Any) -> Any:
    return 2 * source_length + 10
