"""The rules that always hold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplax.inference.meaning.comparison import Comparison
from simplax.inference.meaning.lexicon import Lexicon
from simplax.inference.meaning.rules import find_faults


def faults(source, output):
    found = Comparison.of(source, output)
    return [fault.reason for fault in find_faults(found, Lexicon.bundled().is_ordinary)]


BROKEN = """
Take up to a maximum of eight tablets. | Take an average of eight tablets. | loses an upper limit
Leave a minimum of four hours. | Leave four hours. | loses a lower limit
Wait at least a week. | Wait at most a week. | loses a lower limit
Only adults may enter. | Adults may enter. | loses a restriction
It rarely causes pain. | It often causes pain. | loses how often
It causes pain. | It always causes pain. | adds how often
Symptoms usually resolve spontaneously. | Symptoms usually get worse. | “better” into “worse”
Pay the lesser sum. | Pay the greater sum. | “less” into “more”
Wash prior to surgery. | Wash after surgery. | “before” into “after”
It does not hurt. | It hurts. | loses a negation
It is a benign (harmless) lump. | It is a harmless (harmless) lump. | repeats itself
It hurts. | It does not hurt. | adds a negation
You are required to pay. | You can pay. | loses a duty
You may appeal. | You must appeal. | adds a duty
You must appeal. | You should appeal. | adds advice
Appeal if you pay. | Appeal and pay. | loses a condition
Sixty people came. | Six people came. | loses the number “Sixty”
It has twenty-five rooms. | It has twenty rooms. | loses the number
Take it twice daily. | Take it once a day. | loses the number “twice”
It has rooms. | It has 12 rooms. | invents the number “12”
Take 5 mg. | Take 5 g. | sign or unit
Wait one week. | Wait one month. | sign or unit
Take 5 mg for 10 days. | Take 10 mg for 5 days. | sign or unit
Keep it at -70 °C. | Keep it at 70 °C. | sign or unit
Keep it at 70 °C. | Keep it at 70 °F. | sign or unit
Keep it at −70 °C. | Keep it at 70 °C. | loses “−”
We found 10⁶ cells. | We found 10 cells. | loses “⁶”
Dear {{ name }}, pay now. | Pay now. | loses “{{ name }}”
See https://example.org/a today. | See it today. | loses “https
It lies in Łódź. | It lies in Lodz. | loses “Łódź”
The mill stood in Kent. | The mill stood there. | loses the name “Kent”
The mill stood. | The mill stood in France. | invents the name “France”
She said "we shall commence" today. | She said "we shall start" today. | quotation marks
She said we start. | She said "we start". | puts new words in quotation marks
retain all receipts; | keep all receipts. | closing mark
retain receipts and submit them; | keep receipts. Send them; | turns a fragment into sentences
The mill (a ruin) stood. | The mill (a ruin stood. | bracket
The mill stood. | The mill the mill stood. | repeats itself
The mill stood, and it fell. | The mill stood, and it | mid-sentence
"""
SOUND = """
Failure to pay will result in a fine. | If you do not pay, you will get a fine.
It is ineffective. | It does not work.
Smoking is prohibited. | You must not smoke.
You are required to pay. | You must pay.
Should you be late, ring us. | If you are late, ring us.
Take a maximum of 8 tablets. | Take no more than eight tablets.
It infrequently causes pain. | It rarely causes pain.
Rates rose by 5 per cent. | Rates went up by 5%.
It has twenty-five rooms. | It has 25 rooms.
It costs 1,000 per year. | It costs 1,000 a year.
Come back in a fortnight. | Come back in two weeks.
One must attend. | You must go.
The mill, which Ana built in 1820, stood. | Ana built the mill in 1820. It stood.
She called it "a disgrace," and departed. | She called it "a disgrace." Then she left.
retain all receipts; and | keep all receipts; and
"""


def table(text):
    return [line.split(" | ") for line in text.strip().splitlines()]


@pytest.mark.parametrize(("source", "output", "reason"), table(BROKEN))
def test_a_change_of_meaning_is_named(source, output, reason):
    assert any(reason in found for found in faults(source, output)), faults(source, output)


@pytest.mark.parametrize(("source", "output"), table(SOUND))
def test_the_same_thing_in_other_words_passes(source, output):
    assert faults(source, output) == []


WORDS = " ".join(BROKEN.replace("|", "").split()).split()


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join))
def test_a_copy_breaks_no_rule(text):
    assert faults(text, text) == []
