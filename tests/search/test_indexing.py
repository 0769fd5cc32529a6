import json
from pathlib import Path

import pytest

from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.search.index.indexing import build_index
from metaindex.search.index.store import Sources
from metaindex.search.patient import Patient
from metaindex.search.presets import find_presets
from metaindex.search.searcher import Searcher
from metaindex.workspace.workspace import Workspace
from tests.invented import write_pubmed
from tests.search.invented import trial_json


def titles(searcher, task="abstracts"):
    hits = searcher.rank(Patient.parse("melanoma"), *find_presets("default", task))
    return {d.id: d.title for d in searcher.index(task).documents([name for name, _ in hits])}


def melanoma(*pmids, edition="old", **fields):
    return [Citation(pmid, f"Melanoma, {edition}", **fields) for pmid in pmids]


def test_reindexing_follows_changes_and_a_failure_changes_nothing(spark, tmp_path):
    workspace, folder = str(tmp_path / "w"), tmp_path / "in"
    stored = [*melanoma("1", "2"), *melanoma("3", deleted=True)]
    ingest(workspace, [write_pubmed(tmp_path / "pubmed25n0002.xml", stored)])
    write_pubmed(folder / "pubmed25n0001.xml", melanoma("1", "3", "4", "5", edition="older"))
    studies = [trial_json(1, "New", "2024-02-01"), trial_json(1, "Old", "2023-02-01")]
    (folder / "a.json").write_text(json.dumps(studies))
    (folder / "b.json").write_text(json.dumps(trial_json(2, "Withdrawn")))
    build_index(workspace, Sources([str(folder)]))
    first = Searcher(workspace)
    before = titles(first)
    assert before == {
        **dict.fromkeys("12", "Melanoma, old"),
        **dict.fromkeys("45", "Melanoma, older"),
    }
    assert titles(first, "trials") == {"NCT00000001": "New", "NCT00000002": "Withdrawn"}

    update = [*melanoma("1", "3", edition="new"), *melanoma("2", "4", deleted=True)]
    whole = write_pubmed(folder / "pubmed25n0003.xml", update).read_bytes()
    (folder / "pubmed25n0003.xml").write_bytes(whole[:-20])
    (folder / "b.json").unlink()
    with pytest.raises(InputError, match=r"pubmed25n0003\.xml, line \d+: the XML is cut off"):
        build_index(workspace, Sources())
    assert titles(Searcher(workspace)) == before
    assert {p.name for p in Path(workspace, "search").iterdir()} == {
        "current.json",
        first.manifest.generation,
    }

    (folder / "pubmed25n0003.xml").write_bytes(whole)
    build_index(workspace, Sources())
    second = Searcher(workspace)
    assert titles(second) == {**dict.fromkeys("13", "Melanoma, new"), "5": "Melanoma, older"}
    assert titles(second, "trials") == {"NCT00000001": "New"}
    assert titles(first) == before


def test_a_workspace_that_only_hadoop_can_open(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    settings = spark.sparkContext._jsc.hadoopConfiguration()
    settings.set("fs.viewfs.mounttable.search.link./data", tmp_path.as_uri())
    write_pubmed(tmp_path / "in.xml", [*melanoma("1", edition="new", version=2), *melanoma("1")])
    build_index("viewfs://search/data/w", Sources(["viewfs://search/data/in.xml"]))
    searcher = Searcher("viewfs://search/data/w")
    assert titles(searcher) == {"1": "Melanoma, new"}
    with pytest.raises(WorkspaceError, match="has no trials"):
        searcher.index("trials")


def test_no_index_and_an_index_of_another_format(tmp_path, embedded):
    Workspace.open(tmp_path, create=True)
    with pytest.raises(WorkspaceError, match="has no search index"):
        Searcher(tmp_path)
    manifest = json.loads(Path(embedded, "search/current.json").read_text())
    (tmp_path / "search").mkdir()
    for change, message in (({"format": 99}, "another release"), ({}, "index is damaged")):
        (tmp_path / "search/current.json").write_text(json.dumps(manifest | change))
        with pytest.raises(WorkspaceError, match=message):
            Searcher(tmp_path)
