"""The judge: an encoder that reads a source and its rewrite together, and labels the rewrite."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from input_pipeline.batching.padding import map_in_buckets, pad_rows, pad_sequences
from input_pipeline.encoding.rendering import is_attached, plain_marks
from input_pipeline.errors import InputError
from input_pipeline.limits import Location
from simplax.compiling import jit_quickly
from simplax.config.backbone import BackboneSettings
from simplax.config.conversion import to_settings
from simplax.config.settings import Settings
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.lexicon import WEIGHTS
from simplax.inference.meaning.signals import Opinion
from simplax.models.deberta.files import CLS, SEP, PretrainedDeberta
from simplax.models.deberta.layers import Deberta, DebertaShape
from simplax.models.t5.lora import BACKBONE, merged
from simplax.runtime.params import Params
from simplax.storage.model_folder import find_model

LABELS = "WDUNG"  # Wrong, a fact dropped, ungrammatical, no easier, good.
JUDGES = {"meaning-judge": WEIGHTS / "meaning-judge"}

_PADDING, _SOURCE, _REMOVED, _OUTPUT, _ADDED = range(5)  # A subword's role.
_ROLE_GAIN = 0.1  # The scale of DeBERTa's word vectors.
_HIDDEN = 256
_BUCKETS = (48, 80, 128)
_ROWS = 4  # One beam. Every batch has as many, so each bucket compiles once.


@dataclasses.dataclass(frozen=True)
class JudgedData:
    """JSON Lines of judged rewrites, as `simplax.training.judge` describes them."""

    train: tuple[Location, ...] = ()  # One listed twice is read twice an epoch.
    valid: Location = ""  # The judged rewrites to validate on.


@dataclasses.dataclass(frozen=True)
class JudgeSettings(Settings):
    """The judge's settings."""

    family: str = "meaning_judge"
    backbone: BackboneSettings = dataclasses.field(default_factory=BackboneSettings)
    data: JudgedData = dataclasses.field(default_factory=JudgedData)


class Reading(NamedTuple):
    """A source and its rewrite as one sequence, with the place of each word's first subword."""

    ids: list[int]
    roles: list[int]
    source_places: list[int]
    output_places: list[int]


class Inputs(NamedTuple):
    """A batch of readings."""

    words: Float[np.ndarray, "batch length width"]
    roles: Int[np.ndarray, "batch length"]


class JudgeNetwork(nn.Module):
    """Gives logits for the labels, [batch, 5], and for each subword's doubt, [batch, length]."""

    shape: DebertaShape
    dropout: float = 0.0

    @nn.compact
    def __call__(self, inputs: Inputs) -> tuple[Array, Array]:
        roles, zeros = jnp.asarray(inputs.roles), nn.initializers.zeros
        marks = nn.Embed(_ADDED + 1, self.shape.width, embedding_init=zeros, name="roles")(roles)
        mask = roles != _PADDING
        states = Deberta(self.shape, self.dropout, name=BACKBONE)(
            _ROLE_GAIN * marks + inputs.words, mask
        )
        hidden = nn.gelu(nn.Dense(_HIDDEN, name="hidden")(states))
        hidden = hidden.astype(jnp.float32) * mask[..., None]
        # One bad word spoils a sentence, and the first state holds the entailment.
        pooled = jnp.concatenate([nn.relu(hidden).max(axis=1), hidden[:, 0]], axis=-1)
        labels = nn.Dense(len(LABELS), kernel_init=zeros, name="labels")(pooled)
        return labels, nn.Dense(1, kernel_init=zeros, name="doubt")(hidden)[..., 0]


class Judge:
    """Runs a judge's network over batches of rewrites."""

    def __init__(self, encoder: PretrainedDeberta, params: Params) -> None:
        self.network = JudgeNetwork(encoder.shape)
        self.params = params
        self._encoder, self._tokenize = encoder, encoder.tokenizer()
        self._apply = jit_quickly(self.network.apply)

    def __call__(self, comparisons: Sequence[Comparison]) -> list[Opinion]:
        readings = [self.read(comparison) for comparison in comparisons]
        lengths = [len(reading.ids) for reading in readings]
        return map_in_buckets(self._judge_batch, readings, lengths, _BUCKETS, [_ROWS])

    def read(self, comparison: Comparison) -> Reading:
        """Encodes a comparison. Each subword is told whether the rewrite changed its word."""
        source, output = comparison.source, comparison.output
        source_roles, output_roles = [_SOURCE] * len(source), [_OUTPUT] * len(output)
        for old, new in comparison.spans:
            source_roles[old] = [_REMOVED] * len(source[old])
            output_roles[new] = [_ADDED] * len(output[new])
        reading = Reading([CLS], [_SOURCE], [], [])
        for words, roles, places, side in (
            (source, source_roles, reading.source_places, _SOURCE),
            (output, output_roles, reading.output_places, _OUTPUT),
        ):
            for at, word in enumerate(words):
                space = "" if at and is_attached(words[at - 1], word) else "▁"
                ids = self._tokenize(space + plain_marks(word).replace("␣", "▁"))
                places.append(len(reading.ids))
                reading.ids.extend(ids)
                reading.roles.extend([roles[at]] * len(ids))
            reading.ids.append(SEP)
            reading.roles.append(side)
        return reading

    def inputs(self, readings: Sequence[Reading], width: int) -> Inputs:
        """Pads readings to `width`, and looks up their subwords."""
        ids, roles = [one.ids for one in readings], [one.roles for one in readings]
        return Inputs(self._encoder.embed(pad_sequences(ids, width)), pad_sequences(roles, width))

    def _judge_batch(self, readings: list[Reading], width: int, _: int) -> list[Opinion]:
        found = self._apply({"params": self.params}, pad_rows(self.inputs(readings, width), _ROWS))
        labels, doubts = jax.device_get(found)
        labels = np.exp(labels) / np.exp(labels).sum(axis=1, keepdims=True)
        doubts = 1 / (1 + np.exp(-doubts))
        return [
            Opinion(
                labels[row],
                doubts[row, one.source_places].tolist(),
                doubts[row, one.output_places].tolist(),
            )
            for row, one in enumerate(readings)
        ]


@functools.lru_cache(maxsize=1)  # The models of one process share it.
def load_judge(name: str) -> Judge:
    """Loads a judge by its name, folder or workdir, and fetches its encoder if need be."""
    saved = find_model(name, JUDGES)
    if saved.family != JudgeSettings.family:
        raise InputError(f"{name} is a {saved.family} model, and no judge")
    encoder = PretrainedDeberta(to_settings(JudgeSettings, saved.config).backbone)
    return Judge(encoder, jax.device_put(merged(saved.params(), {BACKBONE: encoder.params()})))
