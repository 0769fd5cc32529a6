from statistics import mean

import pytest

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.results.outputs import FORMATS
from metaindex.model.suggesting import Suggester
from metaindex.workspace.reviews.places import saved_reviews
from tests.complete import records
from tests.serve.running import AWAITING, INDEXED, KUZEL, QUORBLE, TEXT, indexer, ok, refusal, save

GENETICS, SURGERY = "Q000235", "Q000601"


def accept(ui, **more):
    return {"ui": ui, "verdict": "accepted", **more}


def ids_of(client, opened):
    return [each["id"] for each in ok(client.get(f"/api/batches/{opened['batch']}"))["members"]]


def test_new_citations_come_newest_load_first_and_least_certain_first(client):
    found = Suggester(indexer()).suggest(AWAITING)
    certainty = {each.citation.pmid: mean(h.score for h in each.headings) for each in found}
    older, newest = (
        sorted((each.pmid for each in part), key=certainty.get)
        for part in (AWAITING[:4], AWAITING[4:])
    )
    first, second = (ok(client.post("/api/batches/new", json={"count": n})) for n in (5, 50))
    assert ids_of(client, first) == newest[:5]
    assert ids_of(client, second) == sorted(newest[5:] + older, key=certainty.get)
    assert "in a batch already" in refusal(client.post("/api/batches/new", json={}), 400)


def test_a_records_own_indexing_is_proposed_and_survives_its_review(client, served):
    own = ["Kuzel Syndrome/*surgery/genetics", "*Quorble Fever"]
    record = INDEXED[0]._replace(title=TEXT.split("\n")[0], medline_headings=own)
    files = {"file": ("own.nbib", records.as_nbib([record, record]) + "PMID- 9\nSTAT- MEDLINE\n")}
    opened = ok(client.post("/api/batches/file", files=files))
    assert ids_of(client, opened) == [record.pmid]
    assert "no title or abstract" in opened["notes"][1] and "repeat" in opened["notes"][2]
    entries = ok(client.get("/api/review", params={"id": record.pmid}))["entries"]
    kept = [
        accept(e["ui"], major=e["major"], subheadings=[
            {"ui": term["ui"], "major": term["major"]} for term in e["subheadings"]
        ])
        for e in entries
        if e["ui"] in (KUZEL, QUORBLE)
    ]  # fmt: skip
    ok(save(client, record.pmid, 0, *kept, is_finished=True))
    (review,) = saved_reviews(served)
    assert review.indexed().medline_headings == ["Kuzel Syndrome/genetics/*surgery", own[1]]


def test_a_stale_save_changes_nothing_and_shows_the_other_reviewers(client):
    id = ok(client.post("/api/batches/text", json={"text": TEXT}))["first"]
    theirs = ok(save(client, id, 0, accept(KUZEL)))
    stale = save(client, id, 0, {"ui": KUZEL, "verdict": "rejected"}, reviewer="Bo")
    assert "Ann has changed" in refusal(stale, 409)
    assert stale.json()["current"] == theirs == ok(client.get("/api/review", params={"id": id}))


@pytest.mark.parametrize(
    ("decision", "cause"),
    [
        (accept("D000000"), "not the UI of a heading"),
        (accept(records.UIS["Humans"], subheadings=[{"ui": GENETICS}]), "that Humans takes"),
        (accept("D016454", major=True), "takes no star"),
    ],
)
def test_one_bad_decision_stops_the_whole_save(client, served, decision, cause):
    id = ok(client.post("/api/batches/text", json={"text": TEXT}))["first"]
    assert cause in refusal(save(client, id, 0, accept(KUZEL), decision), 400)
    assert "name" in refusal(save(client, id, 0, accept(KUZEL), reviewer=" "), 400)
    assert saved_reviews(served) == []


def test_a_download_says_which_records_a_person_has_reviewed(client, tmp_path):
    opened = ok(client.post("/api/batches/new", json={"count": 2}))
    decision = accept(QUORBLE, major=True, subheadings=[{"ui": SURGERY}, {"ui": GENETICS}])
    ok(save(client, opened["first"], 0, decision, is_finished=True))
    path = f"/api/batches/{opened['batch']}/file"
    for name in FORMATS:
        sent = client.get(path, params={"format": name, "finished_only": True})
        assert name == "xlsx" or QUORBLE in sent.text or "Quorble Fever" in sent.text
        assert b"not reviewed" not in sent.content and b"suggested by" not in sent.content
    for name in ("pubmed", "nbib"):
        (file := tmp_path / name).write_bytes(client.get(path, params={"format": name}).content)
        finished, untouched = read_files(file)
        assert finished.medline_headings == ["Quorble Fever/*genetics/surgery"]
        assert (finished.indexing_method, untouched.indexing_method) == ("curated", "automated")
