import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from annif_client import AnnifClient
from prometheus_client.parser import text_string_to_metric_families

from metaindex.formats.results.outputs import FORMATS
from metaindex.methods.imported import index_predictions
from metaindex.serve import limits
from metaindex.serve.routes.answers import FILE_KINDS
from metaindex.serve.service import Service
from tests import tiny
from tests.complete import records
from tests.model.test_reasons import every_heading, with_row
from tests.serve.running import (
    AWAITING,
    INDEXED,
    KUZEL,
    QUORBLE,
    TEXT,
    client_of,
    indexer,
    ok,
    refusal,
)
from tests.workspaces import command

NBIB = records.as_nbib(INDEXED[:6]).encode()
OPTIONS = [
    {},
    {"point": "broad", "limit": 3},
    {"threshold": 0.05, "include": ["C", "Rats"], "exclude": ["Bazel Syndrome"]},
    {"most_specific": True, "explain": True, "why_not": ["Quorble Fever"]},
    {"review": True},
]


def flags(options):
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            yield f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")


def printed(workspace, *arguments):
    lines = command(workspace, "suggest", "--format=jsonl", *arguments).splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and each.labels == labels)


def test_each_way_of_asking_answers_as_the_command_does(client, served, tmp_path):
    (file := tmp_path / "seeds.nbib").write_bytes(NBIB)
    fields = [
        {"pmid": c.pmid, "title": c.title, "abstract": c.abstract, "journal": c.journal}
        | {"headings": c.medline_headings}
        for c in INDEXED[:6]
    ]
    (lines := tmp_path / "seeds.jsonl").write_text("\n".join(map(json.dumps, fields)))
    for options in OPTIONS:
        one = ok(client.post("/api/suggest", json={"text": TEXT, **options}))
        assert [one] == printed(served, "--text", TEXT, *flags(options))
        several = ok(client.post("/api/suggest/batch", json={"citations": fields, **options}))
        assert several["results"] == printed(served, lines, *flags(options))
        sent = client.post("/api/suggest/file", data=options, files={"file": gzip.compress(NBIB)})
        assert list(map(json.loads, sent.iter_lines())) == printed(served, file, *flags(options))


def test_a_file_comes_back_in_every_format(client, served, tmp_path):
    (file := tmp_path / "seeds.nbib").write_bytes(NBIB)
    assert set(FILE_KINDS) == set(FORMATS)
    for name in set(FORMATS) - {"xlsx"}:
        command(served, "suggest", file, "--format", name, "-o", out := tmp_path / name)
        sent = client.post("/api/suggest/file", data={"format": name}, files={"file": NBIB})
        assert sent.content == out.read_bytes(), name
    one = client.post("/api/suggest", json={"text": TEXT, "format": "nbib"})
    assert "MH  - Kuzel Syndrome/*drug therapy" in one.text


def test_a_table_is_read_as_told_and_gets_its_column(client):
    table = "Headline;Shelf\nKuzel syndrome in Zürich;4\n".encode("latin-1")
    files = {"file": ("../my ü.csv", table)}
    options = {"encoding": "latin-1", "add_column": True}
    assert "my ü.csv" in refusal(client.post("/api/suggest/file", data=options, files=files), 400)
    options["column"] = "title=Headline"
    sent = client.post("/api/suggest/file", data=options, files=files)
    assert sent.text.startswith("Headline;Shelf;Suggested MeSH") and "Kuzel Syndrome" in sent.text
    assert sent.headers["content-disposition"].endswith("''my%20%C3%BC-mesh.csv")


def test_imported_predictions_come_with_the_file(tmp_path):
    arrays = index_predictions([], indexer().vocabulary)[0] | every_heading(indexer())[0]
    recipe = {"name": "mti", "kind": "import", "options": {"fallback": "ranker"}}
    importing = with_row(indexer(), QUORBLE, [recipe], {"mti": [arrays]}, method="mti")
    with client_of(Service(None, str(tiny.write_file(tmp_path / "model", importing)))) as client:
        listed = f"pmid,heading\n{INDEXED[1].pmid},Quorble Fever\n"
        sent, misnamed = (
            client.post("/api/suggest/file", files={"file": NBIB, "imports": (name, listed)})
            for name in ("mti.csv", "other.csv")
        )
    assert [QUORBLE in line for line in sent.iter_lines()] == [at == 1 for at in range(6)]
    assert "named 'other'" in refusal(misnamed, 400)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"text": " "}, "no title or abstract"),
        ({"text": TEXT, "title": "Another"}, "not both"),
        ({"text": TEXT, "limt": 3}, "limt"),
        ({"text": TEXT, "include": ["Owls"]}, "'Owls' is not a branch"),
        ({"text": TEXT, "format": "ris", "explain": True}, "no place for"),
        ({"text": "\ud800"}, "text"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, body, cause):
    as_json = {"content-type": "application/json"}
    response = client.post("/api/suggest", content=json.dumps(body), headers=as_json)
    assert cause in refusal(response, 400)


def test_a_bad_citation_keeps_its_place_in_a_batch(client):
    citations = [{"id": "a", "text": TEXT}, {}, {"abstract": "We dosed rats."}]
    results = ok(client.post("/api/suggest/batch", json={"citations": citations}))["results"]
    assert [(r["id"], "problem" in r) for r in results] == [
        ("a", False),
        ("text#2", True),
        ("text#3", False),
    ]


def test_requests_that_share_a_run_get_their_own_headings(client, service, monkeypatch):
    def ask(at):
        body = {"id": str(at), "text": AWAITING[at].abstract, "limit": 2 + at % 2}
        found = ok(client.post("/api/suggest", json=body))
        return found["id"], [heading["ui"] for heading in found["headings"]]

    alone = list(map(ask, range(12)))
    assert metric(client, "metaindex_passes_total") == 12
    # The model is kept busy until all have asked.
    all_asked = threading.Event()
    service.batcher._shared_thread.submit(all_asked.wait, 30)
    with ThreadPoolExecutor(12) as pool:
        together = pool.map(ask, range(12))
        while metric(client, "metaindex_citations_total") < 24:
            pass
        all_asked.set()
        assert list(together) == alone
    assert metric(client, "metaindex_passes_total") <= 12 + 4
    assert metric(client, "metaindex_requests_total", route="/api/suggest", status="200") == 24


def test_a_file_past_the_limit_is_refused(client, monkeypatch):
    for name, value in (("FILE_RECORDS", 5), ("UPLOAD_CHARACTERS", 2000)):
        with monkeypatch.context() as patch:
            patch.setattr(limits, name, value)
            assert "in parts" in refusal(
                client.post("/api/suggest/file", files={"file": NBIB}), 413
            )


def test_headings_are_found_by_prefix_entry_term_and_ui(client):
    def find(typed):
        found = ok(client.get("/api/headings", params={"q": typed, "limit": 2}))
        return [(each["name"], each.get("entry_term")) for each in found]

    assert find("kuz") == find(KUZEL.lower()) == [("Kuzel Syndrome", None)]
    assert find("syndr, KÚZ") == [("Kuzel Syndrome", None)]
    assert find("elder") == [("Aged", "Elderly")]
    assert find("rat") == [("Rats", "Rat")]
    assert find("randomized")[0] == ("Randomized Controlled Trial", None)
    assert find("uzel") == find("(") == []
    described = ok(client.get(f"/api/headings/{KUZEL}"))
    assert [each["name"] for each in described["broader"]] == ["Invented Diseases"]
    assert len(ok(client.get(f"/api/headings/{described['broader'][0]['ui']}"))["narrower"]) == 13
    assert ok(client.get(f"/api/headings/{records.UIS['Humans']}"))["subheadings"] == []


def test_annifs_client_works(client, served):
    annif = AnnifClient(f"{client.base_url}/v1/")
    assert annif.api_info["version"]
    assert annif.projects == [annif.get_project("mesh")]
    with pytest.raises(ValueError, match="'yso-en' not found"):
        annif.suggest("yso-en", TEXT)
    results = annif.suggest("mesh", TEXT)
    (broad,) = printed(served, "--text", TEXT, "--point=broad")
    assert [(r["uri"], r["label"], r["score"]) for r in results] == [
        (f"http://id.nlm.nih.gov/mesh/{h['ui']}", h["name"], h["score"]) for h in broad["headings"]
    ]
    assert annif.suggest("mesh", TEXT, limit=2) == results[:2]
    assert annif.suggest("mesh", TEXT, threshold=1) == [r for r in results if r["score"] == 1]
    assert annif.suggest("mesh", "") == []
    assert "form" in refusal(client.post("/v1/projects/mesh/suggest", json={"text": TEXT}), 400)
    title, abstract = TEXT.split("\n")
    documents = [{"text": abstract, "metadata": {"title": title}, "document_id": "a"}, {"text": ""}]
    assert annif.suggest_batch("mesh", documents, limit=2) == [
        {"results": results[:2], "document_id": "a"},
        {"results": [], "document_id": None},
    ]
