"""The judge's encoder, what it reads, and its training."""

import json

import jax
import numpy as np
import pytest

from input_pipeline.batching.padding import pad_sequences
from input_pipeline.errors import InputError
from simplax.config.backbone import BackboneSettings
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.judge import Judge, load_judge
from simplax.models.deberta.files import PretrainedDeberta
from simplax.models.deberta.layers import Deberta
from simplax.models.registry import bundled_models
from tests import tiny_deberta
from tests.toys import NOUNS, write_jsonl


@pytest.fixture(scope="module")
def encoder(deberta):
    return PretrainedDeberta(BackboneSettings(folder=str(deberta)))


def test_the_encoder_matches_the_reference_whatever_the_padding(deberta, encoder):
    rng = np.random.default_rng(0)
    rows = [rng.integers(1, 60, length).tolist() for length in (22, 5)]  # Past the last bucket.
    ids = pad_sequences(rows, 24)
    run = jax.jit(Deberta(encoder.shape).apply)
    found = run({"params": encoder.params()}, encoder.embed(ids), ids > 0)
    for own, states in zip(rows, found, strict=True):
        np.testing.assert_allclose(states[: len(own)], tiny_deberta.encode(deberta, own), atol=1e-4)


def test_a_reading_marks_the_changed_words_and_finds_each_word(encoder):
    reading = Judge(encoder, {}).read(Comparison.of("The owl observed it.", "The owl zig it."))
    texts = [tiny_deberta.VOCABULARY[one] for one in reading.ids]
    assert "".join(texts) == "[CLS]▁The▁owl▁observed▁it.[SEP]▁The▁owl▁zig▁it.[SEP]"
    assert [texts[at] for at in reading.output_places] == ["▁The", "▁owl", "▁", "▁it", "."]
    for places, word in ((reading.source_places, "▁observed"), (reading.output_places, "▁zig")):
        role = reading.roles[places[2]]
        assert "".join(np.array(texts)[np.array(reading.roles) == role]) == word


def test_text_cannot_spell_a_special_token(encoder):
    reading = Judge(encoder, {}).read(Comparison(("[SEP]", "[CLS]"), ("[PAD]",)))
    assert [one for one in reading.ids if one < 3] == [1, 2, 2]


def test_another_kind_of_model_is_refused(backbone):
    with pytest.raises(InputError, match="not a DeBERTa-v3"):
        Judge(PretrainedDeberta(BackboneSettings(folder=str(backbone))), {})
    with pytest.raises(InputError, match="sdiss model, and no judge"):
        load_judge(str(bundled_models()["sdiss-small"]))


@pytest.mark.slow
def test_a_judge_learns_which_word_is_wrong(simplax, deberta, tmp_path):
    def rows(verbs):
        for noun, verb in ((noun, verb) for noun in NOUNS for verb in verbs):
            sound = {"source": f"The {noun} observed it", "output": f"The {noun} saw it"}
            wrong = {"output": f"The {noun} {verb} it", "corrected": sound["source"]}
            yield from (sound | {"label": "G"}, sound | wrong | {"label": "W"})

    flags = {
        "data.train": write_jsonl(tmp_path / "train.jsonl", rows(["fed", "led", "met"])),
        "data.valid": write_jsonl(tmp_path / "valid.jsonl", rows(["fed"])),
        "backbone.folder": deberta,
        "train.steps": 150,
        "train.buckets": 40,
        "optimizer.warmup_steps": 10,
    }
    options = [f"--config.{key}={value}" for key, value in flags.items()]
    simplax("train", "--config", "meaning_judge", "--workdir", tmp_path / "run", *options)
    assert json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[-1])["auc"] == 100
    found = Comparison.of("The owl observed it", "The owl led it")
    (opinion,) = load_judge(str(tmp_path / "run"))([found])
    assert opinion.labels[0] > 0.8 and np.argmax(opinion.source_doubt) == 2
