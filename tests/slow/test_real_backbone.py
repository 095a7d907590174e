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
from input_pipeline.encoding.controls import measure
from input_pipeline.encoding.examples import Example, words_of
from input_pipeline.text.tokens import tokenize
from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.judge import Judge, load_judge
from simplax.metrics.similarity import Similarity
from simplax.models.deberta.files import PretrainedDeberta
from simplax.models.deberta.layers import Deberta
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
THEIR_ENCODER = """
import json, sys, numpy, torch, transformers
path, name, revision, ids = sys.argv[1:]
model = transformers.AutoModel.from_pretrained(name, revision=revision).eval()
numpy.save(path, model(torch.tensor(json.loads(ids))).last_hidden_state.detach().numpy())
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


def test_the_judges_encoder_matches_transformers(tmp_path):
    simple = "The old bridge was built in 1820. A flood later destroyed it."
    source, output = " ".join([HARD] * 6), " ".join([simple] * 6)  # Past the exact distances.
    backbone = resolve(load_config("meaning_judge"), {})[1].backbone
    command = [os.environ["SIMPLAX_TORCH_PYTHON"], "-c", THEIR_ENCODER, tmp_path / "states.npy"]
    command += [backbone.name, backbone.revision]

    encoder = PretrainedDeberta(backbone)
    ids = np.array([Judge(encoder, {}).read(Comparison.of(source, output)).ids])
    subprocess.run([*command, json.dumps(ids.tolist())], check=True)
    run = jax.jit(Deberta(encoder.shape).apply)
    states = run({"params": encoder.params()}, encoder.embed(ids), ids > 0)
    np.testing.assert_allclose(states, np.load(tmp_path / "states.npy"), atol=1e-3)


def test_the_judge_ranks_a_plain_rewrite_under_a_wrong_and_a_garbled_one():
    source = "The surgeon subsequently removed the damaged tissue."
    outputs = [
        "The surgeon later removed the damaged tissue.",
        "The surgeon later repaired the damaged tissue.",
        "The surgeon later removed of the damaged tissue.",
    ]
    check = MeaningCheck(load_judge("meaning-judge"))
    plain, wrong, garbled = check.assess([Comparison.of(source, one) for one in outputs])
    assert plain.risk < 0.2 < min(wrong.risk, garbled.risk) and "removed" in wrong.reasons[0]


def test_the_default_model_follows_length_reword_and_split(data):
    model = sdiss_jax.load("sdiss")
    sources = (data / "benchmarks/asset-valid/source").read_text("utf-8").splitlines()[:12]

    def mean(field, **control):
        outputs = model.simplify(sources, beam=1, guard=False, **control)
        pairs = zip(sources, outputs, strict=True)
        return np.mean(
            [getattr(measure(words_of([a]), words_of([b]), {}), field) for a, b in pairs]
        )

    assert mean("length", length=0.6) < mean("length", length=1.0) < mean("length", length=1.2)
    assert mean("kept", reword=0.4) < mean("kept", reword=0.0)
    assert mean("split", split=True) > mean("split")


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
