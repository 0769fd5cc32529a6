"""The page in a real browser, driven by the keys that an indexer would press."""

import json

import pytest

from metaindex.errors import WorkspaceError
from metaindex.formats.citations.inputs import read_files
from metaindex.workspace.reviews.places import saved_reviews
from tests.complete import records
from tests.serve.browsing import Reviewer
from tests.serve.running import AWAITING, INDEXED, KUZEL, RATS, TEXT, ok, save
from tests.workspaces import command

SELECTED = "#entries [aria-selected=true]"


@pytest.fixture
def ann(browser, client):
    ann = Reviewer(browser, f"{client.base_url}/")
    yield ann
    assert not browser.seen("Runtime.exceptionThrown")
    assert all(each["entry"]["source"] == "network" for each in browser.seen("Log.entryAdded"))
    requested = {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")}
    assert all(url.startswith((ann.address, "data:")) for url in requested)
    browser.open("about:blank")


def decided(workspace):
    (review,) = saved_reviews(workspace)
    return {e.as_heading().medline: e.verdict for e in review.entries if e.reviewer}


def test_a_pasted_abstract_is_reviewed_from_the_keyboard_and_downloaded(ann, served, tmp_path):
    ann.paste(TEXT.replace("Patients", "\U0001f989 Patients"))
    ann.go_to("Kuzel Syndrome")
    ann.until_texts("mark.term", ["Kuzel syndrome", "kuzelosis"])
    ann.pick("q", "ge", "*", "drug", "Enter", "Escape")
    ann.pick("b", "Enter")
    ann.until_texts(f"{SELECTED} .name", ["Invented Diseases"])
    ann.pick("n", "quor", "Enter")
    ann.until_texts(f"{SELECTED} .name", ["Quorble Fever"])
    ann.pick("/", "elderly", "Enter")
    ann.until_texts(f"{SELECTED} .name", ["Aged"])
    ann.press("s")
    ann.go_to("Child")
    ann.press("r")
    ann.go_to("Humans")
    ann.press("a")
    ann.until_saved()
    assert decided(served) == {
        "Kuzel Syndrome/*genetics": "rejected",
        "Invented Diseases/*genetics": "rejected",
        "Quorble Fever/*genetics": "accepted",
        "*Aged": "accepted",
        "Child": "rejected",
        "Humans": "accepted",
    }

    shown = ann.rows()
    ann.reload()
    assert ann.rows() == shown
    ann.press("f")
    ann.until_texts("#batch-progress", ["1 of 1 finished"])
    (record,) = read_files(ann.download("nbib", tmp_path))
    assert record.medline_headings == ["*Aged", "Humans", "Quorble Fever/*genetics"]
    assert saved_reviews(served)[0].reviewer == "Ann"


def test_a_dropped_export_is_worked_through_on_a_narrow_screen(ann, served, tmp_path):
    title = "<img src=x onerror=alert(1)> & kuzel syndrome"
    # The reader takes markup out of a title, but not markup that is itself escaped.
    escaped = INDEXED[0]._replace(title=title.replace("<", "&lt;"))
    (file := tmp_path / "<b>mine.nbib").write_text(records.as_nbib([escaped, *INDEXED[1:3]]))
    ann.resize(360, 700)
    ann.drop(file)
    ann.give_name()
    ann.until_texts("#title", [title])
    assert ann.page.texts("#batch-name") == [file.name] and not ann.page.texts("main img")
    edges = "[...document.querySelectorAll('#top *, #deciding *, #reading *')]"
    assert ann.page.run(f"Math.max(...{edges}.map(e => e.getBoundingClientRect().right))") <= 360
    ann.press("]")
    ann.until_texts("#title", [INDEXED[1].title])
    ann.click(f"{SELECTED} .reject")
    ann.click("#finish")
    ann.until_texts("#title", [INDEXED[2].title])
    (review,) = saved_reviews(served)
    assert review.is_finished and review.id == INDEXED[1].pmid
    assert [entry.verdict for entry in review.entries[:2]] == ["rejected", "accepted"]


def test_a_file_that_is_refused_can_be_read_with_options(ann, tmp_path):
    (file := tmp_path / "mine.csv").write_bytes("Headline,Shelf\nRats of Zürich,4".encode("cp1252"))
    ann.drop(file)
    ann.until("document.querySelector('#alerts .error')?.innerText.includes('mine.csv')")
    ann.click("#reading-options summary")
    for name, typed in {"encoding": "cp1252", "title": "Headline"}.items():
        ann.click(f"[name={name}]")
        ann.press(typed)
    ann.drop(file)
    ann.until_texts("#title", ["Rats of Zürich"])


def test_another_reviewers_change_is_shown_and_not_overwritten(ann, client, served):
    ann.click("#take-new")
    ann.give_name()
    members = ok(client.get("/api/batches/1"))["members"]
    ann.until_texts("#members span:first-child", [each["opening"] for each in members])
    ok(save(client, members[0]["id"], 0, {"ui": RATS, "verdict": "accepted"}, reviewer="Bo"))
    ann.press("r")
    ann.until("/Bo changed this review.*Not saved: .* rejected/.test(alerts.innerText)")
    assert decided(served) == {"Rats": "accepted"}
    assert not ann.page.texts(".rejected") and ann.page.texts(".accepted .name") == ["Rats"]


@pytest.mark.parametrize("is_stored", [False, True])
def test_saved_is_shown_only_once_the_service_has_said_so(ann, service, monkeypatch, is_stored):
    ann.paste(TEXT)
    ann.go_to("Kuzel Syndrome")
    store = service.store.save

    def fail(*given):
        if is_stored:
            store(*given)
        raise WorkspaceError("the disk is away")

    with monkeypatch.context() as patch:
        patch.setattr(service.store, "save", fail)
        ann.press("r")
        ann.until_texts("#saving", ["Not saved"])
    ann.until_saved()
    (review,) = saved_reviews(service.workspace)
    assert review.revision == 1 and ann.page.texts("#alerts") == [""]
    assert [entry.ui for entry in review.entries if entry.verdict == "rejected"] == [KUZEL]


def test_a_screen_reader_is_given_names_states_and_the_focus(ann):
    ann.paste(TEXT)
    ann.go_to("Kuzel Syndrome")
    ann.press("s")
    ann.until_saved()
    nodes = ann.page.call("Accessibility.getFullAXTree")["nodes"]
    named = [(n["role"]["value"], n["name"]["value"], n) for n in nodes if not n["ignored"]]
    controls = ("button", "link", "combobox", "checkbox", "grid", "row")
    assert all(name for role, name, _ in named if role in controls)
    (focused,) = (name for role, name, n in named if role == "row" and '"focused"' in json.dumps(n))
    assert focused.startswith("Kuzel Syndrome, drug therapy, accepted")
    assert ann.page.texts("[role=status]")[0] == "unstarred Kuzel Syndrome"


def test_seed_articles_are_analyzed_as_by_the_command(ann, served, tmp_path):
    (file := tmp_path / "seeds.nbib").write_text(records.as_nbib([*INDEXED[:8], *AWAITING[:2]]))
    found = command(served, "analyze", file, "--json")
    ann.click("#analyze-tab")
    ann.until("!analyze.hidden")
    ann.drop(file)
    ann.until_texts("#strategy pre", [found["strategy"][name] for name in ("pubmed", "ovid")])
    assert len(ann.page.texts("#strategy li")) == len(found["strategy"]["missed"])
    assert ann.page.texts("#explosions tbody th") == [each["name"] for each in found["explosions"]]
    topics = [heading for heading in found["headings"] if not heading["check_tag"]]
    assert ann.page.texts("#grid tbody th") == [heading["name"] for heading in topics]
    marks = ann.page.texts("#grid tbody tr:first-child td")[2:]
    assert [at for at, mark in enumerate(marks) if mark] == topics[0]["articles"]


def test_the_api_is_documented_with_nothing_from_elsewhere(ann):
    ann.page.open(f"{ann.address}docs")
    ann.until("document.body.innerText.includes('Headings for one citation')")
