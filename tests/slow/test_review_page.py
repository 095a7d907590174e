"""The review page in a real Chromium. Its main path is in tests/launch/test_serve.py."""

import docx
import pytest
from playwright.sync_api import expect

from input_pipeline.encoding.examples import Pair
from input_pipeline.readers.pairs import read_pairs
from tests import office
from tests.serving import PausingModel, chromium, downloaded, paste, review_page, serving

pytestmark = pytest.mark.slow

HARD, PLAIN = "Call us prior to your visit.", "Call us before your visit."
DOSE = "Take approximately 5 mg."


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def model():
    return PausingModel()


@pytest.fixture
def page(browser, model):
    with serving(model) as client, review_page(browser, client) as page:
        yield page


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def drop(page, name, data):
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [name, list(data)],
    )
    page.dispatch_event("#start", "drop", {"dataTransfer": transfer})


def ready(page):
    expect(page.locator("#review")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    return page.locator(".row")


def test_a_dropped_word_file_comes_back_with_the_decisions_after_a_reload(page, write):
    body = office.paragraph(office.run(HARD, "<w:b/>")) + office.paragraph(DOSE)
    drop(page, "leaflet.docx", office.word_file(body))
    press(page, "Simplify")
    rows = ready(page)
    press(rows.last, "Accept")
    press(rows.last, "Reject")
    press(rows.first, "Accept")
    page.reload()
    name, data = downloaded(page, "Download")
    assert name == "leaflet-plain.docx"
    assert office.text_of(office.characters(data), "b") == PLAIN
    assert [one.text for one in docx.Document(write(name, data)).paragraphs] == [PLAIN, DOSE]
    page.get_by_label("Track changes").check()
    tracked = downloaded(page, "Download")[1]
    assert office.text_of(office.characters(tracked, ["ins"])) == HARD + DOSE
    assert office.text_of(office.characters(tracked, ["del"])) == PLAIN + DOSE


def test_a_table_asks_for_its_column_and_the_house_rules_reach_the_model(page, model, write):
    page.locator("#file").set_input_files(write("t.csv", f"id,note\n007,{HARD}\n"))
    press(page, "Simplify")
    expect(page.locator("#problem")).to_contain_text("'id', 'note'")
    page.get_by_label("Column to rewrite").fill("note")
    page.get_by_text("House rules").click()
    page.get_by_label("Target reading grade").fill("6")
    page.get_by_label("Terms to keep").fill("visit\n\nus\n")
    page.get_by_label("Glossary").set_input_files(write("g.csv", "term,use\ncall,ring\n"))
    page.get_by_label("Light").check()
    press(page, "Simplify")
    ready(page)
    given = {"grade": 6, "keep": ["visit", "us"], "glossary": {"call": "ring"}, "level": "light"}
    assert model.options[-1].items() >= given.items()
    press(page, "Accept all unflagged")
    assert downloaded(page, "Download")[1].decode() == "id,note\n007,Ring us before your visit.\n"


def test_long_work_shows_progress_and_goes_on_after_a_reload(page, model):
    model.pause()
    model.allow(2)
    rows = paste(page, " ".join(f"Call {number} prior to noon." for number in range(12)))
    expect(page.locator("#tally")).to_contain_text("4 of 12 ready")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "4")
    press(rows.first, "Accept")
    page.reload()
    expect(page.locator("#tally")).to_have_text("3 to decide · 1 accepted · 4 of 12 ready")
    model.allow()
    expect(page.locator("#tally")).to_have_text("11 to decide · 1 accepted")
    assert sum("Call 0 prior to noon." in texts for texts in model.rounds) == 1


def test_a_failure_is_shown_and_the_work_can_go_on(page):
    paste(page, f"{HARD} Mind the poison.")
    expect(page.locator("#problem")).to_contain_text("stopped before the end")
    expect(page.get_by_role("button", name="Go on")).to_be_visible()


def test_text_stays_text(page, write):
    tag = "<img src=x onerror=document.title=1>"
    page_source = f"<p>Type {tag.replace('<', '&lt;')} prior to noon.</p>"
    drop(page, f"{tag}.html", page_source.encode())
    press(page, "Simplify")
    rows = ready(page)
    expect(rows.locator(".before")).to_contain_text(tag)
    expect(page.get_by_role("heading", level=1)).to_contain_text(tag)
    page.keyboard.press("e")
    rows.get_by_role("textbox").fill(f"Type {tag} <b>now</b>.")
    press(rows, "Save")
    expect(rows.locator(".after .words")).to_have_text(f"Rewrite: Type {tag} <b>now</b>.")
    assert b"<img" not in downloaded(page, "Download")[1]
    page.get_by_role("link", name="New review").click()
    expect(page.locator("#earlier")).to_contain_text(tag)
    assert page.locator("main img, .row b").count() == 0


def test_an_edit_that_would_break_the_document_is_refused_and_stays_in_its_box(page):
    rows = paste(page, "Run `make` prior to noon.")
    press(ready(page), "Edit")
    rows.get_by_role("textbox").fill("Build it first.")
    page.keyboard.press("Enter")
    expect(rows.get_by_role("alert")).to_contain_text("would lose or move “`make`”")
    expect(rows.get_by_role("textbox")).to_have_value("Build it first.")
    page.keyboard.press("Escape")
    expect(rows).to_be_focused()
    expect(page.locator("#tally")).to_have_text("1 to decide · 0 accepted")


def test_accepting_all_spares_the_flagged_and_finetune_reads_the_pairs(page, write):
    paste(page, f"{HARD} {DOSE} It is fine.")
    rows = ready(page)
    press(page, "Accept all unflagged")
    expect(page.locator("#tally")).to_have_text("1 flagged · 1 to decide · 1 accepted")
    assert downloaded(page, "Download")[1].decode() == f"{PLAIN} {DOSE} It is fine."
    expect(page.locator("#toast")).to_contain_text("1 undecided sentence kept the original")
    assert list(read_pairs(write(*downloaded(page, "Export pairs")))) == [Pair(HARD, (PLAIN,))]
    page.get_by_role("radio", name="Flagged").check()
    expect(rows.filter(visible=True)).to_contain_text([DOSE])
    press(page, "Undo")
    expect(page.locator("#tally")).to_have_text("1 flagged · 2 to decide · 0 accepted")


def test_reviews_are_kept_apart_until_they_are_deleted(page):
    for text in (HARD, DOSE):
        paste(page, text)
        ready(page)
        page.get_by_role("link", name="New review").click()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, f"Delete {DOSE}")
    expect(page.locator("#earlier li")).to_have_count(1)
    page.get_by_role("link", name=HARD).click()
    expect(ready(page)).to_contain_text([PLAIN])


def test_a_narrow_screen_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_text("House rules").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    paste(page, f"{HARD} Ask for assistance at https://example.org/{'a' * 90} prior to noon.")
    press(ready(page).last, "1 alternative")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    box = page.locator(".row .after").last.bounding_box()
    assert box["x"] + box["width"] <= 320


def test_a_screen_reader_gets_names_states_and_news(page):
    def unnamed():
        tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
        roles = {"button", "textbox", "radio", "checkbox", "link", "spinbutton", "heading"}
        shown = [node for node in tree if not node["ignored"] and node["role"]["value"] in roles]
        assert shown
        return [node for node in shown if not node["name"]["value"]]

    page.get_by_text("House rules").click()
    assert not unnamed()
    paste(page, f"{HARD} {DOSE}")
    rows = ready(page)
    expect(page.locator("#spoken")).to_contain_text("All sentences are ready.")
    page.keyboard.press("a")
    expect(page.locator("#spoken")).to_contain_text("Sentence 1 accepted. The reading grade is")
    expect(rows.first.get_by_role("button", name="Accept", pressed=True)).to_be_visible()
    expect(rows.last).to_be_focused()
    expect(rows.last.get_by_role("heading")).to_have_text("Sentence 2, flagged")
    assert "rewords a dose" in rows.last.aria_snapshot()
    assert not unnamed()


def test_the_page_asks_for_the_token_until_it_is_right(browser, model):
    token = "a-secret-of-the-tests"
    with serving(model, token=token) as client, review_page(browser, client) as page:
        paste(page, HARD)
        for attempt in ("wrong", token):
            page.get_by_label("This server needs its token").fill(attempt)
            page.keyboard.press("Enter")
        expect(ready(page)).to_contain_text([PLAIN])
