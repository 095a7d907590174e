"""Trains the meaning check's judge, through the shared loop.

Each line of its data is an object with a `source`, an `output` and a `label`: the letters of
`LABELS` that may be true of it. A bad rewrite may have a `corrected` one, which
shows the judge which words were at fault.
"""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Bool, Int, PRNGKeyArray

from input_pipeline.batching.padding import pad_sequences
from input_pipeline.batching.plans import BatchPlan
from input_pipeline.batching.shapes import Shape, bucket_for
from input_pipeline.batching.streams import stream_batches
from input_pipeline.encoding.examples import Words, words_of
from input_pipeline.errors import InputError
from input_pipeline.readers.lines import PathLike, file_digest, read_lines
from input_pipeline.text.edits import changed_spans
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.judge import LABELS, Inputs, Judge, JudgeSettings, Reading
from simplax.layers.attention import MASKED
from simplax.models.deberta.files import PretrainedDeberta
from simplax.models.family import Family
from simplax.models.t5.lora import BACKBONE, with_new_lora
from simplax.models.task import Loss, Stage
from simplax.runtime.mesh import to_host
from simplax.runtime.params import Params
from simplax.runtime.sharding import AxisRules
from simplax.storage.model_folder import OWN_BACKBONE, save_model

_SOUND_WORD, _BAD_WORD = 1, 2  # 0 is a subword that nothing is known of.
_WORD_WEIGHT = 0.3  # Of the summed loss on words, beside the loss on the label.


class Judged(NamedTuple):
    """One line of the data."""

    comparison: Comparison
    label: str
    corrected: Words

    @property
    def is_sound(self) -> bool:
        """Whether the rewrite is neither wrong, lacking nor garbled."""
        return set(self.label) <= set("NG")


class _Batch(NamedTuple):
    inputs: Inputs
    labels: Bool[np.ndarray, "batch 5"]
    words: Int[np.ndarray, "batch length"]


def read_judged(path: PathLike) -> list[Judged]:
    """Reads a file of judged rewrites."""
    rows = []
    for number, line in enumerate(read_lines(path), start=1):
        try:
            row = json.loads(line)
            comparison = Comparison.of(row["source"], row["output"])
            rows.append(Judged(comparison, row["label"], words_of([row.get("corrected", "")])))
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path}, line {number}: expected source, output and label") from None
    return rows


class JudgeTask:
    """LoRA updates to a DeBERTa, with two heads on top."""

    axis_rules: AxisRules = ()

    def __init__(self, settings: JudgeSettings) -> None:
        data = settings.data
        if not (data.train and data.valid):
            raise InputError("set --config.data.train and --config.data.valid to judged rewrites")
        self._settings, self._encoder = settings, PretrainedDeberta(settings.backbone)
        self._judge = Judge(self._encoder, {})
        self._network = self._judge.network.clone(dropout=settings.backbone.dropout)
        self.pretrained: Params = {}
        self.frozen: Params = {BACKBONE: self._encoder.params()}
        self.fingerprint = "".join(file_digest(path)[:16] for path in data.train)
        self._rows = [row for path in data.train for row in read_judged(path)]
        self._readings = [self._judge.read(row.comparison) for row in self._rows]
        self._valid = read_judged(data.valid)
        buckets = settings.train.buckets
        shapes: dict[int, Shape] = {
            index: (bucket_for(len(reading.ids), buckets),)
            for index, reading in enumerate(self._readings)
            if len(reading.ids) <= buckets[-1]
        }
        self._plan = BatchPlan(shapes, settings.train.rows, settings.seed)
        self.steps_per_epoch = self._plan.steps_per_epoch

    def stages(self) -> Sequence[Stage]:
        steps = self._settings.train.total_steps(self.steps_per_epoch)
        return [Stage(steps, functools.partial(stream_batches, self._plan, self._collate))]

    def init(self, rng: PRNGKeyArray) -> Params:
        sample = self._judge.inputs([self._judge.read(Comparison((), ()))], width=4)
        params = self._judge.network.init(rng, sample)["params"]
        return with_new_lora(params, self._settings.backbone.lora_rank, rng)

    def loss(self, params: Params, batch: _Batch, rng: PRNGKeyArray) -> Loss:
        """-log P(any allowed label), plus the cross-entropy of each known word's doubt."""
        found: Any = self._network.apply({"params": params}, batch.inputs, rngs={"dropout": rng})
        allowed = jax.nn.logsumexp(
            jnp.where(batch.labels, jax.nn.log_softmax(found[0]), MASKED), axis=1
        )
        words = optax.sigmoid_binary_cross_entropy(found[1], batch.words == _BAD_WORD)
        losses = _WORD_WEIGHT * jnp.sum(words * (batch.words > 0), axis=1) - allowed
        real = batch.labels.any(axis=1)
        count = jnp.sum(real, dtype=jnp.float32)
        total = jnp.sum(jnp.where(real, losses, 0))
        return Loss(
            total / jnp.maximum(count, 1), count, jnp.sum(batch.inputs.roles > 0, dtype=jnp.float32)
        )

    def evaluate(self, params: Params) -> dict[str, float]:
        """The area under the ROC curve, from 0 to 100, for telling unsound rewrites."""
        self._judge.params = jax.device_put(to_host(params))
        opinions = self._judge([row.comparison for row in self._valid])
        risks = np.array([opinion.labels[:3].sum() for opinion in opinions])
        return {
            "auc": 100
            * area_under_curve(risks, np.array([not row.is_sound for row in self._valid]))
        }

    def selection_score(self, scores: dict[str, float]) -> float:
        return scores["auc"]

    def export(self, params: Params, folder: Path) -> None:
        pinned = dataclasses.replace(self._settings.backbone, revision=self._encoder.revision)
        save_model(folder, dataclasses.replace(self._settings, backbone=pinned), {}, params)
        if pinned.folder:
            self._encoder.copy_to(folder / OWN_BACKBONE)

    def _collate(self, indices: list[int], shape: Shape) -> _Batch:
        rows, readings = [self._rows[at] for at in indices], [self._readings[at] for at in indices]
        return _Batch(
            self._judge.inputs(readings, shape[0]),
            np.array([[letter in row.label for letter in LABELS] for row in rows]),
            pad_sequences(list(map(_word_labels, rows, readings)), shape[0]),
        )


def area_under_curve(risks: np.ndarray, is_bad: np.ndarray) -> float:
    """The chance that a bad rewrite has a higher risk than a sound one."""
    differences = risks[is_bad][:, None] - risks[~is_bad]
    return float(np.mean(np.sign(differences) + 1) / 2)


def _word_labels(row: Judged, reading: Reading) -> list[int]:
    """At each word's first subword: bad if correcting took it out, or put it back."""
    labels = [0] * len(reading.ids)
    if not (row.is_sound or row.corrected):
        return labels
    source, output = row.comparison.source, row.comparison.output
    wrong, restored = set[int](), set[str]()
    for old, new in changed_spans(output, row.corrected or output):
        wrong.update(range(old.start, old.stop))
        restored.update(word.lower() for word in row.corrected[new])
    removed = {place for old, _ in row.comparison.spans for place in range(old.start, old.stop)}
    needed = {place for place in removed if source[place].lower() in restored}
    for firsts, bad in ((reading.source_places, needed), (reading.output_places, wrong)):
        for place, first in enumerate(firsts):
            labels[first] = _BAD_WORD if place in bad else _SOUND_WORD
    return labels


JUDGE = Family(JudgeSettings, JudgeTask)
