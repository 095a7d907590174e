"""The judge: a T5 encoder that reads a source and its rewrite together, and labels the rewrite."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from input_pipeline.batching.padding import map_in_buckets, pad_rows, pad_sequences
from input_pipeline.encoding.subwords import Split, SubwordCodec
from input_pipeline.encoding.vocabulary import EOS, PAD
from input_pipeline.limits import Location
from simplax.compiling import jit_quickly
from simplax.config.backbone import BackboneSettings, T5Shape
from simplax.config.conversion import to_settings
from simplax.config.settings import Settings
from simplax.inference.meaning.comparison import Comparison
from simplax.models.t5.files import Backbone
from simplax.models.t5.layers import T5
from simplax.models.t5.lora import BACKBONE, merged
from simplax.models.t5.model import MARK_GAIN
from simplax.runtime.params import Params
from simplax.storage.model_folder import find_model

LABELS = "WDUNG"  # Wrong, a fact dropped, ungrammatical, no easier, good.
PARTS = ("words", "encoder")  # Of the backbone.

_CONTEXT, _SOURCE, _REMOVED, _OUTPUT, _ADDED = range(5)  # A subword's role.
_CONTEXT_TOKENS = 56
_HIDDEN = 256
_BUCKETS = (48, 72, 104, 160, 256)
_BATCH_SIZE = 16


@dataclasses.dataclass(frozen=True)
class JudgedData:
    """JSON Lines of judged rewrites, as `simplax.training.judge` describes them."""

    train: tuple[Location, ...] = ()  # One listed twice is read twice an epoch.
    finish: Location = ""  # If given, training ends with one more pass over this file alone.
    valid: Location = ""  # The judged rewrites to validate on.


@dataclasses.dataclass(frozen=True)
class JudgeSettings(Settings):
    """The judge's settings."""

    family: str = "meaning_judge"
    backbone: BackboneSettings = dataclasses.field(default_factory=BackboneSettings)
    data: JudgedData = dataclasses.field(default_factory=JudgedData)


class Reading(NamedTuple):
    """A comparison as one sequence: any borrowed-from context, the source, and the rewrite."""

    ids: list[int]
    roles: list[int]
    source: Split
    output: Split
    source_start: int
    output_start: int


class Opinion(NamedTuple):
    """What the judge makes of one rewrite."""

    labels: Float[np.ndarray, " 5"]  # The probability of each of `LABELS`.
    source_doubt: list[float]  # For each word, the probability that the rewrite needs it back.
    output_doubt: list[float]  # For each word, the probability that it is wrong.


class JudgeNetwork(nn.Module):
    """Gives logits for the labels, [batch, 5], and for each subword's doubt, [batch, length]."""

    shape: T5Shape
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self, ids: Int[Array, "batch length"], roles: Int[Array, "batch length"]
    ) -> tuple[Array, Array]:
        t5, mask = T5(self.shape, self.dropout, name=BACKBONE), ids != PAD
        marks = nn.Embed(
            _ADDED + 1, self.shape.width, embedding_init=nn.initializers.zeros, name="roles"
        )
        states = t5.encode(ids, MARK_GAIN * marks(roles))
        hidden = nn.gelu(nn.Dense(_HIDDEN, name="hidden")(nn.LayerNorm(name="norm")(states)))
        hidden = hidden.astype(jnp.float32) * mask[..., None]
        mean = hidden.sum(axis=1) / jnp.maximum(mask.sum(axis=1, keepdims=True), 1)
        pooled = jnp.concatenate([nn.relu(hidden).max(axis=1), mean], axis=-1)
        labels = nn.Dense(len(LABELS), kernel_init=nn.initializers.zeros, name="labels")(pooled)
        return labels, nn.Dense(1, name="doubt")(hidden)[..., 0]


class Judge:
    """Runs a trained judge over batches of rewrites."""

    def __init__(self, backbone: Backbone, params: Params) -> None:
        self.codec = backbone.codec()
        self.network = JudgeNetwork(backbone.shape)
        self.params = params
        self._apply = jit_quickly(self.network.apply)

    def __call__(self, comparisons: Sequence[Comparison]) -> list[Opinion]:
        readings = [read(comparison, self.codec) for comparison in comparisons]
        lengths = [len(reading.ids) for reading in readings]
        return map_in_buckets(self._judge_batch, readings, lengths, _BUCKETS, [_BATCH_SIZE])

    def _judge_batch(self, readings: list[Reading], width: int, rows: int) -> list[Opinion]:
        found = self._apply({"params": self.params}, *pad_rows(padded(readings, width), rows))
        labels, doubts = jax.device_get(found)
        labels, doubts = (
            np.exp(labels) / np.exp(labels).sum(axis=1, keepdims=True),
            1 / (1 + np.exp(-doubts)),
        )
        return [
            Opinion(
                labels[row],
                [float(doubts[row, one.source_start + first]) for first in one.source.firsts],
                [float(doubts[row, one.output_start + first]) for first in one.output.firsts],
            )
            for row, one in enumerate(readings)
        ]


@functools.lru_cache(maxsize=1)  # The models of one process share it.
def load_judge(folder: str) -> Judge:
    """Loads a judge from its folder or workdir, fetching its backbone if need be."""
    saved = find_model(folder, {})
    backbone = Backbone(to_settings(JudgeSettings, saved.config).backbone)
    return Judge(
        backbone, jax.device_put(merged(saved.params(), {BACKBONE: backbone.params(PARTS)}))
    )


def read(comparison: Comparison, codec: SubwordCodec) -> Reading:
    """Encodes a comparison. Each subword is told whether the rewrite changed its word."""
    source, output = comparison.source, comparison.output
    source_roles, output_roles = [_SOURCE] * len(source), [_OUTPUT] * len(output)
    for old, new in comparison.spans:
        source_roles[old] = [_REMOVED] * len(source[old])
        output_roles[new] = [_ADDED] * len(output[new])
    hidden = codec.hide(source)
    first, second = codec.split(source, hidden), codec.split(output, hidden)
    context = (
        codec.encode_words(comparison.context)[-_CONTEXT_TOKENS:] if comparison.borrowed else []
    )
    # The words that flan-t5 was taught to compare sentences under.
    opening = codec.encode_words(["premise", ":"]) + context
    middle = codec.encode_words(["hypothesis", ":"])
    ids = [*opening, *first.ids, *middle, *second.ids, EOS]
    roles = [_CONTEXT] * len(opening) + first.spread(source_roles)
    roles += [_CONTEXT] * len(middle) + second.spread(output_roles)
    return Reading(
        ids, roles, first, second, len(opening), len(opening) + len(first.ids) + len(middle)
    )


def padded(readings: Sequence[Reading], width: int) -> tuple[Any, Any]:
    """The network's two inputs, each [batch, width]."""
    ids, roles = [one.ids for one in readings], [one.roles for one in readings]
    return pad_sequences(ids, width), pad_sequences(roles, width)
