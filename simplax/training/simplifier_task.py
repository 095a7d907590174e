"""The training task that the simplification models share. Each family adds its loss."""

import abc
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from input_pipeline.batching import BatchPlan, map_in_buckets, pad_rows, remembering, stream_batches
from input_pipeline.controls import with_chosen_controls
from input_pipeline.datasets.catalog import prepare
from input_pipeline.errors import InputError
from input_pipeline.examples import Example
from input_pipeline.tokens import Sentence, Token, locate
from input_pipeline.vocabulary import PAD
from simplax.backbones.lora import BACKBONE, with_new_lora
from simplax.choice import Chooser
from simplax.family import SimplifierFamily
from simplax.layers.pointer import Prediction, cross_entropy
from simplax.metrics.conventions import CONVENTIONS
from simplax.model_folder import OWN_BACKBONE, Params, SavedModel, save_model
from simplax.options import Options
from simplax.training.new_words import add_words
from simplax.training.survey import hold_out, is_usable, survey
from simplax.training.task import Loss, Stage


class Batch(NamedTuple):
    inputs: Any
    targets: Int[Array | np.ndarray, "batch target"]


class SimplifierTask(abc.ABC):
    def __init__(self, family: SimplifierFamily, settings: Any) -> None:
        self.settings = settings
        self._start = SavedModel.open(Path(settings.train.init_from)) if settings.train.init_from else None
        annotators = family.features.annotators(settings, self._start.folder if self._start else None)
        train, valid = prepare(settings.data, annotators, settings.text.controls)
        self._train = train.examples()
        self.fingerprint = train.fingerprint

        held_out = set() if valid else hold_out(self._train, settings)
        candidates = valid.examples() if valid else (self._train[index] for index in sorted(held_out))
        usable = (example for example in candidates if is_usable(example, settings))
        self._valid = list(itertools.islice(usable, settings.data.max_valid))
        if not self._valid:
            raise InputError("no validation pair has both sides and fits config.text.max_tokens")

        found = survey(self._train, held_out, settings, family.features)
        self.pairs = found.pairs
        vocabularies, self.pretrained, self.frozen = found.vocabularies, {}, {}
        if self._start:
            codec = family.features(settings, self._start.vocabularies()).codec
            vocabularies, self.pretrained = add_words(self._start, codec, found)
        self.features = family.features(settings, vocabularies)
        if backbone := self.features.backbone:
            if settings.backbone.train == "lora":
                self.frozen = {BACKBONE: backbone.params()}
            elif not self._start:
                self.pretrained = {BACKBONE: backbone.params()}
        self._model = family.build(self.features)
        self._decoder = family.decoder(self.features)
        self._sentence_losses = jax.jit(self._sum_losses)
        self.steps_per_epoch = self.plan(self.pairs).steps_per_epoch

    @abc.abstractmethod
    def objective(self, prediction: Prediction, batch: Batch) -> Float[Array, ""]: ...

    def init(self, rng: PRNGKeyArray) -> Params:
        index, info = next(iter(self.pairs.items()))
        batch = self.collate([self.example_for_init(self._train[index])], info.length)
        params = self._model.init(rng, *batch)["params"]
        return with_new_lora(params, self.settings.backbone.lora_rank, rng) if self.frozen else params

    def example_for_init(self, example: Example) -> Example:
        """Flax creates only the parameters that this example reaches."""
        return example

    def stages(self) -> Sequence[Stage]:
        steps = self.settings.train.total_steps(self.steps_per_epoch)
        return [Stage(steps, self.batches(self.plan(self.pairs)))]

    def plan(self, indices: Iterable[int]) -> BatchPlan:
        lengths, train = {index: self.pairs[index].length for index in indices}, self.settings.train
        return BatchPlan(lengths, train.buckets, train.rows, self.settings.seed)

    def batches(
        self, plan: BatchPlan, edit: Callable[[Example], Example] = lambda e: e
    ) -> Callable[[range], Any]:
        def collate(indices: list[int], width: int) -> Batch:
            return self.collate([edit(self._train[index]) for index in indices], width)

        return functools.partial(stream_batches, plan, remembering(collate))

    def collate(self, examples: Sequence[Example], width: int) -> Batch:
        if not self.settings.data.measure_controls:
            examples = [with_chosen_controls(example, self.settings.decode.controls) for example in examples]
        return Batch(self.features.inputs(examples, width), self.features.targets(examples, width))

    def loss(self, params: Params, batch: Batch, rng: PRNGKeyArray) -> Loss:
        prediction: Any = self._model.clone(training=True).apply(
            {"params": params}, *batch, rngs={"dropout": rng}
        )
        tokens = jnp.sum(batch.inputs.source.ids != PAD) + jnp.sum(batch.targets != PAD)
        return Loss(self.objective(prediction, batch), tokens.astype(jnp.float32))

    def evaluate(self, params: Params) -> dict[str, float]:
        """The cross-entropy of a token, with no smoothing or penalty; and SARI, with no guard."""
        convention = CONVENTIONS[self.settings.validation.convention]
        decoded = self._decoder.decode(params, self._valid, Options(beam=self.settings.validation.beam))
        chooser = Chooser(self.features.codec, convention.tokenized)
        outputs = [
            chooser.choose(_sentence(example), found).output
            for example, found in zip(self._valid, decoded, strict=True)
        ]
        count = min(len(example.references) for example in self._valid)
        references = [[example.references[index] for example in self._valid] for index in range(count)]
        sari = convention.sari([example.text for example in self._valid], outputs, references)
        return {"loss": self._validation_loss(params), "sari": sari}

    def merit(self, scores: dict[str, float]) -> float:
        return scores["sari"] if self.settings.validation.select_by == "sari" else -scores["loss"]

    def export(self, params: Params, folder: Path) -> None:
        save_model(folder, self.settings, self.features.vocabularies, params)
        if self.features.backbone and self.settings.backbone.folder:
            self.features.backbone.copy_to(folder / OWN_BACKBONE)
        self.features.save_annotators(folder, self._start.folder if self._start else None)

    def _validation_loss(self, params: Params) -> float:
        def run(examples: list[Example], width: int, rows: int) -> list[list[float]]:
            sums = self._sentence_losses(params, pad_rows(self.collate(examples, width), rows))
            return np.asarray(sums)[: len(examples)].tolist()

        lengths = [
            max(self.features.source_length(example), len(self.features.codec.encode_target(example)))
            for example in self._valid
        ]
        decode = self.settings.decode
        loss, tokens = np.sum(
            map_in_buckets(run, self._valid, lengths, decode.buckets, decode.batch_size), axis=0
        )
        return float(loss / tokens)

    def _sum_losses(self, params: Params, batch: Batch) -> Float[Array, "batch 2"]:
        prediction: Any = self._model.apply({"params": params}, *batch)
        real = batch.targets != PAD
        losses = cross_entropy(prediction, batch.inputs.source.copy_ids, batch.targets) * real
        return jnp.stack([losses.sum(axis=1), real.sum(axis=1)], axis=1)


def _sentence(example: Example) -> Sentence:
    located = locate(example.text, example.source)
    return located[0] if located else Sentence(tuple(Token(word, word, " ") for word in example.source), True)
