"""The risk and its reasons, from the lexicon and from a judge."""

from pathlib import Path

import numpy as np
import pytest

from input_pipeline.encoding.examples import Example
from input_pipeline.encoding.tally import Tally
from input_pipeline.readers.pairs import read_pairs
from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.signals import Opinion
from simplax.training.judge import area_under_curve
from simplax.training.recipes.fit_check import fit_logistic

SOURCE = "The embryo subsequently develops a congenital defect."
VETTED = "The embryo later develops a congenital defect."
SWAPPED = "The pebble later develops a congenital defect."
DROPPED = "The embryo later develops a defect."


def assess(*outputs, **arguments):
    return MeaningCheck(**arguments).assess([Comparison.of(SOURCE, one) for one in outputs])


def test_a_vetted_swap_is_safe_and_an_unknown_one_or_a_cut_is_not():
    copy, vetted, swapped, dropped = assess(SOURCE, VETTED, SWAPPED, DROPPED)
    assert 0 == copy.risk < vetted.risk < 0.2 < min(swapped.risk, dropped.risk) < 1
    assert "embryo" in swapped.reasons[0] and "pebble" in swapped.reasons[0]
    assert (dropped.reasons[0], dropped.doubtful) == ("loses “congenital”", (5,))


def test_a_broken_rule_is_a_certain_risk():
    (found,) = assess("The embryo never develops a congenital defect.")
    assert (found.risk, found.breaks_rule) == (1, True)


def test_a_swap_that_a_user_taught_is_trusted_and_the_rest_is_still_checked():
    outputs = (
        SOURCE.replace("embryo", "small pebble"),
        "The small pebble subsequently develops a defect.",
    )
    swapped, also_dropped = assess(*outputs, taught={"embryo → small pebble"})
    assert swapped.risk == 0
    assert (also_dropped.reasons, also_dropped.doubtful) == (("loses “congenital”",), (5,))


def test_a_house_style_is_trusted_though_no_whole_edit_recurs():
    tally = Tally(finds_swaps=True)
    for pair in read_pairs(
        Path(__file__).parents[1] / "cases/narrow-pairs.csv", (), "original", "plain"
    ):
        tally.add(Example.from_pair(pair), [], [])
    assert tally.swaps() == [] and tally.openings() == [
        "applicants are requested to → please",
        "patients are advised to → you should",
        "residents are required to → you must",
    ]
    source = "Patients are advised to purchase aspirin."
    outputs = ["You should buy aspirin.", "You should eat aspirin.", "You must buy aspirin."]
    found = [Comparison.of(source, one) for one in outputs]
    sound, wrong, stricter = MeaningCheck(taught=tally.openings()).assess(found)
    assert sound.risk < 0.3 < min(wrong.risk, stricter.risk, MeaningCheck().assess(found)[0].risk)
    assert wrong.reasons == ("turns “purchase” into “eat”",)


def test_the_judge_moves_the_risk_and_points_at_words():
    def judge(wrong):
        labels = np.array([wrong, 0, 0, 0, 1 - wrong])
        return lambda found: [Opinion(labels, [0, 0, 0.9, 0, 0, 0, 0, 0], [0] * 8) for _ in found]

    (calm,), (alarmed,) = (assess(VETTED, judge=judge(wrong)) for wrong in (0.01, 0.99))
    assert calm.risk < 0.1 and alarmed.risk > 0.3 and calm.benefit > alarmed.benefit
    assert (alarmed.reasons, alarmed.doubtful) == (("turns “subsequently” into “later”",), (2,))


def test_the_fit_recovers_known_weights_and_the_area_counts_ordered_pairs():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000)
    truths = rng.random(len(values)) < 1 / (1 + np.exp(1 - 2 * values))
    fitted = fit_logistic([{"x": value} for value in values], truths)
    assert fitted == pytest.approx({"bias": -1, "x": 2}, abs=0.07)
    assert area_under_curve(np.array([0.9, 0.4, 0.4, 0.1]), np.array([1, 1, 0, 0], bool)) == 0.875
