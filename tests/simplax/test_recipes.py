"""The rows that the bundled models train on, and what is asked of them."""

import math

from input_pipeline.encoding.examples import Controls, Example, Pair
from input_pipeline.encoding.requests import WithRequests
from input_pipeline.settings import TextSettings
from simplax.training.recipes.control_mix import control_mix
from simplax.training.recipes.rows import labelled_rewrites, read_rows, with_corrections
from simplax.training.recipes.simplifier_mix import simplifier_mix


def pair(source, target, before, needs_context=False):
    known = {"after": [], "style": "plain", "origin": "words", "needs_context": needs_context}
    return {"source": source, "target": target, "before": [before], **known}


TRAM = pair("The latter is rapid.", "The tram is fast.", "We ran a bus and a tram.", True)
RAIN = pair("It commenced raining.", "It began raining.", "Clouds came.")


def test_a_target_borrows_only_beside_its_own_context():
    with_context = list(simplifier_mix([TRAM, RAIN] * 50, [], with_context=True))
    assert all(row["before"] == TRAM["before"] for row in with_context if "tram" in row["target"])
    without = list(simplifier_mix([TRAM, RAIN], [], with_context=False))
    assert [row["target"] for row in without] == ["The latter is fast.", "It began raining."]
    assert not any("before" in row for row in without)


def test_a_correction_becomes_a_pair_that_rejects_the_bad_rewrite():
    labelled = {"source": RAIN["source"], "output": "It stopped.", "corrected": "It started."}
    row = list(simplifier_mix([RAIN], [labelled], with_context=False))[-1]
    assert (row["target"], row["rejected"]) == ("It started.", "It stopped.")


def test_some_pairs_name_controls_and_a_marked_word_is_always_in_the_target():
    example = Example.from_pair(
        Pair("They purchased several apples.", ("They bought several apples.",))
    )
    view = WithRequests([example] * 400, TextSettings(levels=True, keep_marks=True))
    assert repr(view[7]) == repr(view[7])
    for one in view:
        assert all(one.source[place] in one.target for place in one.keep)
        assert ("purchased" in one.target) == (1 in one.keep)
    assert 0.1 < sum(1 in one.keep for one in view) / len(view) < 0.25
    assert 0.2 < sum(not math.isnan(one.controls.length) for one in view) / len(view) < 0.35
    assert WithRequests([example], TextSettings())[0].controls == Controls()


def test_a_correction_names_no_control_unless_every_pair_must():
    example = Example.from_pair(Pair("It commenced.", ("It began.",), rejected="It ended."))
    for always in (False, True):
        view = WithRequests([example] * 50, TextSettings(levels=True), always_naming=always)
        assert {all(map(math.isnan, one.controls)) for one in view} == {not always}


def test_the_control_mix_favours_pairs_whose_measures_are_rare():
    split = pair("It rained and it blew.", "It rained. It blew.", "") | {"style": "short"}
    rows = list(control_mix([RAIN] * 900 + [split] * 100 + [TRAM] * 100, rows=100))
    styles = [row["style"] for row in rows if row["source"] == split["source"]]
    assert len(rows) == 100 and len(styles) > 20 and set(styles) == {"short", "plain"}
    assert not any("tram" in row["target"] for row in rows)


def test_a_correction_is_given_to_the_judge_once_as_a_sound_rewrite():
    bad = {"source": "It commenced.", "output": "It ended.", "label": "W", "corrected": "It began."}
    rows = with_corrections([bad, bad | {"output": "It fell."}, bad | {"corrected": bad["source"]}])
    found = [(row["output"], row["label"]) for row in rows]
    assert found == [("It ended.", "W"), ("It began.", "NG"), ("It fell.", "W"), ("It ended.", "W")]


def test_no_labelled_rewrite_is_of_a_test_sentence(data):
    train, test = (read_rows(data / f"plain/{name}.jsonl.gz") for name in ("train", "test"))
    assert len(labelled_rewrites(train)) > 10_000 and not labelled_rewrites(test)
