"""Both models on a tiny T5 with random weights."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
import safetensors.numpy
from jax.flatten_util import ravel_pytree

from input_pipeline.graphs.graph import Edge
from sdiss_jax.family import SDISS
from simplax import InputError
from simplax.config.backbone import BackboneSettings
from simplax.inference.loading import load_simplifier
from simplax.models import pretrained
from simplax.models.t5 import files
from simplax.models.t5.lora import adding_updates, merged, unmerged
from simplax.models.t5.model import MARK_GAIN
from simplax.training.pairs.learner import SimplifierLearner
from suc_jax.family import SUC
from tests import reference as ref
from tests import tiny_t5
from tests.models import VOCABULARIES, Tiny, example
from tests.toys import checkpoint, quick_learning, shrunk, task_for, toy_pairs, write_jsonl

EDGES = [Edge(3, "ARG1", 2)]
SENTENCE = example("The old cat saw Bo .", "The cat saw the owl .", "A owl came", "it left", EDGES)
BARE = dataclasses.replace(SENTENCE, before=(), after=())
GRAPH = {"graph_layers": 1, "graph_head_size": 4, "copy": False, "length_token": False}
CONTEXT = {"context_layers": 1, "context_tokens": 6, "pointer": False}
MODELS = {
    "sdiss": (SDISS, GRAPH),
    "suc": (SUC, CONTEXT),
    "joint": (SUC, {**CONTEXT, "joint_context": True}),
}
WIDTH = 24
T5_IDS = np.array([0, 3, 2, 1, *range(4, tiny_t5.ROWS)])  # For each of our ids.


@pytest.fixture(scope="module")
def models(backbone):
    text = {"controls": True, "levels": True, "keep_marks": True}
    sections = {"backbone": {"folder": str(backbone)}, "text": text}
    return {name: Tiny(*model, WIDTH, **sections) for name, model in MODELS.items()}


@pytest.fixture(params=MODELS)
def tiny(request, models):
    return models[request.param]


def assert_is_t5(tiny, backbone, sentence, params, **changes):
    source = tiny.features.inputs([sentence], tiny.features.source_length(sentence)).source.ids[0]
    target = tiny.features.codec.encode_target(sentence)
    expected = tiny_t5.logits(backbone, T5_IDS[source], [0, *T5_IDS[target[:-1]]], **changes)
    found = tiny.predict([sentence], params=params).logits[0, : len(target)]
    np.testing.assert_allclose(found, expected[:, T5_IDS], atol=1e-4)


@pytest.mark.parametrize("name", ["sdiss", pytest.param("suc", marks=pytest.mark.slow)])
def test_untrained_it_is_the_backbone_and_that_is_t5(models, backbone, name):
    tiny = models[name]
    learner = SimplifierLearner(tiny.family, tiny.settings, VOCABULARIES)
    params = jax.jit(lambda rng: merged(learner.init(rng), learner.frozen))(jax.random.key(0))
    long = dataclasses.replace(SENTENCE, source=SENTENCE.source * 2, target=SENTENCE.target * 2)
    assert_is_t5(tiny, backbone, long, jax.device_get(params))


@pytest.mark.parametrize(("before", "after"), [(3, 2), (3, 0), (0, 2), (0, 0)])
def test_joint_context_marks_each_side_and_gates_it_for_the_decoder(
    models, backbone, before, after
):
    tiny = models["joint"]
    sentence = dataclasses.replace(
        SENTENCE, before=SENTENCE.before[:before], after=SENTENCE.after[:after]
    )
    own = {key: tiny.params[key] for key in ("context_sides", "context_gates")}
    params = jax.tree.map(np.zeros_like, tiny.params) | own
    params["t5"] = tiny.features.backbone.params()
    end = tiny.features.source_length(sentence) - after  # Each context word is one subword.
    spans = [slice(0, before), slice(end, None)]
    added = np.zeros((end + after, tiny_t5.WIDTH))
    for side, span in enumerate(spans):
        added[span] = MARK_GAIN * own["context_sides"][side]

    def weigh(states):
        gates = ref.sigmoid(ref.linear(own["context_gates"], states))  # Equation 6
        for side, span in enumerate(spans):
            states[span] *= gates[span, side, None]
        return states

    assert_is_t5(tiny, backbone, sentence, params, added=added, weigh=weigh)


def test_joint_context_reports_the_mean_gate_of_each_side_that_is_there(models):
    tiny = models["joint"]
    gates = {"kernel": np.zeros((tiny_t5.WIDTH, 2), "f4"), "bias": np.array([1, -2], "f4")}
    variables = {"params": {**tiny.params, "context_gates": gates}}
    inputs, _ = tiny.batch([SENTENCE, dataclasses.replace(SENTENCE, after=()), BARE])
    found = jax.jit(lambda: tiny.model.apply(variables, inputs, method="encode").details)()
    before, after = ref.sigmoid(gates["bias"])
    np.testing.assert_allclose(found["gate_before"], [before, before, np.nan, np.nan], rtol=1e-5)
    np.testing.assert_allclose(found["gate_after"], [after, np.nan, np.nan, np.nan], rtol=1e-5)


def test_the_graph_or_the_order_of_the_context_reaches_the_output(tiny):
    other = dataclasses.replace(
        SENTENCE, edges=(Edge(2, "ARG1", 3),), before=SENTENCE.after, after=SENTENCE.before
    )
    logits = tiny.predict([SENTENCE, other]).logits
    assert np.abs(logits[0] - logits[1]).max() > 1e-4


def test_levels_keep_marks_and_each_named_control_reach_the_output(tiny):
    tiny.assert_requests_reach_the_output(SENTENCE)


def test_a_sentence_does_not_depend_on_its_batch_or_its_padding(tiny):
    together = tiny.predict([BARE, SENTENCE, BARE]).logits[:, :8]
    np.testing.assert_allclose(together[1], tiny.predict([SENTENCE]).logits[0, :8], atol=1e-4)
    np.testing.assert_allclose(together[2], tiny.predict([BARE], 12).logits[0, :8], atol=1e-4)


@pytest.mark.parametrize("name", ["sdiss", pytest.param("suc", marks=pytest.mark.slow)])
def test_cached_decoding_equals_the_full_pass(models, name):
    models[name].assert_cache_matches_full_pass(SENTENCE, "it saw the cat .")


def test_lora_beside_its_matrices_has_the_loss_and_gradients_of_lora_merged(models):
    learner = SimplifierLearner(SUC, models["joint"].settings, VOCABULARIES)
    key, batch = jax.random.key(0), learner.collate([SENTENCE], (WIDTH,))
    params = ref.random_params(jax.eval_shape(learner.init, key))

    def loss(params, join):
        with adding_updates():
            return learner.loss(join(params, learner.frozen), batch, key).value

    differentiate = jax.jit(jax.value_and_grad(loss), static_argnums=1)
    whole, thin = (ravel_pytree(differentiate(params, join))[0] for join in (merged, unmerged))
    np.testing.assert_allclose(thin, whole, atol=1e-4 * np.abs(whole).max())


def test_a_shortlist_scores_its_subwords_and_the_sources_once_each(models):
    tiny, sentence = models["joint"], dataclasses.replace(SENTENCE, source=SENTENCE.source * 2)
    (inputs, targets), whole = tiny.batch([sentence]), tiny.predict([sentence])
    apply = jax.jit(tiny.model.shortlisted((4, 9, 30)).apply)
    short = jax.device_get(apply({"params": tiny.params}, inputs, targets))
    live = short.logits[0, 0] > -1e8
    ids = short.shortlist[0, live].astype(int)
    assert sorted(ids) == sorted({0, 1, 2, 3, 4, 9, 30, *inputs.source.ids[0].tolist()})
    np.testing.assert_allclose(short.logits[0][:, live], whole.logits[0][:, ids], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("family", "mode"), [("sdiss", "lora"), ("suc", "all")])
def test_it_learns_and_moves_with_its_backbone(simplax, backbone, tmp_path, family, mode):
    own = shutil.copytree(backbone, tmp_path / "t5")
    pairs = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(400))
    options = shrunk(family, data__train=pairs, backbone__folder=own, backbone__train=mode)
    options += [*quick_learning(400), "--config.data.measure_controls=false"]
    if mode == "all":  # Whole weights need a lower rate than LoRA's updates.
        options.append("--config.optimizer.learning_rate=0.004")
    simplax("train", "--config", f"{family}_t5_small", "--workdir", tmp_path / "run", *options)
    assert any("['t5']" in name for name in checkpoint(tmp_path / "run", 400)) == (mode == "all")
    moved = (tmp_path / "run/model").rename(tmp_path / "moved")
    shutil.rmtree(own)

    unseen = list(toy_pairs(16, seed=1))
    outputs = load_simplifier(str(moved)).simplify(unseen, length=0.9, beam=2, guard=False)
    assert sum(output == pair["target"] for output, pair in zip(outputs, unseen, strict=True)) >= 14
    if mode == "lora":
        lender = {"backbone__folder": moved / "backbone", "backbone__updates_from": moved}
        borrower = task_for("suc_t5_small", shrunk("suc", data__train=pairs, **lender))
        assert set(borrower.pretrained) == {"lora", "controls_encoder", "controls_decoder"}


@pytest.mark.slow
def test_training_only_the_controls_changes_nothing_else(simplax, refused, backbone, tmp_path):
    def train(name, pairs, run=simplax, **more):
        more |= {"data__train": write_jsonl(tmp_path / f"{name}.jsonl", pairs), "train__steps": 3}
        options = shrunk("sdiss", **{"backbone__folder": backbone, **more})
        return run("train", "--config", "sdiss_plain", "--workdir", tmp_path / name, *options)

    others = [pair | {"target": pair["target"].replace("saw", "left")} for pair in toy_pairs(80)]
    assert "init_from" in train("none", others, refused, train__controls_only=True)
    train("start", toy_pairs(80))
    start, end = (tmp_path / name / "model" for name in ("start", "end"))
    origin = {"train__init_from": start, "backbone__folder": start / "backbone"}
    train("end", others, train__controls_only=True, **origin)
    before, after = (
        safetensors.numpy.load_file(one / "weights.safetensors") for one in (start, end)
    )
    changed = {name for name in before if (before[name] != after[name]).any()}
    assert changed == {"controls_encoder.kernel", "controls_decoder.kernel"}
    assert (start / "vocabulary.json").read_text() == (end / "vocabulary.json").read_text()


@pytest.fixture
def publish(backbone, tmp_path, monkeypatch):
    """Puts the tiny T5 in a stand-in for the hub's cache, as the newest commit of `us/tiny`."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    repository = tmp_path / "hub/models--us--tiny"

    def commit(name):
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs/main").write_text(name)
        return shutil.copytree(backbone, repository / "snapshots" / name)

    return commit


def test_an_exported_model_keeps_to_the_commit_that_it_was_trained_on(publish, tmp_path):
    publish("a" * 40)
    pairs = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(40))
    task = task_for("suc_t5_small", shrunk("suc", data__train=pairs, backbone__name="us/tiny"))
    (tmp_path / "model").mkdir()
    task.export(ref.random_params(jax.eval_shape(task.init, jax.random.key(0))), tmp_path / "model")

    newer = publish("b" * 40) / "model.safetensors"
    weights = safetensors.numpy.load_file(newer)
    safetensors.numpy.save_file({name: -array for name, array in weights.items()}, newer)
    model = load_simplifier(tmp_path / "model")
    assert model.settings.backbone.revision == "a" * 40
    trained_on = task.frozen["t5"]["words"]["embedding"]
    np.testing.assert_array_equal(model.params["t5"]["words"]["embedding"], trained_on)


@pytest.mark.parametrize("change", [{"model_type": "bart"}, {"feed_forward_proj": "relu"}])
def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(
    publish, simplax, tmp_path, monkeypatch, change
):
    config = publish("a" * 40) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    asked, fetch = set(), pretrained.fetch

    def recording(repository, *names, **named):
        asked.update(names)
        return fetch(repository, *names, **named)

    monkeypatch.setattr(pretrained, "fetch", recording)
    pairs = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(40))
    options = shrunk("suc", data__train=pairs, backbone__name="us/tiny")
    command = ["train", "--config", "suc_t5_small", "--workdir", tmp_path / "run", *options]
    assert "us/tiny is not a T5 v1.1 or flan-t5 model" in simplax(*command, status=2).err
    assert asked == {"config.json"}


def test_a_missing_file_is_named(backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "t5")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        files.Backbone(BackboneSettings(folder=str(folder))).params()
