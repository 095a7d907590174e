"""What the decoder does around the search: the CPU's faster path, and steering."""

import dataclasses
import re

import jax
import numpy as np
import pytest

from input_pipeline.batching.padding import pad_rows
from input_pipeline.encoding.examples import Controls
from sdiss_jax.family import SDISS
from simplax.config.settings import DecodeSettings
from simplax.decoding.decoder import Method
from simplax.decoding.options import Options
from simplax.decoding.steering import steered, word_bias
from simplax.layers.embedding import Source
from simplax.layers.pointer import Prediction
from simplax.runtime.products import prepared
from suc_jax.family import SUC
from tests.models import Tiny, example

ONE_LAYER = {"encoder_layers": 1, "decoder_layers": 1}
ON_BACKBONE = {"graph_encoder": False, "copy": False, "length_token": False}


@pytest.mark.parametrize("on_backbone", [pytest.param(False, marks=pytest.mark.slow), True])
def test_the_faster_path_finds_what_the_plain_one_does(backbone, on_backbone):
    """The outputs are so long that the cache must grow, and the second phase takes turns."""
    decode = {"min_tokens": 26}
    if on_backbone:
        tiny = Tiny(SDISS, ON_BACKBONE, backbone={"folder": str(backbone)}, decode=decode)
    else:
        tiny = Tiny(SUC, {**ONE_LAYER, "context": "none"}, decode=decode)
    rng = np.random.default_rng(0)
    examples = [
        example(" ".join(rng.choice(["the", "cat", "it"], 13 + row % 5))) for row in range(15)
    ]
    inputs = pad_rows(tiny.features.inputs(examples, 24), 17)
    search = jax.jit(tiny.decoder.search_batch, static_argnames="method")
    plain = jax.device_get(search(tiny.params, inputs, Method(2, 2))[0])
    weights = prepared(tiny.params, "float32", on_cpu=True)
    fast = search(tiny.params, inputs, Method(2, 2, on_one_cpu=True), weights)[0]
    fast = jax.device_get(fast)
    assert plain.lengths[:15].min() >= 26
    np.testing.assert_array_equal(fast.tokens[:15], plain.tokens[:15])
    np.testing.assert_allclose(fast.scores[:15], plain.scores[:15], rtol=1e-4)


def test_the_bias_favours_new_words_and_common_ones_and_leaves_names_alone():
    ranks = [0, 0, 100, 1000, 4000, 0]
    controls = np.array([Controls(kept=0.6, rarity=0.8), Controls()], np.float32)
    source = Source(np.array([[3, 5, 0], [2, 4, 0]]), None, None, controls)
    bias = word_bias(source, ranks, DecodeSettings(reword_bias=2.0, rarity_bias=3.0))
    expected = [0, 0, 0.8, -0.6 * np.log(2), 0.8 - 0.6 * np.log(8), 0]
    np.testing.assert_allclose(bias, [expected, np.zeros(6)], atol=1e-6)

    shortlisted = Prediction(np.ones((2, 1, 2)), None, None, np.array([[4, 2], [2, 3]]))
    np.testing.assert_allclose(
        steered(shortlisted, bias).logits[0, 0], 1 + np.array(expected)[[4, 2]], atol=1e-6
    )


def test_asking_for_rewording_steers_a_backbone_to_words_that_the_source_lacks(backbone):
    sections = {"backbone": {"folder": str(backbone)}, "text": {"controls": True}}
    tiny = Tiny(SDISS, ON_BACKBONE, **sections, decode={"reword_bias": 1000.0, "min_tokens": 6})
    controls = dataclasses.replace(tiny.settings.decode.controls, kept=0.5)
    (decoded,) = tiny.decoder.decode(
        tiny.params, [example("the cat left")], Options(beam=1), controls
    )
    words = decoded.candidates[0].pieces
    assert len(words) >= 6 and all(isinstance(word, str) and word.islower() for word in words)


@pytest.mark.parametrize("method", [Method(1, 1, draft=8), Method(2, 2)])
def test_a_search_for_an_accelerator_has_bfloat16_products_and_never_calls_the_host(
    backbone, method
):
    tiny = Tiny(SDISS, ON_BACKBONE, backbone={"folder": str(backbone)})
    inputs, weights = tiny.batch([example("the cat")])[0], prepared(tiny.params, "bfloat16", False)
    search = jax.jit(tiny.decoder.search_batch, static_argnames="method")
    traced = search.trace(tiny.params, inputs, method, weights)
    assert traced.out_info[0].scores.dtype == np.float32
    for platform in ("cuda", "tpu"):
        program = traced.lower(lowering_platforms=(platform,)).as_text()
        assert re.search(r"dot_general.*xbf16>\) -> tensor<\w*xf32>", program)
        assert not re.search(r"callback|infeed|outfeed|stablehlo\.(send|recv)", program)
