import functools
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from input_pipeline.batching.shapes import bucket_for
from input_pipeline.documents.formats import open_document
from input_pipeline.documents.passages import Passage
from simplax.inference.batcher import Batcher, Excerpt
from simplax.inference.documents import simplify_document
from tests.serving import PATIENCE, PausingModel

SENTENCES = [
    "Call us prior to your visit.",
    "We can give **assistance** with the form.",
    "Read [the notes regarding](https://example.org) it prior to `signing`.",
    "It costs approximately £5.",
    "Nothing is hard here.",
]
documents = st.lists(
    st.lists(st.sampled_from(SENTENCES), min_size=1).map(" ".join), max_size=4
).map("\n\n".join)


def passage(name, count=1):
    return [Passage.of(" ".join(f"{name} is number {n}." for n in range(count)), 1)]


@pytest.fixture
def model():
    return PausingModel()


@pytest.fixture
def busy(model):
    """A batcher with rounds of four, whose model is in the middle of one."""
    model.pause()
    with Batcher(model.rewrite, batch_size=2) as batcher:
        batcher.submit(passage("First"))
        model.wait_for_round()
        yield batcher
        model.allow()


def finish(model, batcher):
    model.allow()
    batcher.close()
    return [[text.split()[0] for text in texts] for texts in model.rounds[1:]]


@settings(max_examples=15)
@given(st.lists(documents, max_size=4))
def test_callers_together_get_what_each_gets_alone(texts):
    alone = [simplify_document(PausingModel().rewrite, text) for text in texts]
    with Batcher(PausingModel().rewrite, batch_size=2) as batcher, ThreadPoolExecutor(4) as pool:
        together = pool.map(functools.partial(simplify_document, batcher.rewrite), texts)
        assert list(together) == alone


@settings(max_examples=25)
@given(documents)
def test_a_sentence_keeps_its_context_and_its_veto(text):
    for whole in open_document(text.encode()).passages():
        for place, example in enumerate(whole.examples()):
            excerpt = Excerpt.of_sentence(whole, place)
            assert excerpt.examples() == [example]
            assert excerpt.veto(0, "Read it.") == whole.veto(place, "Read it.")


def test_waiting_requests_join_one_round(model, busy):
    for name in ("Ann", "Bob", "Cy"):
        busy.submit(passage(name))
    assert finish(model, busy) == [["Ann", "Bob", "Cy"]]


def test_one_long_paragraph_does_not_hold_up_a_short_request(model, busy):
    busy.submit(passage("Long", 100))
    busy.submit(passage("Short"))
    rounds = finish(model, busy)
    assert rounds[:2] == [["Long", "Short"], ["Long", "Long"]]
    assert sum(map(len, rounds)) == 101


def test_requests_with_other_options_take_turns_and_never_share_a_round(model, busy):
    busy.submit(passage("Long", 4), level="light")
    busy.submit(passage("Short"), level="strong")
    assert finish(model, busy) == [["Long"], ["Short"], ["Long"] * 2, ["Long"]]
    assert [one["level"] for one in model.options[1:]] == ["light", "strong", "light", "light"]


def test_more_long_requests_than_a_round_holds_all_get_a_turn(model, busy):
    names = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"]
    for name in names:
        busy.submit(passage(name, 5))
    first, second, *_ = finish(model, busy)
    assert first + second == [*names, "Ann", "Bob"]


def test_cancelled_sentences_are_not_run(model, busy):
    for future in busy.submit(passage("Gone", 9)):
        future.cancel()
    busy.submit(passage("Ann"))
    assert finish(model, busy) == [["Ann"]]


def test_a_failure_reaches_only_the_caller_whose_sentence_caused_it(model, busy):
    (bad,), (good,) = busy.submit(passage("The poison")), busy.submit(passage("Assistance"))
    finish(model, busy)
    assert isinstance(bad.exception(), RuntimeError)
    assert good.result().output == "Help is number 0."
    with pytest.raises(RuntimeError, match="closed"):
        busy.submit(passage("Late"))


def test_the_warm_up_meets_each_usual_shape_and_gives_way_to_requests(model):
    model.pause()
    with Batcher(model.rewrite, warm_up=True) as batcher:
        model.wait_for_round()
        (future,) = batcher.submit(passage("Ann"))
        model.allow(2)
        assert future.result(PATIENCE) and not batcher.warm.done()
        model.allow()
        batcher.warm.result(PATIENCE)
    buckets = (16, 24, 32, 48, 80)
    shapes = {(len(texts), bucket_for(len(texts[0].split()), buckets)) for texts in model.rounds}
    assert shapes == {(rows, width) for rows in (1, 2) for width in buckets}
