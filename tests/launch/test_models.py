"""The bundled offline models, through the command and the Python interface."""

import json
import re
import shutil

import pytest

import sdiss_jax
import simplax as toolkit
import suc_jax
from simplax.inference.meaning.judge import JUDGES
from simplax.models.registry import bundled_models, find_saved_model
from simplax.storage.model_folder import find_model
from simplax_launch.arguments import rewriting

HARD = "The old bridge, which was built in 1820, was destroyed by a flood (the worst on record)."
OTHER = "The village lies on the northern bank of the river, and it is known for its busy market."


@pytest.fixture(scope="module")
def models():
    return {"sdiss": sdiss_jax.load("sdiss-small"), "suc": suc_jax.load("suc-small")}


@pytest.fixture
def loaded(models, monkeypatch):
    """Spares the command from compiling the same models in every test."""
    monkeypatch.setattr(
        rewriting, "load_simplifier", lambda name, *rest, **named: models[name or "sdiss"]
    )


@pytest.mark.parametrize("name", ["sdiss", "suc"])
def test_a_string_gives_a_string_and_a_list_a_list(models, name):
    output = models[name].simplify(HARD)
    assert isinstance(models[name], toolkit.Simplifier) and re.fullmatch(r"The .*1820.*\.", output)
    assert models[name].simplify([HARD, "", f"{HARD}\n\n{HARD}"]) == [
        output,
        "",
        f"{output}\n\n{output}",
    ]
    assert models[name].simplify([]) == []
    with pytest.raises(TypeError, match="not NoneType"):
        models[name].simplify([None])


def test_a_sentence_in_two_lines_is_not_rewritten_in_halves(models):
    with pytest.raises(toolkit.InputError, match="use simplify_document"):
        models["sdiss"].simplify(
            "Patients are advised to stop the medication five\ndays before the test."
        )


def test_a_shape_already_seen_is_not_compiled_again(models, monkeypatch):
    models["sdiss"].simplify([HARD, OTHER], guard=False)
    monkeypatch.setattr(models["sdiss"].decoder, "_model", None)  # Tracing would now fail.
    outputs = models["sdiss"].simplify([OTHER.replace("village", "town"), HARD, HARD], guard=False)
    assert len(outputs) == 3 and outputs[1] == outputs[2]


def test_the_check_holds_the_risk_under_the_limit_and_says_why(loaded, simplax):
    def sentence(*flags):
        return json.loads(simplax("simplify", "--text", HARD, "--json", *flags).out)["sentences"][0]

    reckless = sentence("--no-guard", "--length", 0.5)
    assert len(reckless["output"]) < len(HARD) and reckless["risk"] > 0.3 and reckless["reasons"]
    assert sentence("--length", 0.5, "--max-risk", 0.3)["risk"] <= 0.3
    assert sentence("--length", 0.5, "--max-risk", 0)["output"] == HARD


def test_what_is_unusual_survives(models):
    things = ["🙂", "https://example.org/a_b?c=1", "Москва", "<unk>", "“Zoe\u0308’s\xa0Inn”"]
    texts = [f"The word {thing} was painted on the door, which was very old." for thing in things]
    outputs = models["sdiss"].simplify(texts, max_risk=1)
    assert all(thing in output for thing, output in zip(things, outputs, strict=True))


def test_tokenised_input_and_the_papers_form(loaded, models, simplax):
    spaced = HARD.replace(",", " ,").replace("(", "-LRB- ").replace(").", " -RRB- .")
    assert models["sdiss"].simplify(spaced, max_risk=1) == models["sdiss"].simplify(
        HARD, max_risk=1
    )
    form = simplax("simplify", "--tokenized", "--text", HARD).out
    assert form == form.lower() and form.endswith(" .\n") and "(" not in form


def test_a_long_or_foreign_sentence_passes_through(loaded, simplax):
    text = "Le pont a été détruit par une inondation.\n" + "It rained, " * 60 + "and we left."
    outcome = simplax("simplify", "--text", text)
    assert outcome.out == f"{text}\n" and "line 2: a sentence of 184 tokens" in outcome.err
    assert "1 not English" in outcome.err and "1 too long" in outcome.err


@pytest.mark.parametrize("form", ["sdp", "conllu"])
def test_parse_writes_graphs_that_simplify_reads(loaded, simplax, refused, write, tmp_path, form):
    text, graphs = write("text", f"{HARD} {OTHER}\n\n{HARD}\n"), tmp_path / "graphs"
    simplax("parse", text, "--format", form, "--output", graphs)
    command = ["simplify", text, "--no-guard"]
    assert simplax(*command, "--graphs", graphs).out == simplax(*command).out
    assert "does not fit line 1" in refused("simplify", "--text", OTHER, "--graphs", graphs)
    assert "reads no graphs" in refused(*command, "--graphs", graphs, "--model", "suc")


def test_suc_reports_its_gate_on_each_side_that_has_text(models):
    (result,) = models["suc"].rewrite({"source": OTHER, "before": HARD}, guard=False)
    (details,) = (sentence.details for sentence in result.sentences)
    assert list(details) == ["gate_before"] and 0 < details["gate_before"] < 1


def test_with_no_backbone_only_an_unnamed_model_falls_back(simplax, caplog):
    outcome = simplax("simplify", "--text", "1952")
    assert outcome.out == "1952\n" and "cannot fetch google/flan-t5" in outcome.err
    assert "using sdiss-small" in outcome.err
    assert suc_jax.load().saved.folder.name == "suc-small" and "using suc-small" in caplog.text
    assert "cannot fetch" in simplax("simplify", "--text", "Hi.", "--model", "sdiss", status=2).err


def test_every_bundled_backbone_is_pinned_and_the_default_has_no_bias():
    for name in bundled_models():
        backbone = find_saved_model(name).config.get("backbone", {})
        assert not backbone.get("name") or re.fullmatch("[0-9a-f]{40}", backbone["revision"]), name
    assert re.fullmatch(
        "[0-9a-f]{40}", find_model("meaning-judge", JUDGES).config["backbone"]["revision"]
    )
    decode = find_saved_model("sdiss").config["decode"]
    assert (decode["reword_bias"], decode["rarity_bias"], decode["controls"]["forced"]) == (
        0,
        0,
        [],
    )


def test_tune_saves_a_model_with_the_best_controls_it_found(loaded, simplax, write, tmp_path):
    pairs = write("valid.tsv", f"source\ttarget\n{HARD}\t{HARD.split(' (')[0]}.\n")
    options = ["--model", "suc", "--pairs", pairs, "--min-similarity", 0, "--trials", 4]
    said = simplax("tune", *options, "--output", tmp_path / "tuned").out
    before, after = map(float, re.findall(r"SARI ([\d.]+)", said))
    saved = suc_jax.load(tmp_path / "tuned").settings.decode.controls
    assert before <= after and f"length={saved.length} kept={saved.kept}" in said.splitlines()[1]


def test_a_damaged_or_newer_model_is_one_line(refused, tmp_path):
    folder = shutil.copytree(find_saved_model("suc-small").folder, tmp_path / "model")
    command = ["simplify", "--text", HARD, "--model", folder]
    config = (folder / "config.json").read_text()
    (folder / "config.json").write_text(config.replace('"width": 128', '"width": 64'))
    assert "do not fit" in refused(*command)
    (folder / "weights.safetensors").write_bytes(b"cut")
    assert "damaged" in refused(*command)
    (folder / "config.json").write_text(
        config.replace('"format_version": 1', '"format_version": 2')
    )
    assert "upgrade Simplax" in refused(*command)
    assert "did you mean sdiss-small?" in refused(
        "simplify", "--text", "Hi.", "--model", "sdiss-smal"
    )
