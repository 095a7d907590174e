"""flan-t5-small itself, and the bundled models on their backbones, which `.ci/slow` fetches."""

import json
import os
import re
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import sdiss_jax
import suc_jax
from input_pipeline.encoding.examples import Example
from input_pipeline.text.tokens import tokenize
from simplax.metrics.similarity import Similarity
from simplax.models.t5.lora import merged
from simplax.training.experiments import load_config, resolve
from simplax.training.pairs.learner import SimplifierLearner
from tests.models import VOCABULARIES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        "SIMPLAX_REAL_MODELS" not in os.environ, reason="run .ci/slow real_backbone"
    ),
]

CASES = Path(__file__).parent.parent / "cases"
HARD = "The old bridge, which was constructed in 1820, was subsequently destroyed by a flood."
THEIRS = """
import json, sys, numpy, torch, transformers
name, (source, target) = "google/flan-t5-small", sys.argv[2:]
encode = transformers.AutoTokenizer.from_pretrained(name)
source, target = (encode(text, return_tensors="pt").input_ids for text in (source, target))
model = transformers.T5ForConditionalGeneration.from_pretrained(name, dtype=torch.float32).eval()
numpy.save(sys.argv[1], model(input_ids=source, labels=target).logits[0].detach().numpy())
print(json.dumps(source[0].tolist()))
"""


def test_the_untuned_backbone_matches_transformers(tmp_path):
    source, target = " ".join([HARD] * 6), "The bridge isn't there. A flood destroyed it."
    command = [
        os.environ["SIMPLAX_TORCH_PYTHON"],
        "-c",
        THEIRS,
        tmp_path / "logits.npy",
        source,
        target,
    ]
    their_ids = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    learner = SimplifierLearner(*resolve(load_config("sdiss_t5_small"), {}), VOCABULARIES)
    batch = learner.collate(
        [Example(tokenize(source).words, tokenize(target).words, edges=())], (len(their_ids),)
    )
    params = merged(jax.jit(learner.init)(jax.random.key(0)), learner.frozen)
    logits, expected = (
        jax.jit(learner.model.apply)({"params": params}, batch.inputs, batch.targets).logits[0],
        np.load(tmp_path / "logits.npy"),
    )
    swapped = np.array([0, 3, 2, 1, *range(4, logits.shape[-1])])
    assert swapped[batch.inputs.source.ids[0]].tolist() == their_ids
    print("largest difference", np.abs(logits[: len(expected), swapped] - expected).max())
    np.testing.assert_allclose(logits[: len(expected), swapped], expected, atol=1e-3)


def test_the_default_model_helps_around_odd_characters_and_keeps_limits():
    odd = (CASES / "odd-characters.txt").read_text("utf-8").splitlines()
    rows = [
        line.split("\t") for line in (CASES / "meaning.tsv").read_text("utf-8").splitlines()[1:]
    ]
    simple, *outputs = sdiss_jax.load("sdiss").simplify(
        [HARD, *odd, *(source for source, _ in rows)]
    )
    assert simple != HARD and Similarity()([HARD], [simple])[0] > 0.8
    for source, output in zip(odd, outputs, strict=False):
        assert all(
            item in output for item in re.findall(r"\S*[^\w\s,.]\S*[^\s,.]|\w*[^ -~]\w*", source)
        )
    assert (
        sum(source != output for source, output in zip(odd, outputs, strict=False)) > len(odd) / 2
    )
    tablets, doses, symptoms = outputs[len(odd) :]
    assert (
        "average" not in tablets
        and "eight" in tablets
        and "four hours" in doses
        and "worse" not in symptoms
    )


def test_suc_names_a_referent_only_if_the_context_gives_it():
    source, model = "The latter was constructed in 1820.", suc_jax.load("suc")
    named = model.simplify({"source": source, "before": "The town has a mill and a bridge."})
    assert named.startswith("The bridge") and "1820" in named
    assert "bridge" not in model.simplify(source)
