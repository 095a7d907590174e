"""Drafting from the source gives greedy search's text, in fewer passes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from input_pipeline.encoding.vocabulary import BOS, EOS, PAD
from sdiss_jax.family import SDISS
from simplax.decoding import decoder
from simplax.decoding.decoder import Method
from simplax.decoding.drafting import drafted_search, next_to_copy
from simplax.decoding.search import Search, Step, greedy_search
from suc_jax.family import SUC
from tests.models import Tiny, example

SIZE, STEPS = 7, 12
ONE_LAYER = {"encoder_layers": 1, "decoder_layers": 1}
MODELS = {
    "sdiss": (SDISS, {**ONE_LAYER, "graph_layers": 1, "copy_guide": True}),
    "suc": (SUC, {**ONE_LAYER, "context_layers": 1, "context_tokens": 4, "copy_guide": True}),
    "backbone": (SUC, {"joint_context": True, "context_tokens": 4, "pointer": False}),
}


def table_search(tables, on_pass=lambda: None, **rules):
    """Each row's table gives the next token's log-probability from the position and the last."""

    def step(state, tokens, position):
        jax.debug.callback(on_pass)
        places = jnp.minimum(position, tables.shape[1] - 1)
        return Step(tables[jnp.arange(len(tables))[:, None], places, tokens], tokens, state)

    return Search(step, lambda state, parents: state, tables.shape[1], **rules)


@pytest.mark.parametrize(("draft", "min_tokens"), [(2, 0), (5, 3)])
def test_whatever_the_source_it_finds_what_greedy_search_does(draft, min_tokens):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(300, STEPS, SIZE, SIZE)) - 1e3 * (np.arange(SIZE) < EOS)
    search = table_search(jax.nn.log_softmax(logits), min_tokens=min_tokens, length_penalty=0.7)
    limits, sources = np.arange(300) % STEPS, rng.integers(0, SIZE, (300, 9))
    expected = jax.device_get(greedy_search(search, (), limits))
    found = jax.device_get(drafted_search(search, (), limits, sources, draft))
    written = np.arange(STEPS) < expected.lengths[..., None]
    np.testing.assert_array_equal(found.lengths, expected.lengths)
    np.testing.assert_array_equal(found.tokens[written], expected.tokens[written])
    np.testing.assert_array_equal(found.alignments[written], expected.alignments[written])
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-5)


@pytest.mark.parametrize(
    ("output", "passes"),
    [
        ([*range(10, 25)], 2),
        ([10, 11, 40, *range(13, 25)], 3),  # A word is swapped.
        ([10, 11, *range(17, 25)], 2),  # Some are cut.
        ([*range(18, 25), *range(10, 18)], 3),  # The halves change places.
    ],
)
def test_a_copy_takes_one_pass_for_each_draft_and_an_edit_one_more(output, passes):
    logits = np.zeros((1, 20, 50, 50), np.float32)
    logits[0, np.arange(len(output) + 1), :, [*output, EOS]] = 9
    counted, source = [], np.array([[PAD, *range(10, 25), EOS, PAD]])
    search = table_search(jax.nn.log_softmax(logits), lambda: counted.append(1))
    found = jax.device_get(drafted_search(search, (), np.array([19]), source, 8))
    assert found.tokens[0, 0, : found.lengths[0, 0]].tolist() == output
    assert len(counted) == passes


def test_the_longest_match_wins_and_then_the_nearest():
    source = np.array([[5, 6, 7, 8, 6, 9, 5, 6, 4]] * 4)
    recent = np.array([[9, 8, 6], [BOS, 5, 6], [BOS, 5, 6], [5, 6, 30]])
    assert next_to_copy(recent, source, np.array([0, 3, 7, 3])).tolist() == [5, 2, 8, 3]


@pytest.mark.parametrize("name", MODELS)
def test_a_models_cache_forgets_rejected_tokens_and_keeps_accepted_ones(
    name, backbone, monkeypatch
):
    sections = {"backbone": {"folder": str(backbone)}} if name == "backbone" else {}
    tiny = Tiny(*MODELS[name], **sections, decode={"min_tokens": 11})
    texts = ["the cat saw a dog .", "it was late .", "a big dog saw the big cat ."]
    inputs, _ = tiny.batch([example(text, before="it ran") for text in texts], 24)
    search = jax.jit(tiny.decoder.search_batch, static_argnames="method")
    expected = jax.device_get(search(tiny.params, inputs, Method(1, 1))[0])

    # Random weights copy nothing, so the drafts are the answer itself, spoiled here and there.
    answers = expected.tokens[:, 0]
    spoiled = np.where(np.add(*np.indices(answers.shape)) % 5 == 4, 9, answers)
    monkeypatch.setattr(
        decoder, "drafted_search", lambda *given: drafted_search(*given[:3], spoiled, given[4])
    )
    found = jax.device_get(search(tiny.params, inputs, Method(1, 1, draft=4))[0])
    written = np.arange(answers.shape[1]) < expected.lengths[..., None]
    assert expected.lengths[:3].min() >= 11
    np.testing.assert_array_equal(found.lengths, expected.lengths)
    np.testing.assert_array_equal(found.tokens[written], expected.tokens[written])
    np.testing.assert_allclose(found.scores[:3], expected.scores[:3], rtol=1e-4)
