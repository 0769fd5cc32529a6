import datetime
import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import rispy

from metaindex.errors import WorkspaceError
from metaindex.formats.citations.record import Citation, Original
from metaindex.formats.results.outputs import write_stream
from metaindex.formats.results.suggestions import Heading, Suggestion, Term
from metaindex.workspace.reviews.places import open_store, publish, saved_reviews
from metaindex.workspace.reviews.review import ACCEPTED, REJECTED, Entry, proposed, review_id
from metaindex.workspace.reviews.store import ConflictError, ReviewStore
from metaindex.workspace.workspace import Workspace

CITATION = Citation(
    "7", "Wheezing owls.", "They wheezed.", date=datetime.date(2024, 2, 29), declares_pmid=True,
    indexing_method="automated", heading_uis=["D9"], heading_names=["Cats"],
    publication_types=["Letter", "Review"], original=Original(authors=["Owl, A."], keywords=[]),
)  # fmt: skip
THERAPY = Term("Q000188", "drug therapy", 0.8, True)
SUGGESTION = Suggestion(
    CITATION,
    [
        Heading("D1", "Asthma", 0.9, "ranker", major=True, subheadings=[THERAPY]),
        Heading("D2", "Rats", 0.4, "ranker"),
        Heading("D3", "Mice", 0.3, "ranker"),
    ],
    publication_types=[Term("D016454", "Review", 0.7)],
    supplementary_concepts=[Term("C1", "owlamide", 0.6, kind="Chemical")],
)
REVIEW = proposed(SUGGESTION, "first-model")
ASTHMA, RATS, MICE, TYPE, CONCEPT = REVIEW.entries


def accepted(*entries):
    return [entry._replace(verdict=ACCEPTED) for entry in entries]


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open(tmp_path / "a b?#", create=True)


@pytest.fixture
def store(workspace):
    store = open_store(workspace)
    store.add([REVIEW], "owls")
    return store


def test_a_decision_keeps_who_when_and_which_model(store, workspace):
    before = datetime.datetime.now(datetime.UTC)
    store.save("7", 0, "ann", [RATS._replace(verdict=REJECTED, score=1.0)])
    store.save("7", 1, "bo", accepted(Entry("D4", "Owls", score=0.5)))
    store.add([proposed(SUGGESTION, "second-model")], "owls again")
    (review,) = saved_reviews(workspace)
    assert review.citation == CITATION
    assert [(e.name, e.score, e.reviewer, e.model) for e in review.entries if e.time] == [
        ("Rats", 0.4, "ann", "first-model"),
        ("Owls", None, "bo", "first-model"),
    ]
    assert before <= review.entries[1].time <= review.entries[-1].time == review.time


def test_a_citation_that_nobody_has_touched_takes_a_newer_models_suggestions(store):
    store.add([proposed(SUGGESTION._replace(headings=[]), "second-model")], "owls again")
    review = store.get("7")
    assert (review.model, [e.ui for e in review.entries]) == ("second-model", [TYPE.ui, CONCEPT.ui])


def test_only_what_a_finished_review_accepts_is_human_indexing(store):
    decisions = [*accepted(ASTHMA, TYPE, CONCEPT), RATS._replace(verdict=REJECTED)]
    unfinished = store.save("7", 0, "ann", decisions)
    assert unfinished.indexed() is None
    assert [heading.name for heading in unfinished.result().headings] == ["Asthma", "Mice"]
    assert store.save("7", 1, "ann", is_finished=True).indexed() == CITATION._replace(
        indexing_method="human", heading_uis=["D1"], heading_names=["Asthma"],
        medline_headings=["Asthma/*drug therapy"], publication_types=["Letter", "Review"],
        chemicals=["owlamide"], supplementary_concepts=[],
    )  # fmt: skip
    assert store.save("7", 2, "bo", is_finished=False).indexed() is None


def test_ris_of_a_finished_review_has_its_headings_in_place_of_the_records_own(store):
    review = store.save("7", 0, "ann", accepted(ASTHMA), is_finished=True)
    own = Original(ris="TY  - JOUR\nKW  - *Cats/genetics; wheeze\nowls\nTI  - Wheezing owls.")
    result = review._replace(citation=CITATION._replace(original=own)).result()
    write_stream([result], "ris", out := io.BytesIO())
    (record,) = rispy.loads(out.getvalue().decode().replace("\r", ""))
    assert record["keywords"] == ["wheeze", "owls", "Asthma/*drug therapy"]
    assert record["notes"] == ["Indexed with metaindex, and reviewed by a person."]


def test_of_reviewers_who_saw_one_revision_one_saves_and_the_rest_are_shown_it(store):
    def save(reviewer):
        try:
            return ReviewStore(store.path).save("7", 0, reviewer, accepted(RATS)).reviewer, True
        except ConflictError as conflict:
            return conflict.current.reviewer, False

    with ThreadPoolExecutor(8) as pool:
        names, saved = zip(*pool.map(save, "abcdefgh"), strict=True)
    assert sum(saved) == 1
    assert set(names) == {store.get("7").reviewer}


def test_a_row_number_is_not_taken_for_a_pmid():
    row = CITATION._replace(declares_pmid=False)
    assert review_id(row) == review_id(row._replace(pmid="8", title=" wheezing  owls.")) != "7"
    assert review_id(row) != review_id(row._replace(abstract="They did not."))


def test_removing_a_batch_keeps_what_was_saved(store):
    other = store.add([REVIEW._replace(id="8"), REVIEW._replace(id="9")], "more")
    store.save("8", 0, "ann", is_finished=True)
    assert store.batches()[0] == (other, "more", 2, 1)
    store.remove(other)
    assert store.ids() == ["7", "8"]


def test_a_store_elsewhere_reaches_the_workspace_as_whole_snapshots(store, workspace, tmp_path):
    store.save("7", 0, "ann")
    publish(store, workspace)
    outside = open_store(workspace, tmp_path / "laptop.db")
    outside.add([REVIEW], "owls")
    for revision in range(4):
        outside.save("7", revision, f"bo{revision}")
        publish(outside, workspace)
    assert [review.reviewer for review in saved_reviews(workspace)] == ["bo3"]
    _, newest = sorted(store.path.parent.glob("*.snapshot"))
    assert workspace.owns(str(newest)) and workspace.owns(str(store.path))
    assert not workspace.owns(workspace.path("reviews", "cochrane.ris"))
    newest.write_bytes(newest.read_bytes()[:5000])
    assert [review.reviewer for review in saved_reviews(workspace)] == ["bo2"]


def test_with_no_workspace_the_store_is_among_the_users_data(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert open_store(None).path == tmp_path / "metaindex" / "reviews.sqlite"
    paths = {open_store(Workspace(f"s3a://bucket/{name}")).path for name in "ab"}
    assert len(paths) == 2 and all(path.is_relative_to(tmp_path) for path in paths)


def test_other_files_are_refused_and_left_alone(store, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Not a database. " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE owls (name)")
    with closing(sqlite3.connect(store.path)) as newer:
        newer.execute("PRAGMA user_version = 99")
    causes = {notes: "cannot be used", tmp_path / "other.db": "not a file of", store.path: "newer"}
    for path, cause in causes.items():
        before = path.read_bytes()
        with pytest.raises(WorkspaceError, match=cause):
            ReviewStore(path)
        assert path.read_bytes() == before
