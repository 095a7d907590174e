"""The meaning check on rewrites that name something from the text before."""

import pytest

from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.referents import find_referents, with_glue

HALLS = "The wedding may be held in the orangery or in the barn."
SUM = "Your uncle left you £7,500 in his will."
PREMIUM = "Owners pay an Empty Homes Premium (EHP) to Leeds Council."
FERRY = "The ferry leaves from the north pier."


def assess(before, source, output):
    return MeaningCheck().assess([Comparison.of(source, output, [before])])[0]


@pytest.mark.parametrize(
    ("before", "source", "output", "reference", "name"),
    [
        (HALLS, "The latter is larger.", "The barn is larger.", "latter", "barn"),
        (HALLS, "The former is larger.", "The orangery is larger.", "former", "orangery"),
        (SUM, "No tax is due on said sum.", "No tax is due on £7,500.", "said sum", "£ 7,500"),
        (
            PREMIUM,
            "The EHP is due.",
            "The Empty Homes Premium is due.",
            "EHP",
            "Empty Homes Premium",
        ),
        (FERRY, "The vessel is full.", "The ferry is full.", "vessel", "ferry"),
    ],
)
def test_a_named_referent_passes_and_the_reason_says_what_was_assumed(
    before, source, output, reference, name
):
    found = assess(before, source, output)
    assert 0 < found.risk < 0.1 and found.benefit > 0.9
    assert found.reasons == (f"takes “{reference}” to mean “{name}”",)
    assert assess("It rained.", source, output).risk > 0.3


@pytest.mark.parametrize(
    ("before", "source", "output", "reason"),
    [
        (HALLS, "The latter is larger.", "The orangery is larger.", "wrongly takes “latter”"),
        (HALLS, "The former is larger.", "The barn is larger.", "wrongly takes “former”"),
        (PREMIUM, "The EHP is due.", "The Leeds Council is due.", "wrongly takes “EHP”"),
        (SUM, "No tax is due.", "No tax is due on £7,500.", "adds “£”"),
        (PREMIUM, "A bill will come.", "A bill will come from Leeds.", "invents the name"),
        (HALLS, "The latter is not heated.", "The barn is heated.", "loses a negation"),
    ],
)
def test_the_context_excuses_nothing_else(before, source, output, reason):
    found = assess(before, source, output)
    assert found.breaks_rule and found.reasons[0].startswith(reason)


def test_a_second_try_keeps_the_doubtful_word_and_not_the_reference():
    found = assess(PREMIUM, "The EHP is a punitive tax.", "The Empty Homes Premium is a tax.")
    assert found.doubtful == (4,)


@pytest.mark.parametrize(
    ("source", "output", "granted"),
    [
        (
            "A copy thereof was sent.",
            "A copy of the warrant was posted.",
            "of the warrant was sent",
        ),
        ("The papers are late.", "The warrant is overdue.", "The warrant is late"),
        ("It was therein.", "It was not in the warrant.", "It was in the warrant"),
    ],
)
def test_a_referent_is_granted_with_its_grammar_words_and_no_more(source, output, granted):
    found = Comparison.of(source, output, ["A judge signed a warrant."])
    rest, _ = found.granting(with_glue(find_referents(found), found))
    assert granted in " ".join(rest.source)
