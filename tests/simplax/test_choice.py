"""Choosing among hypotheses and trying again, with a scripted model and the real check."""

import dataclasses

import pytest

from input_pipeline.documents.passages import describe_risk, is_at_risk
from input_pipeline.errors import InputError
from input_pipeline.settings import ControlSettings
from input_pipeline.text.grade import reading_grade
from simplax.config.settings import DecodeSettings, SimplifierSettings
from simplax.inference.results import as_record
from tests.scripted import SETTINGS, ScriptedModel

SOURCE = "Patients subsequently purchase the congenital test."
GOOD = "Patients later buy the congenital test."
SLIGHT = "Patients subsequently buy the congenital test."
DROPPED = "Patients later buy the test."


def run(source, *rounds, settings=SETTINGS, **options):
    """The model writes the next of `rounds` each time. Also gives what it was asked."""
    model = ScriptedModel(*rounds, settings=settings)
    return model.sentence(source, **options), model.asked


def test_the_most_helpful_sound_hypothesis_wins():
    result, asked = run(SOURCE, [DROPPED, SLIGHT, GOOD])
    assert (result.output, result.rejected) == (GOOD, ("loses “congenital”",))
    assert 0 < result.risk <= 0.25 and len(asked) == 1


def test_a_second_try_keeps_the_doubtful_word():
    result, asked = run(SOURCE, [DROPPED], [GOOD])
    assert asked == [("medium", []), ("medium", ["congenital"])]
    assert (result.output, result.outcome) == (GOOD, "rewritten after the guard stepped in")


def test_the_source_stays_if_the_light_level_fails_too():
    result, asked = run(SOURCE, [DROPPED], [DROPPED], [DROPPED])
    assert asked[-1] == ("light", ["congenital"])
    assert (result.output, result.risk, result.reasons) == (SOURCE, 0, ("loses “congenital”",))
    assert result.kept_because == "the best rewrite loses “congenital”"


@pytest.mark.parametrize(
    ("rounds", "options", "beams"),
    [
        ([[GOOD]], {}, [1]),
        ([[DROPPED], [DROPPED], [GOOD]], {}, [1, None, 1]),
        ([[GOOD]], {"beam": 3}, [3]),
        ([[GOOD]], {"alternatives": 2}, [None]),
        ([[GOOD]], {"guard": False}, [None]),
    ],
)
def test_greedy_first_keeps_the_beam_for_failures_and_for_those_who_ask(rounds, options, beams):
    decode = dataclasses.replace(SETTINGS.decode, greedy_first=True)
    model = ScriptedModel(*rounds, settings=dataclasses.replace(SETTINGS, decode=decode))
    assert (model.sentence(SOURCE, **options).output, model.beams) == (GOOD, beams)


def test_a_named_split_or_a_short_length_steers_the_choice_and_the_level():
    source = "We purchase the test, and you pay for it."
    both = ["We buy the test, and you pay for it.", "We buy the test. You pay for it."]
    assert [run(source, both, split=split, max_risk=1)[0].output for split in (False, True)] == both
    assert [run(SOURCE, [GOOD], length=one)[1][0][0] for one in (0.6, 1.0)] == ["strong", "medium"]


def test_a_model_is_not_asked_the_same_twice():
    plain = SimplifierSettings(decode=DecodeSettings(guard=True))
    assert len(run(SOURCE, [DROPPED], settings=plain)[1]) == 1


@pytest.mark.parametrize("options", [{"guard": False}, {"max_risk": 1}])
def test_a_risky_rewrite_that_is_let_through_still_says_so(options):
    result, _ = run(SOURCE, [DROPPED], **options)
    assert (result.output, result.reasons[0]) == (DROPPED, "loses “congenital”")
    assert result.risk > 0.25


def test_no_limit_lets_a_broken_rule_pass():
    result, _ = run("Take 5 mg.", *[["Take 50 mg."]] * 3, max_risk=1)
    assert result.output == "Take 5 mg."


def test_kept_terms_and_quotations_are_marked_from_the_start():
    source = 'They subsequently purchase "the test".'
    result, asked = run(
        source, ['They later buy "the test".', 'They later purchase "the test".'], keep="PURCHASE"
    )
    assert asked[0][1] == ["purchase", "“", "the", "test", "”"]
    assert (result.output, result.rejected) == (
        'They later purchase "the test".',
        ("loses “purchase”",),
    )


def test_a_veto_holds_without_the_guard_and_is_no_doubt_about_meaning():
    linked = SOURCE.replace("congenital", "[congenital](a.html)")
    result, _ = run(linked, *[[DROPPED]] * 3, guard=False)
    assert (result.output, result.reasons) == (SOURCE, ())
    assert result.kept_because == "the best rewrite would break a link"


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("The colour alters.", "The color changes.", "The colour changes."),
        (
            "Its hue at the centre alters.",
            "Its color at the centre changes.",
            "Its colour at the centre changes.",
        ),
        (
            "Its hue at the center alters.",
            "Its colour at the center changes.",
            "Its color at the center changes.",
        ),
        ("The centre has a gauge.", "The centre has a meter.", "The centre has a meter."),
        ("observe the cat;", "the cat left;", "the cat left;"),
        ("observe the cat;", "The cat left;", "the cat left;"),
    ],
)
def test_spelling_and_a_fragments_case_follow_the_source(source, written, expected):
    assert run(source, [written], guard=False)[0].output == expected


def test_a_kept_term_covers_its_plural():
    rounds = [["Patients buy the tests.", "Patients buy the assays."]]
    result, asked = run("Patients purchase the assays.", *rounds, keep="assay", guard=False)
    assert (result.output, asked[0][1]) == ("Patients buy the assays.", ["assays"])
    with pytest.raises(InputError, match="glossary="):
        run(SOURCE, keep={"assay": "test"})


def test_a_word_that_is_dropped_is_a_fact_that_may_be_lost():
    assert run(SOURCE, [DROPPED], guard=False)[0].lost == ("congenital",)
    assert run(SOURCE, [GOOD])[0].lost == ()
    assert run("Do not take 5 tablets.", ["Do take tablets."], guard=False)[0].lost == ("not", "5")


HOUSE = {"congenital test": "Heel Check", "invoice": "bill", "doctor": "GP"}
IN_HOUSE_WORDS = "Patients subsequently purchase the Heel Check."


def test_the_check_takes_a_replacement_as_given_and_the_model_cannot_undo_it():
    model = ScriptedModel([GOOD, "Patients later buy the Heel Check."])
    result = model.sentence(SOURCE, glossary=HOUSE)
    assert model.read == ["Patients subsequently purchase the Heel Check ."]
    assert model.asked == [("medium", ["Heel", "Check"])]
    assert (result.source, result.output) == (SOURCE, "Patients later buy the Heel Check.")
    assert result.replaced == (("congenital test", "Heel Check"),)
    assert result.risk < 0.25 and result.lost == ()
    assert run(SOURCE, *[[DROPPED]] * 3, glossary=HOUSE, guard=False)[0].output == IN_HOUSE_WORDS


def test_a_replacement_applies_in_a_sentence_that_the_guard_keeps():
    result, _ = run("Pay the invoice by 5 May.", *[["Pay the bill by May."]] * 3, glossary=HOUSE)
    assert result.output == "Pay the bill by 5 May."
    assert result.outcome == "changed by the glossary alone"
    assert is_at_risk(result) and describe_risk(result).startswith("Only the glossary")


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("Pay an invoice.", {}, "already plain"),
        ("Pay an invoice.", {"grade": 5}, "already at the grade"),
        (f"Pay an invoice{', and one more' * 40}.", {}, "too long"),
    ],
)
def test_a_replacement_applies_where_no_model_is_asked(source, options, reason):
    decode = DecodeSettings(guard=True, controls=ControlSettings(plain_tokens=8))
    settings = dataclasses.replace(SETTINGS, decode=decode)
    result, asked = run(source, settings=settings, glossary=HOUSE, **options)
    assert result.output == source.replace("an invoice", "a bill")
    assert (result.kept_because, asked) == (reason, [])


def test_a_term_that_the_model_brings_in_is_replaced_before_the_veto():
    result, _ = run("Ask the physician.", ["Ask the doctor."], glossary=HOUSE)
    assert (result.output, result.replaced) == ("Ask the GP.", (("doctor", "GP"),))
    starred = {"doctor": "*GP*"}
    result, _ = run("Ask **the** physician.", *[["Ask the doctor."]] * 3, glossary=starred)
    assert result.kept_because == "the best rewrite would change the markup"


def test_replacements_do_not_chain():
    rules = {"purchase": "order", "order": "command"}
    result, _ = run("They subsequently purchase it.", ["They later order it."], glossary=rules)
    assert result.output == "They later order it."


def test_a_document_keeps_its_marks_code_and_quotations_under_a_glossary():
    text = (
        "Send an **invoice** or [invoices](invoice.html) to `invoice` at {{ invoice }}.\n"
        'She said: "An invoice came. The invoice was late. I paid the invoice." No invoice came.\n'
    )
    expected = text.replace("an **invoice**", "a **bill**").replace("[invoices]", "[bills]")
    written = ScriptedModel().simplify_document(text, glossary=HOUSE)
    assert written == expected.replace("No invoice", "No bill")


def test_a_replacement_that_would_break_markup_is_named_and_the_others_are_made(caplog):
    rules = {"invoice": "bill", "doctor": "*GP*"}
    assert ScriptedModel().simplify("A **doctor** sent an invoice.", glossary=rules) == (
        "A **doctor** sent a bill."
    )
    assert "line 1: “doctor” stays" in caplog.text


HARD = "Patients subsequently purchase additional medication."
EASIER = [
    "Patients later purchase additional medication.",
    "Patients later buy additional medication.",
    "Patients later buy more medicine.",
]


def test_a_grade_takes_the_gentlest_rewrite_that_reaches_it_and_asks_no_further():
    grade = reading_grade(EASIER[1])
    result, asked = run(HARD, EASIER[:1], EASIER[::-1], grade=grade)
    assert (result.output, result.misses_grade) == (EASIER[1], False)
    assert [level for level, _ in asked] == ["light", "medium"]


def test_a_grade_out_of_reach_takes_the_nearest_sound_rewrite_and_says_so():
    result, asked = run(HARD, EASIER[:1], EASIER[2:], ["Buy 5."], EASIER[1:2], grade=1)
    assert (result.output, result.misses_grade) == (EASIER[2], True)
    assert [level for level, _ in asked] == ["light", "medium", "strong", "strong"]
    assert {level for level, _ in run(HARD, EASIER[:1], grade=1, level="light")[1]} == {"light"}


def test_a_grade_leaves_alone_what_reaches_it_or_cannot_be_made_easier():
    result, asked = run(HARD, EASIER, grade=20)
    assert (result.output, asked) == (EASIER[0], [("light", [])])
    result, asked = run(EASIER[1], EASIER, grade=reading_grade(EASIER[1]))
    assert (result.output, result.misses_grade, asked) == (EASIER[1], False, [])
    result, _ = run(EASIER[2], [EASIER[1]], grade=1, guard=False)
    assert (result.output, result.outcome) == (EASIER[2], "no rewrite is easier")
    assert result.misses_grade


def test_alternatives_are_different_and_sound_and_start_with_the_output():
    written = [DROPPED, SOURCE, SLIGHT, GOOD, GOOD]
    result, _ = run(SOURCE, written, alternatives=5)
    assert dataclasses.replace(result, alternatives=()) == run(SOURCE, written)[0]
    first, second = result.alternatives
    assert (first.output, first.risk, second.output) == (GOOD, result.risk, SLIGHT)
    assert first.score > second.score and first.search_score < second.search_score
    assert run(SOURCE, written, alternatives=1)[0].alternatives == (first,)


def test_alternatives_with_no_guard_are_in_the_searchs_order_and_can_widen_the_beam():
    model = ScriptedModel([DROPPED, GOOD])
    found = model.sentence(SOURCE, alternatives=9, guard=False).alternatives
    assert [(one.output, one.score) for one in found] == [(DROPPED, -1), (GOOD, -2)]
    assert (found[0].lost, model.beams[-1]) == (("congenital",), 9)


def test_a_record_gives_alternatives_with_the_sentences_marks():
    source = SOURCE.replace("purchase", "**purchase**")
    (result,) = ScriptedModel([GOOD]).rewrite(source, alternatives=2)
    (alternative,) = as_record(result)["sentences"][0]["alternatives"]
    assert alternative["output"] == GOOD.replace("buy", "**buy**")
    assert alternative["grade"] == reading_grade(GOOD)


def test_by_default_a_rewrite_must_be_worth_its_risk_and_a_late_copy_ends_nothing():
    choosy = dataclasses.replace(
        SETTINGS, decode=dataclasses.replace(SETTINGS.decode, min_merit=0.9)
    )
    result, asked = run(SOURCE, *[[GOOD, SOURCE]] * 3, settings=choosy)
    assert (result.output, result.reasons, asked[-1][0]) == (SOURCE, (), "light")
    assert result.kept_because == "the best rewrite helps too little for its risk"
    assert run(SOURCE, [SOURCE, GOOD], settings=choosy)[0].outcome == "unchanged"
    assert run(SOURCE, [GOOD, SOURCE], settings=choosy, max_risk=0.25)[0].output == GOOD
