"""Files that are not NLM's: no record overwrites another work, and a load can be taken back."""

import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.indexing import MACHINE_NOTE
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest, unload
from metaindex.workspace.tables import CITATIONS, FILES
from metaindex.workspace.workspace import Workspace
from tests.invented import write_pubmed
from tests.workspaces import command, copy_of, rows

pytestmark = pytest.mark.usefixtures("spark")

FILES_BY_NAME = {
    "two.nbib": "PMID- 1001\nTI  - Newts in ponds\nAB  - They swim.\nMH  - Newts\n\n"
    "PMID- 1002\nTI  - Toads on roads\nAB  - They cross.\nMH  - Toads\n",
    "own.csv": "record id,title,abstract,mesh\n1001,Efts under logs,We counted efts.,Efts; Wood\n",
    "a.csv": "id,title,abstract\n9001,Survey A one,text\n9002,Survey A two,text\n",
    "b.csv": "id,title,abstract\n9001,Survey B one,other\n9003,Twin first,x\n9003,Twin second,y\n",
    "1.ris": "TY  - JOUR\nTI  - First shelf paper\nID  - 1\nER  - \n",
    "2.ris": "TY  - JOUR\nTI  - Second shelf paper\nID  - 1\nER  - \n",
    "no ids.csv": "title,abstract\nOlms in caves,They are pale.\nFrogs in bogs,They sing.\n",
}
TITLES = [
    *("Newts in ponds", "Toads on roads", "Efts under logs", "Survey A one", "Survey A two"),
    *("Survey B one", "Twin first", "Twin second", "First shelf paper", "Second shelf paper"),
    *("Olms in caves", "Frogs in bogs"),
]


def written(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def by_title(workspace):
    found = rows(workspace, CITATIONS)
    assert len({row["pmid"] for row in found}) == len({row["title"] for row in found}) == len(found)
    return {row["title"]: row for row in found}


@pytest.fixture(scope="module")
def library(tmp_path_factory, spark):
    """Clashing ids within a load, and between two."""
    folder = tmp_path_factory.mktemp("library")
    workspace, paths = Workspace.open(folder / "w", create=True), written(folder, FILES_BY_NAME)
    for load in (paths[1:5], [paths[0], *paths[5:]]):
        assert not ingest(workspace, load).refused
    return workspace


@pytest.fixture
def shelf(library, tmp_path):
    return copy_of(library, tmp_path / "w")


def test_every_work_is_kept_and_only_a_declared_pmid_is_one(library):
    found = by_title(library)
    assert sorted(found) == sorted(TITLES)
    assert {t for t, row in found.items() if row["pmid"].isdecimal()} == set(TITLES[:2])
    assert (found["Efts under logs"]["pmid"], found["Twin second"]["record_id"]) == (
        "local:1001",
        "9003",
    )


def test_later_exports_revise_the_same_work_empty_nothing_and_can_be_unloaded(shelf, tmp_path):
    before = by_title(shelf)
    later = {
        "suggested.csv": "id,title,ui,heading,score,method,problem\n"
        "1001,Efts under logs,D003715,Dengue,0.9,ranker,\n"
        "1001,Efts under logs,D006801,Humans,0.8,ranker,\n",
        "renumbered.csv": "id,title,abstract\n1,Survey A two,text\n",
        "no ids.csv": FILES_BY_NAME["no ids.csv"].replace("sing", "sing well") + "Axolotls,Grin.\n",
        "machine.nbib": f"PMID- 1002\nTI  - Toads\nMH  - *Cars/ethics\nGN  - {MACHINE_NOTE}\n",
        "titles.csv": "pmid,title\n1002,Toads on wet roads\n",
    }
    update = write_pubmed(tmp_path / "pubmed26n0009.xml", [Citation("1001", deleted=True)])
    summary = ingest(shelf, [*written(tmp_path / "later", later), update])
    found = by_title(shelf)
    assert (summary.added, summary.deleted) == (1, 1)
    assert found.keys() == {*TITLES[2:], "Axolotls", "Toads on wet roads"}
    kept = ("pmid", "abstract", "heading_names", "medline_headings", "indexing_method")
    for old, new in [("Efts under logs",) * 2, ("Toads on roads", "Toads on wet roads")]:
        assert [found[new][name] for name in kept] == [before[old][name] for name in kept]
    assert found["Frogs in bogs"]["abstract"] == "They sing well."

    with pytest.raises(InputError, match=r"names 2 loaded files; give one of [0-9a-f]{12} "):
        unload(shelf, ["no ids.csv"])
    with pytest.raises(InputError, match="no such file is loaded"):
        unload(shelf, ["absent.csv"])
    newest = [row["checksum"][:12] for row in rows(shelf, FILES) if row["load"] == 3]
    assert "1 added, 3 revised, 1 deleted" in command(shelf, "unload", *newest)
    assert by_title(shelf) == before


def test_a_file_is_loaded_again_with_other_options_or_once_overtaken(tmp_path):
    workspace = Workspace.open(tmp_path / "w", create=True)
    files = {"a.csv": "pmid,title\n1,Sjögren\n", "b.csv": "pmid,title\n1,Behçet\n"}
    files["a.csv"] += ",Ménière disease\n"
    a, b = written(tmp_path, files)
    command(workspace, "ingest", a, "--encoding=cp1252")
    assert "SjÃ¶gren" in by_title(workspace)
    assert ingest(workspace, [a, b]).files == 2
    assert by_title(workspace).keys() == {"Behçet", "Ménière disease"}
    assert ingest(workspace, [a, b]).already_loaded == 2
    assert ingest(workspace, [a]).revised == 1
    assert by_title(workspace).keys() == {"Sjögren", "Ménière disease"}
    assert len(rows(workspace, FILES)) == 2
