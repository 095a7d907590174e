import importlib.util
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from input_pipeline.errors import InputError
from input_pipeline.text.grade import reading_grade
from simplax.inference.editing.checking import check
from simplax_launch.commands import serve
from simplax_launch.server import gate, reading
from simplax_launch.server.gate import Access
from tests import office
from tests.serving import (
    PATIENCE,
    PausingModel,
    chromium,
    downloaded,
    paste,
    review_page,
    serving,
)

HARD, PLAIN = "Call us prior to your visit.", "Call us before your visit."
TOKEN = "a-secret-of-the-tests"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def shared():
    model = PausingModel()
    with serving(model) as client:
        yield model, client


@pytest.fixture
def client(shared):
    return shared[1]


def simplify(client, text=HARD, headers=None, **options):
    return client.post("/v1/simplify", json={"text": text, **options}, headers=headers)


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), timeout=PATIENCE)


def post_head(length):
    return (
        "POST /v1/simplify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Length: {length}\r\n\r\n"
    ).encode()


def test_simplify_gives_the_text_and_each_sentence(client):
    text = f"# Regarding you\n\n{HARD} Take **5 mg** prior\nto bed.\n"
    answer = simplify(client, text).json()
    assert answer["output"].split() == f"# Regarding you {PLAIN} Take **5 mg** before bed.".split()
    first, second = answer["sentences"]
    assert (first["line"], first["source"], first["output"]) == (3, HARD, PLAIN)
    assert (second["risk"], second["reasons"]) == (0.5, ["rewords a dose"])


@pytest.mark.parametrize(
    ("text", "format", "output"),
    [
        ("", "text", ""),
        ("call us prior to noon", "text", "call us before noon"),
        ("prior to noon\n\nassistance\n", "lines", "before noon\n\nhelp\n"),
        (f"<p title='prior to'>{HARD}</p>", "html", f"<p title='prior to'>{PLAIN}</p>"),
    ],
)
def test_formats(client, text, format, output):
    assert simplify(client, text, format=format).json()["output"] == output


def test_options_reach_the_model(shared):
    model, client = shared
    given = {"level": "light", "keep": ["visit"], "glossary": {"call": "ring"}, "grade": 6}
    answer = simplify(client, "Get assistance prior to it.", alternatives=20, **given).json()
    assert model.options[-1].items() >= {**given, "alternatives": 20}.items()
    others = answer["sentences"][0]["alternatives"]
    assert [one["output"] for one in others] == ["Get help before it.", "Get assistance before it."]


def test_the_glossary_spares_a_quotation_of_several_sentences(client):
    text = "It says: “Stay in. Ring the surgery. Then rest.” Ring the surgery today."
    answer = simplify(client, text, glossary={"surgery": "clinic"}).json()
    assert answer["output"] == text.replace("surgery today", "clinic today")


@pytest.mark.parametrize("text", [f"{HARD} Remuneration is discretionary.", "Your visit\n\nFees"])
def test_check_is_that_of_python(client, text):
    given = {"text": text, "glossary": {"visit": "call"}}
    expected = json.loads(json.dumps(check(**given)))
    assert client.post("/v1/check", json=given).json() == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "the body"),
        ("{", "JSON cannot be read"),
        ("[]", "the body"),
        pytest.param("[" * 100_000, "body", id="deep"),
        (b'{"text": "\xff"}', "body"),
        ("{}", "text: Field required"),
        ('{"text": 5}', "text: "),
        (r'{"text": "half \ud83d"}', "text: "),
        (r'{"text": "a", "\ud83d": 1}', "the body"),
        ('{"text": "a", "level": "hard"}', "'light', 'medium' or 'strong'"),
        ('{"text": "a", "length": NaN}', "length: "),
        ('{"text": "a", "keep": {"a": "b"}}', "keep: "),
        ('{"text": "a", "glossary": "terms.csv"}', "glossary: "),
        ('{"text": "a", "glossary": {"": "b"}}', "has no term"),
        ('{"text": "a", "graphs": "graphs.sdp"}', "graphs: "),
        ('{"text": "a", "beam": 64}', "beam: "),
        ('{"text": "a", "batch_size": 3}', "batch_size: "),
    ],
)
def test_a_bad_body_gets_422_and_its_cause(client, body, cause):
    answer = client.post("/v1/simplify", content=body, headers=JSON)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_json_without_its_header_is_told_what_to_add(client):
    answer = client.post("/v1/simplify", content='{"text": "a"}')
    assert answer.status_code == 422 and "Content-Type" in answer.json()["detail"]


def test_a_word_file_comes_back_with_tracked_changes_and_never_touches_the_disk(
    client, monkeypatch
):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    parts = office.unzipped(office.word_file(office.paragraph(HARD)))
    data = office.zipped({**parts, "word/media/photo.png": os.urandom(1_200_000)})
    files = {"file": ("Café.docx", data)}
    answer = client.post("/v1/file", files=files, data={"track_changes": "true"})
    assert answer.headers["content-disposition"].endswith("UTF-8''Caf%C3%A9.docx")
    assert office.text_of(office.characters(answer.content, ["del"])) == PLAIN
    assert office.text_of(office.characters(answer.content, ["ins"])) == HARD


def test_a_table_keeps_its_encoding_and_takes_a_glossary_file(shared):
    model, client = shared
    files = {
        "file": ("t.csv", f"id;note\r\n007é;{HARD}\r\n".encode("cp1252")),
        "glossary": ("g.csv", "Term;Use\r\ncafé;shop\r\n".encode("utf-16")),
    }
    fields = {"column": "note", "options": '{"level": "light"}'}
    answer = client.post("/v1/file", files=files, data=fields)
    assert answer.content == f"id;note\r\n007é;{PLAIN}\r\n".encode("cp1252")
    assert model.options[-1].items() >= {"glossary": {"café": "shop"}, "level": "light"}.items()


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("a.pdf", {}, "is a PDF"),
        ("a.docx", {}, "damaged"),
        ("a.csv", {}, "the columns are"),
        ("a.jsonl", {}, "line by line"),
        ("a.txt", {"options": "{"}, "JSON cannot be read"),
        ("a.txt", {"options": '{"beam": 9}'}, "beam: "),
        ("a.txt", {"glossary": "terms.csv"}, "glossary: "),
    ],
)
def test_a_bad_upload_gets_422_and_its_cause(client, name, fields, cause):
    answer = client.post("/v1/file", files={"file": (name, HARD)}, data=fields)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_a_review_goes_on_from_any_sentence_and_marks_the_changed_words(client):
    files = {"file": ("a.txt", f"It is here. {HARD}")}
    answer = client.post("/v1/review/suggestions", files=files, data={"start": 1})
    (second,) = map(json.loads, answer.text.splitlines())
    (wording,) = second["wordings"]
    assert second["index"] == 1
    assert wording["before"] == [["Call us ", False], ["prior to", True], [" your visit.", False]]
    assert wording["after"] == [["Call us ", False], ["before", True], [" your visit.", False]]


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("Run `make` first.", "Build it first.", "sentence 1 would lose or move"),
        ("Run `make` first.", " ", "sentence 1 is empty"),
        ("Another sentence.", "Other.", "not for this document"),
    ],
)
def test_a_decision_that_cannot_be_saved_is_refused_and_not_dropped(client, source, output, cause):
    decisions = json.dumps([{"source": source, "output": output}])
    files = {"file": ("a.md", "Run `make` first."), "decisions": ("d", decisions)}
    answer = client.post("/v1/review/save", files=files)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_too_large_a_body_is_refused_before_it_is_sent(client):
    with connect(client) as connection:
        connection.sendall(post_head(gate.MAX_BODY_BYTES + 1))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_the_other_limits(client, monkeypatch):
    assert simplify(client, "a" * (reading.MAX_CHARACTERS + 1)).status_code == 413
    monkeypatch.setattr(reading, "MAX_SENTENCES", 2)
    assert simplify(client, f"{HARD} " * 2).status_code == 200
    assert simplify(client, f"{HARD} " * 3).status_code == 413
    monkeypatch.setattr(gate, "MAX_BODY_BYTES", 10)
    assert client.post("/v1/check", content=iter([b" " * 8] * 2)).status_code == 413
    monkeypatch.setattr(gate, "BODY_SECONDS", 0)
    with connect(client) as connection:
        connection.sendall(post_head(5))
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_full_queue_gives_429_and_a_client_that_leaves_frees_its_place_and_its_work():
    model, body = PausingModel(), json.dumps({"text": f"{HARD} " * 40}).encode()
    model.pause()
    with serving(model, max_queue=1) as client:
        with connect(client) as connection:
            connection.sendall(post_head(len(body)) + body)
            model.wait_for_round()
            refusal = simplify(client)
            assert refusal.status_code == 429 and refusal.headers["retry-after"]
            assert client.get("/healthz").status_code == 200
        assert any(simplify(client, "").status_code == 200 for _ in range(1000))
    assert len(model.rounds) == 1


def test_health_is_200_only_once_the_model_is_warm():
    model = PausingModel()
    model.pause()
    with serving(model, warm_up=True) as client:
        assert client.get("/healthz").status_code == 503
        model.allow()
        assert any(client.get("/healthz").status_code == 200 for _ in range(1000))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "example.org"}, 400),
        ({"Host": "localhost.example.org"}, 400),
        ({"Host": "127.0.0.1.example.org:80"}, 400),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_on_loopback_other_sites_are_refused(client, headers, status):
    assert simplify(client, headers=headers).status_code == status


def test_any_other_address_needs_a_token():
    for host in ("0.0.0.0", "::", "", "192.0.2.7", "example.org"):
        with pytest.raises(InputError, match="SIMPLAX_TOKEN"):
            Access(host, "", 1)
    with pytest.raises(InputError, match="16 or more"):
        Access("192.0.2.7", "short", 1)
    with serving(PausingModel(), host="192.0.2.7", token=TOKEN) as client:
        paths = client.get("/openapi.json").json()["paths"]
        assert {"/v1/simplify", "/v1/check", "/v1/file", "/healthz"} <= set(paths)
        for path in set(paths) - {"/healthz"}:
            assert client.post(path).status_code == 401
        for wrong in (f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer", b"Bearer \xe9"):
            assert simplify(client, headers={"Authorization": wrong}).status_code == 401
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "example.org"}
        assert simplify(client, headers=headers).json()["output"] == PLAIN


def test_the_command_refuses_bad_settings_before_it_loads_a_model(refused, client, monkeypatch):
    monkeypatch.setattr(serve, "load_model", None)
    monkeypatch.delenv("SIMPLAX_TOKEN", raising=False)
    assert "in use" in refused("serve", "--port", client.base_url.port)
    assert "not a port" in refused("serve", "--port", 70_000)
    monkeypatch.setattr(socket, "create_server", None)
    assert "SIMPLAX_TOKEN" in refused("serve", "--host", "192.0.2.7")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install '.[serve]'" in refused("serve")


def test_the_beam_is_fixed_and_a_model_that_cannot_run_stops_the_command(monkeypatch, simplax):
    class Damaged:
        settings = types.SimpleNamespace(decode=types.SimpleNamespace(beam=3))

        def rewrite(self, passages, **options):
            raise InputError(f"the weights do not fit a beam of {options['beam']}")

    monkeypatch.setattr(serve, "load_model", lambda *given: Damaged())
    outcome = simplax("serve", "--port", 0, status=2)
    assert outcome.err.endswith("error: the weights do not fit a beam of 3\n")


# The command, with a model that reads a line from the test before it rewrites "Wait".
PROGRAM = """
import sys
from simplax_launch.commands import serve
from simplax_launch.main import main
from tests.serving import PausingModel

class Model(PausingModel):
    def rewrite(self, passages, **options):
        if passages[0].text.startswith("Wait"):
            print("waiting", flush=True)
            input()
        return super().rewrite(passages, **options)

serve.load_model = lambda *given: Model()
sys.exit(main(["serve", "--port", "0", "--beam", "2"]))
"""


def test_sigterm_finishes_what_was_accepted_and_no_text_is_logged():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command, root = [sys.executable, "-c", PROGRAM], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, text=True, **pipes) as process:
        try:
            address = re.search(r"http://[\d.:]+", process.stderr.readline())[0]
            client = httpx2.Client(base_url=address, timeout=PATIENCE, trust_env=False)
            with client, ThreadPoolExecutor() as pool:
                failure = simplify(client, "Zelda took the poison.")
                assert failure.status_code == 500 and "Zelda" not in failure.text
                assert simplify(client, level="Zelda").status_code == 422
                assert client.get("/Zelda").status_code == 404
                files = {"file": ("Zelda.txt", "Zelda is at the café.".encode("cp1252"))}
                assert client.post("/v1/file", files=files).status_code == 200

                accepted = pool.submit(simplify, client, f"Wait here.{f' {HARD}' * 40}")
                assert process.stdout.readline() == "waiting\n"
                process.send_signal(signal.SIGTERM)
                with pytest.raises(httpx2.TransportError):
                    for _ in range(10_000):
                        client.get("/healthz")
                out, err = process.communicate("\n", timeout=PATIENCE)
                assert accepted.result().json()["output"].count(PLAIN) == 40
        finally:
            process.kill()
    assert process.returncode == 0
    assert "RuntimeError" in err and "Zelda" not in out + err


def test_the_page_from_pasting_to_downloading(client):
    from playwright.sync_api import expect

    sentences = [
        HARD,
        "We offer assistance regarding the documentation.",
        "Take approximately 5 mg.",
        "Work will commence subsequently.",
    ]
    final = [PLAIN, "We offer help regarding the documentation.", sentences[2], "Work starts soon."]
    with chromium() as browser, review_page(browser, client) as page:
        rows, grade = paste(page, " ".join(sentences)), page.locator("#grade")
        expect(rows.last).to_contain_text("Work will start later.")
        expect(rows.first.locator("del")).to_have_text("prior to")
        expect(rows.first.locator("ins")).to_have_text("before")
        expect(rows.nth(2)).to_contain_text("Check this: the rewrite rewords a dose.")
        expect(grade).to_have_text(str(reading_grade(" ".join(sentences))))

        page.keyboard.type("a2are")
        page.get_by_role("textbox", name="Your wording").fill(final[3])
        page.keyboard.press("Enter")
        expect(rows.last).to_contain_text("Your wording · ")
        expect(grade).to_have_text(str(reading_grade(" ".join(final))))

        page.get_by_role("button", name="Copy text").click()
        expect(page.locator("#toast")).to_have_text("Copied.")
        assert page.evaluate("navigator.clipboard.readText()") == " ".join(final)
        page.reload()
        expect(page.locator("#tally")).to_have_text("0 to decide · 3 accepted")
        assert downloaded(page, "Download") == ("text-plain.txt", " ".join(final).encode())
        pairs = map(json.loads, downloaded(page, "Export pairs")[1].splitlines())
        assert [pair["target"] for pair in pairs] == [final[0], final[1], final[3]]
