"""Builds a tiny model of either family with random weights, from the real features."""

import dataclasses
import functools
import itertools

import jax
import numpy as np

from input_pipeline.batching.padding import pad_rows
from input_pipeline.encoding.examples import Controls, Example
from input_pipeline.encoding.vocabulary import BOS
from simplax.config.conversion import to_settings
from simplax.decoding.decoder import Decoder
from simplax.storage.model_folder import OWN_BACKBONE, save_model
from tests import reference as ref

WORDS = ["the", ".", "cat", "dog", "saw", "a", "big", "ran", "it", "was", "late"]
VOCABULARIES = {"words": WORDS, "capitalised": [], "edge_labels": ["ARG1", "ARG2", "BV"]}
SIZES = {"width": 16, "heads": 2, "feed_forward": 24, "encoder_layers": 2, "decoder_layers": 2}
ROWS = 4  # Of every batch, so that one compiled program serves most tests of a model.


def example(source, target="the cat ran .", before="", after="", edges=()):
    return Example(
        *(tuple(text.split()) for text in (source, target, before, after)), edges=tuple(edges)
    )


class Tiny:
    def __init__(self, family, model=(), width=16, **sections):
        config = {"model": {**SIZES, **dict(model)}, **sections}
        self.family, self.settings = family, to_settings(family.settings, config)
        self.width, self.features = width, family.features(self.settings, VOCABULARIES)
        self.model = family.build(self.features)
        self.decoder = Decoder(family, self.features)
        self._apply = jax.jit(self.model.apply)

    @functools.cached_property
    def params(self):
        batch = self.batch([example("a cat", before="it", after="it")])
        shapes = jax.eval_shape(self.model.init, jax.random.key(0), *batch)
        return ref.random_params(shapes["params"])

    def batch(self, examples, width=None):
        width = width or self.width
        arrays = self.features.inputs(examples, width), self.features.targets(examples, width)
        return pad_rows(arrays, ROWS)

    def predict(self, examples, width=None, params=None):
        variables = {"params": params or self.params}
        return jax.device_get(self._apply(variables, *self.batch(examples, width)))

    def probabilities(self, examples, width=None, row=0):
        """P over one example's output ids, at each real position of its target."""
        copy_ids = self.batch(examples, width)[0].source.copy_ids
        mixed = mixture(self.predict(examples, width), copy_ids)
        size = self.features.codec.generated_size + len(examples[row].source)
        return mixed[row, : len(examples[row].target) + 1, :size]

    def assert_requests_reach_the_output(self, sentence):
        """Every request gives its own finite output. Naming a control is not leaving it out."""
        unnamed = Controls(*[np.nan] * 4)
        plain = dataclasses.replace(sentence, controls=unnamed, level="medium")
        changes = [{}, {"level": "light"}, {"level": "strong"}, {"keep": (1,)}, {"keep": (2,)}]
        changes += [{"controls": unnamed._replace(**{name: 1.0})} for name in Controls._fields]
        changes += [{"controls": unnamed._replace(length=0.5)}]
        found = [self.probabilities([dataclasses.replace(plain, **one)]) for one in changes]
        assert np.isfinite(found).all()
        for first, second in itertools.combinations(range(len(changes)), 2):
            assert np.abs(found[first] - found[second]).max() > 1e-5, changes[second]

    def assert_cache_matches_full_pass(self, first, second_target):
        """Two beams write two targets and swap places at every step."""
        second = dataclasses.replace(first, target=tuple(second_target.split()))
        full, inputs = self.predict([first, second]), self.features.inputs([first], self.width)
        previous = np.insert(self.features.targets([first, second], self.width), 0, BOS, axis=1)
        apply = functools.partial(self.model.apply, {"params": self.params})
        encoded = jax.jit(functools.partial(apply, method="encode"))(inputs)
        state = apply(inputs, 2, 8, method="empty_state")

        @jax.jit
        def step(state, tokens, position):
            prediction, state = apply(inputs, encoded, state, tokens, position, method="step")
            return prediction, state.reordered(np.array([[1, 0]]))

        for position in range(min(len(first.target), len(second.target)) + 1):
            order = [position % 2, 1 - position % 2]
            stepped, state = jax.device_get(step(state, previous[None, order, position], position))
            for cached, whole in zip(jax.tree.leaves(stepped), jax.tree.leaves(full), strict=True):
                np.testing.assert_allclose(cached[0], whole[order, position], atol=2e-4)


def mixture(prediction, copy_ids):
    """P over every output id: the generator's words, then one id for each source position."""
    logits, attention, gate, _ = prediction
    gate = np.ones(logits.shape[:2]) if gate is None else ref.sigmoid(gate)
    size = logits.shape[-1] + copy_ids.shape[1]
    rows = zip(ref.softmax(logits), gate[..., None], attention, copy_ids, strict=True)
    return np.array([ref.mixture(*row, size) for row in rows])


def save(tiny, folder):
    """Writes a `Tiny` as a model folder, and returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    save_model(folder, tiny.settings, VOCABULARIES, jax.device_get(tiny.params))
    if tiny.features.backbone:
        tiny.features.backbone.copy_to(folder / OWN_BACKBONE)
    return folder
