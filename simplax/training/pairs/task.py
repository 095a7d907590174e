"""The training task that the simplification models share: their data, validation and export."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from input_pipeline.batching.padding import map_in_buckets, pad_rows
from input_pipeline.batching.plans import BatchPlan
from input_pipeline.batching.shapes import Shape, bucket_for, fitted_shapes
from input_pipeline.batching.streams import OwnRows, cached_collate, stream_batches
from input_pipeline.datasets.catalog import prepare
from input_pipeline.encoding.examples import Example
from input_pipeline.encoding.rendering import render, render_tokenized
from input_pipeline.encoding.requests import WithRequests
from input_pipeline.encoding.vocabulary import PAD
from input_pipeline.errors import InputError, log
from input_pipeline.text.tokens import Sentence, Token, locate
from simplax.config.settings import SimplifierSettings, TrainSettings
from simplax.decoding.decoder import Decoder
from simplax.decoding.options import Options
from simplax.inference.meaning.check import MeaningCheck
from simplax.layers.pointer import cross_entropy
from simplax.metrics.conventions import CONVENTIONS
from simplax.metrics.references import pool_references
from simplax.models.family import SimplifierFamily
from simplax.models.t5.lora import merged
from simplax.models.t5.model import is_control_layer
from simplax.models.task import Stage, every_parameter
from simplax.runtime.mesh import mesh_of, padded_rows, shard_batch, to_host
from simplax.runtime.params import Params
from simplax.storage.model_folder import OWN_BACKBONE, SavedModel, save_model
from simplax.training.pairs.anchors import WithReplay, mean_risk, probes
from simplax.training.pairs.corpus_scan import hold_out, is_usable, scan_corpus
from simplax.training.pairs.learner import Batch, S, SimplifierLearner
from simplax.training.pairs.new_words import add_words

_BATCHES_A_SHAPE = 10  # In an epoch, at least. A rarer shape costs more to compile than it saves.
_TILE = 8  # Accelerators multiply in tiles, so a narrower array is no faster.
_FEW_PAIRS = 30


class SimplifierTask(SimplifierLearner[S]):
    """Trains a simplifier on pairs, in one stage. Making one prepares the data."""

    def __init__(self, family: SimplifierFamily[S], settings: S) -> None:
        folder = Path(settings.train.init_from) if settings.train.init_from else None
        self._start = SavedModel.open(folder) if folder else None
        annotators = family.features.annotators(settings, folder)
        train, valid = prepare(settings.data, annotators, settings.text.controls)
        self.fingerprint = train.fingerprint
        own = train.examples()
        held_out = set() if valid else hold_out(own, settings)
        candidates = valid.examples() if valid else [own[index] for index in sorted(held_out)]
        unmarked = dataclasses.replace(settings.text, keep_marks=False)
        requests = WithRequests(candidates, unmarked, settings.train.controls_only)
        self.valid = _validation_pairs(requests, settings)
        if settings.train.replay:
            own = WithReplay(own, settings.train.replay, annotators)
        self._train = WithRequests(own, settings.text, settings.train.controls_only)

        found = scan_corpus(self._train, held_out, settings, family.features)
        self.pairs = found.pairs
        if self._start and settings.train.controls_only:
            super().__init__(family, settings, self._start.vocabularies(), self._start.params())
        elif self._start:
            codec = family.features(settings, self._start.vocabularies()).codec
            super().__init__(family, settings, *add_words(self._start, codec, found.tally))
        else:
            super().__init__(family, settings, found.vocabularies)
            if settings.backbone.updates_from:
                self.borrow_updates(SavedModel.open(Path(settings.backbone.updates_from)))
        self._probes = (
            probes(annotators) if self._start and settings.validation.max_drift < 1 else []
        )
        self._decoder = Decoder(family, self.features)
        self._summed_losses = jax.jit(self._sum_losses)
        self.steps_per_epoch = self.plan(self.pairs).steps_per_epoch

    def stages(self) -> Sequence[Stage]:
        """One stage, over all the pairs."""
        steps = self.settings.train.total_steps(self.steps_per_epoch)
        trains = is_control_layer if self.settings.train.controls_only else every_parameter
        return [Stage(steps, self.batches(self.plan(self.pairs)), trains)]

    def plan(self, indices: Iterable[int], other_widths: bool = True) -> BatchPlan:
        """Plans batches of these pairs; without `other_widths`, for source and target alone."""
        train = self.settings.train
        lengths = {
            index: self.pairs[index].lengths[: None if other_widths else 2] for index in indices
        }
        return plan_batches(lengths, train, self.settings.seed)

    def batches(
        self, plan: BatchPlan, edit: Callable[[Example], Example] = lambda example: example
    ) -> Callable[[range, OwnRows], Iterator[Batch]]:
        """Returns a stage's stream of batches, with `edit` applied to each pair."""

        def collate(indices: list[int], shape: Shape) -> Batch:
            return self.collate([edit(self._train[index]) for index in indices], shape)

        return functools.partial(stream_batches, plan, cached_collate(collate))

    def evaluate(self, params: Params) -> dict[str, float]:
        """The cross-entropy of a token, with no smoothing or penalty; and SARI, with no guard."""
        convention, valid = CONVENTIONS[self.settings.validation.convention], self.valid
        firsts, references = pool_references(
            [(one.text, one.before, one.after) for one in valid], [one.references for one in valid]
        )
        scored = [valid[index] for index in firsts]
        outputs = self.rewrite(params, scored, convention.tokenized)
        sari = convention.sari([one.text for one in scored], outputs, references)
        scores = {"loss": self._validation_loss(params), "sari": sari}
        return scores | {"drift": self._drift(params)} if self._probes else scores

    def rewrite(
        self, params: Params, examples: Sequence[Example], tokenized: bool = False
    ) -> list[str]:
        """The likeliest rewrite of each annotated example, as it is."""
        options = Options(beam=self.settings.validation.beam, guard=False)
        outputs = []
        for example, found in zip(
            examples, self._decoder.decode(params, examples, options), strict=True
        ):
            sentence, pieces = (
                _sentence(example),
                found.candidates[0].pieces if found.candidates else [],
            )
            if tokenized:
                outputs.append(render_tokenized(sentence, pieces))
            else:
                outputs.append(render(sentence, pieces, self.features.codec.usual_spelling))
        return outputs

    def selection_score(self, scores: dict[str, float]) -> float:
        """SARI or the negative loss; but a model that has drifted too far is never the best."""
        validation = self.settings.validation
        if scores.get("drift", 0.0) > validation.max_drift:
            return -math.inf
        return scores["sari"] if validation.select_by == "sari" else -scores["loss"]

    def export(self, params: Params, folder: Path) -> None:
        """Writes a model folder, with its backbone pinned or copied."""
        settings, backbone = self.settings, self.features.backbone
        if backbone:
            pinned = dataclasses.replace(settings.backbone, revision=backbone.revision)
            settings = dataclasses.replace(settings, backbone=pinned)
        save_model(folder, settings, self.features.vocabularies, params)
        if backbone and settings.backbone.folder:
            backbone.copy_to(folder / OWN_BACKBONE)
        self.features.save_annotators(folder, self._start.folder if self._start else None)

    def _drift(self, params: Params) -> float:
        """How much the mean risk on general sentences has risen since the start."""
        drift = self._general_risk(params) - self._first_risk
        if drift > self.settings.validation.max_drift:
            log.warning(
                "on general sentences the risk has risen from %.0f%% to %.0f%%, so this model "
                "is not exported; give more varied pairs, or raise config.validation.max_drift",
                100 * self._first_risk,
                100 * (self._first_risk + drift),
            )
        return drift

    @functools.cached_property
    def _first_risk(self) -> float:
        return self._general_risk(jax.device_put(merged(self.pretrained, self.frozen)))

    def _general_risk(self, params: Params) -> float:
        check = MeaningCheck(taught=frozenset(self.features.vocabularies["taught"]))
        return mean_risk(self._probes, self.rewrite(params, self._probes), check)

    def _validation_loss(self, params: Params) -> float:
        def run(examples: list[Example], width: int, rows: int) -> list[list[float]]:
            batch = pad_rows(self.collate(examples, (width,)), padded_rows(rows, mesh_of(params)))
            return to_host(self._summed_losses(params, shard_batch(params, batch)))[
                : len(examples)
            ].tolist()

        lengths, decode = (
            [max(self.features.lengths(example)[:2]) for example in self.valid],
            self.settings.decode,
        )
        sizes = self._decoder.batch_sizes(Options())[:1]
        loss, tokens = np.sum(
            map_in_buckets(run, self.valid, lengths, decode.buckets, sizes), axis=0
        )
        return float(loss / tokens)

    def _sum_losses(self, params: Params, batch: Batch) -> Float[Array, "batch 2"]:
        prediction: Any = self.model.apply({"params": params}, batch.inputs, batch.targets)
        real = batch.targets != PAD
        losses = (
            cross_entropy(prediction, batch.inputs.source.copy_ids, jnp.asarray(batch.targets))
            * real
        )
        return jnp.stack([losses.sum(axis=1), real.sum(axis=1)], axis=1)


def plan_batches(lengths: dict[int, Shape], train: TrainSettings, seed: int) -> BatchPlan:
    """Gives each pair a padded shape, fitted or from the buckets, and plans the batches."""
    if train.shapes:
        rounded = {
            index: tuple(size + -size % _TILE for size in own) for index, own in lengths.items()
        }
        shapes = fitted_shapes(rounded, train.shapes, _BATCHES_A_SHAPE * train.batch_size)
    else:
        shapes = {
            index: (bucket_for(max(own[:2]), train.buckets),) for index, own in lengths.items()
        }
    return BatchPlan(shapes, train.rows, seed)


def _validation_pairs(examples: Iterable[Example], settings: SimplifierSettings) -> list[Example]:
    usable = (example for example in examples if is_usable(example, settings))
    chosen = list(itertools.islice(usable, settings.data.max_valid))
    if not chosen:
        raise InputError("no validation pair has both sides and fits config.text.max_tokens")
    if len(chosen) < min(_FEW_PAIRS, settings.data.max_valid):
        log.warning(
            "the validation scores rest on only %d pair(s), so they say little", len(chosen)
        )
    return chosen


def _sentence(example: Example) -> Sentence:
    located = locate(example.text, example.source)
    return (
        located[0]
        if located
        else Sentence(tuple(Token(word, word, " ") for word in example.source), True)
    )
