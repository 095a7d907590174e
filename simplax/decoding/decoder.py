"""Runs a model's search over examples, in jitted batches of a few shapes."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from input_pipeline.batching.padding import Bucketed, bucketed, pad_rows
from input_pipeline.encoding.codec import Piece
from input_pipeline.encoding.controls import with_chosen_controls
from input_pipeline.encoding.examples import Example
from input_pipeline.encoding.vocabulary import PAD, RESERVED
from input_pipeline.errors import InputError
from input_pipeline.settings import ControlSettings
from simplax.compiling import jit_quickly
from simplax.decoding.drafting import drafted_search
from simplax.decoding.options import Options
from simplax.decoding.search import (
    IMPOSSIBLE,
    Hypotheses,
    Search,
    Step,
    beam_search,
    greedy_search,
)
from simplax.decoding.sizes import batch_sizes, draft_length
from simplax.decoding.steering import keep_bias, steered, word_bias
from simplax.layers.embedding import Source
from simplax.layers.pointer import likely_words
from simplax.models.family import SimplifierFamily
from simplax.models.features import Features
from simplax.models.seq2seq import DecoderState
from simplax.runtime.cpu.phases import take_rows
from simplax.runtime.mesh import mesh_of, padded_rows, shard_batch, to_host
from simplax.runtime.overlap import one_ahead
from simplax.runtime.params import Params
from simplax.runtime.precision import decoding_dtype, matmul_precision
from simplax.runtime.products import PREPARED, prepared, prepared_products
from simplax.runtime.sharding import IN_USE, shardings_for


class Candidate(NamedTuple):
    """One hypothesis. `score` is its log-probability after the length penalty."""

    pieces: list[Piece]
    score: float
    complete: bool  # False if the length limit cut it off.


class Decoded(NamedTuple):
    """What search found for one example, with the model's `Seq2Seq.details` of it."""

    candidates: list[Candidate]  # Best first.
    details: dict[str, float]


class Method(NamedTuple):
    """How to search. Each one compiles apart."""

    beams: int
    wanted: int  # How many of the best hypotheses will be looked at.
    shortlist: int = 0
    draft: int = 1  # How many tokens a pass of greedy search reads. It changes no result.
    on_one_cpu: bool = False  # Takes the forms of `simplax.runtime.cpu`.


class Decoder:
    """Searches for a model's outputs. It compiles once for each method and shape that it meets.

    Args:
        family: The model's family.
        features: Its features, which hold its settings and vocabularies.
    """

    def __init__(self, family: SimplifierFamily, features: Features) -> None:
        self._model, self._features = family.build(features), features
        self._axis_rules = family.axis_rules
        self._penalty = family.beam_penalty(features.settings)
        self._settings = features.settings.decode
        self._search = jit_quickly(self.search_batch, static_argnames="method")
        self._prepared: tuple[Params, Params] = {}, {}  # The latest parameters, and theirs.

    def decode(
        self,
        params: Params,
        examples: Sequence[Example],
        options: Options,
        controls: ControlSettings | None = None,
    ) -> list[Decoded]:
        """Returns the hypotheses for each example, in order. The arguments are as for `batches`."""
        found: dict[int, Decoded] = {}
        for batch in self.batches(params, examples, options, controls):
            found |= batch
        return [found[index] for index in range(len(examples))]

    def batches(
        self,
        params: Params,
        examples: Sequence[Example],
        options: Options,
        controls: ControlSettings | None = None,
    ) -> Iterator[dict[int, Decoded]]:
        """Yields each batch's hypotheses, by the examples' indices, while the next one decodes.

        Args:
            params: The weights, with any LoRA updates merged, on one device or on a mesh.
            examples: Annotated examples. Nothing of their targets is seen.
            options: The user's choices of beam, batch size and shortlist.
            controls: What to ask of the model; None is what its settings ask.

        Raises:
            InputError: The options ask for a shortlist, and the model has none.
        """
        settings, mesh, method = self._settings, mesh_of(params), self._method(options, params)
        if not examples:
            return
        sources = (dataclasses.replace(one, target=(), level="") for one in examples)
        examples = [with_chosen_controls(one, controls or settings.controls) for one in sources]
        lengths = [self._features.source_length(example) for example in examples]
        plan = bucketed(lengths, settings.buckets, self.batch_sizes(options))
        params, weights = self._in_use(params)
        precision = matmul_precision(decoding_dtype(settings.precision))

        def encode(batch: Bucketed) -> Any:
            inputs = self._features.inputs([examples[at] for at in batch.indices], batch.width)
            return pad_rows(inputs, padded_rows(batch.rows, mesh))

        def search(inputs: Any) -> Any:
            draft = draft_length(len(inputs.source.ids)) if method.beams == 1 else 1
            with jax.default_matmul_precision(precision):
                inputs = shard_batch(params, inputs)
                return to_host(self._search(params, inputs, method._replace(draft=draft), weights))

        for batch, found in zip(plan, one_ahead(search, map(encode, plan)), strict=True):
            decoded = self._read(found, [examples[index] for index in batch.indices])
            yield dict(zip(batch.indices, decoded, strict=True))

    def batch_sizes(self, options: Options) -> tuple[int, ...]:
        """The numbers of rows that its batches have under these options, apart from one."""
        asked = options.batch_size or self._settings.batch_size
        return batch_sizes(
            asked, bool(self._features.backbone), options.beam or self._settings.beam
        )

    def _method(self, options: Options, params: Params) -> Method:
        settings, beams = self._settings, options.beam or self._settings.beam
        if options.shortlist and not settings.shortlist:
            raise InputError(
                "this model has no shortlist; config.decode.shortlist gives a backbone one"
            )
        wanted = beams if options.risk_limit(settings) is not None or options.compares else 1
        shortlist = 0 if options.shortlist is False else settings.shortlist
        # An accelerator takes as long over a small batch, and rows on a mesh cannot move cheaply.
        return Method(beams, wanted, shortlist, on_one_cpu=_on_one_cpu(params))

    def _in_use(self, params: Params) -> tuple[Params, Params]:
        """The weights where a search needs them, and their collection `PREPARED`."""
        given, mesh = params, mesh_of(params)
        if mesh and mesh.shape["fsdp"] > 1:  # Gathered once, and not at every step.
            params = jax.device_put(params, shardings_for(params, mesh, self._axis_rules, IN_USE))
        if self._prepared[0] is not given:
            dtype = decoding_dtype(self._settings.precision)
            self._prepared = given, prepared(params, dtype, jax.default_backend() == "cpu")
        return params, self._prepared[1]

    def _read(self, found: Any, examples: Sequence[Example]) -> list[Decoded]:
        hypotheses, limits, details = jax.tree.map(np.ndarray.tolist, found)
        results = []
        for row, example in enumerate(examples):
            candidates = []
            beams = zip(*(field[row] for field in hypotheses), strict=True)
            for tokens, places, length, score in beams:
                if score > IMPOSSIBLE / 2:
                    pieces = self._features.codec.decode(tokens[:length], places[:length], example)
                    candidates.append(Candidate(pieces, score, length < limits[row]))
            known = {name: own[row] for name, own in details.items() if not np.isnan(own[row])}
            results.append(Decoded(candidates, known))
        return results

    def search_batch(
        self, params: Params, inputs: Any, method: Method, weights: Params | None = None
    ) -> tuple[Hypotheses, Array, dict[str, Array]]:
        """The pure function that `decode` compiles.

        Args:
            params: The weights.
            inputs: One padded batch from `Features.inputs`.
            method: How to search.
            weights: What `simplax.runtime.products.prepared` made of them, if anything.

        Returns:
            The `method.wanted` best hypotheses, each row's length limit, and its details.
        """
        shortlist = self._features.codec.shortlist(method.shortlist)
        model = self._model.shortlisted(shortlist) if shortlist else self._model

        variables, on_cpu = {"params": params, PREPARED: weights or {}}, method.on_one_cpu

        def apply(*arguments: Any, method: str) -> Any:
            with prepared_products(on_cpu):
                return model.apply(variables, *arguments, method=method)

        # A limit follows its sentence and not the padding. Rows of padding end at once.
        words = (inputs.source.copy_ids != PAD).sum(axis=1)
        limits = jnp.minimum(_output_limit(words), self._settings.max_tokens)
        limits = jnp.where(words > 0, limits, 0)
        steps = min(_output_limit(inputs.source.ids.shape[1]), self._settings.max_tokens) + 1
        encoded = apply(inputs, method="encode")
        state = apply(inputs, method.beams, steps, method="empty_state")
        search = self._search_over(apply, method, steps, (inputs, encoded))
        if method.draft > 1 and hasattr(state.cache, "for_drafts"):
            wide = apply(inputs, method.draft, 1, method="empty_state")
            state = wide._replace(cache=wide.cache.for_drafts(steps))
            found = drafted_search(search, state, limits, inputs.source.copy_ids, method.draft)
        elif method.beams == 1:
            found = greedy_search(search, state, limits)
        else:
            found = beam_search(search, state, limits, method.beams)
        best = jax.tree.map(lambda array: array[:, : method.wanted], found)
        return best, limits, apply(encoded, method="details")

    def _search_over(
        self, apply: Callable[..., Any], method: Method, steps: int, batch: tuple[Any, Any]
    ) -> Search:
        """`batch` is the inputs and what the encoder made of them."""
        copy_ids, penalty = batch[0].source.copy_ids, self._penalty
        is_word, bias = copy_ids != PAD, self._word_bias(batch[0].source)

        def step(state: DecoderState, tokens: Array, position: Array) -> Step:
            prediction, state = apply(*batch, state, tokens, position, method="step")
            prediction = prediction if bias is None else steered(prediction, bias)
            ids, log_probs = likely_words(prediction, copy_ids, 2 * method.beams + RESERVED)
            unwritable = jnp.isin(ids, np.array(self._features.codec.unwritable))
            focus = jnp.argmax(jnp.where(is_word[:, None], prediction.attention, -1), axis=-1)
            attended = focus - jnp.argmax(is_word, axis=1)[:, None]  # Counted from the first word.
            return Step(jnp.where(unwritable, IMPOSSIBLE, log_probs), attended, state, ids)

        def for_rows(rows: Array) -> Search:
            return self._search_over(apply, method, steps, take_rows(batch, rows))

        return Search(
            step,
            DecoderState.reordered,
            steps,
            self._settings.min_tokens,
            self._settings.length_penalty,
            penalty=(lambda state: penalty(state.attended)) if penalty else None,
            wanted=method.wanted,
            for_rows=for_rows if method.on_one_cpu else None,
            with_room=DecoderState.with_room,
        )

    def _word_bias(self, source: Source) -> Array | None:
        settings, ranks, biases = self._settings, self._features.codec.word_ranks(), []
        if source.controls is not None and (settings.reword_bias or settings.rarity_bias):
            biases.append(word_bias(source, ranks, settings))
        if source.marks is not None and settings.keep_bias:
            biases.append(keep_bias(source, ranks, settings.keep_bias))
        return sum(biases[1:], biases[0]) if biases and any(ranks) else None


def _on_one_cpu(params: Params) -> bool:
    return jax.default_backend() == "cpu" and not mesh_of(params)


def _output_limit(source_length: Any) -> Any:
    """The most tokens that an output may have: 1.5 n + 8."""
    return 3 * source_length // 2 + 8
