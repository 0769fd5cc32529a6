"""Whole records through ingest, train, score, audit and the report, on Spark."""

from collections import Counter

import pytest

from metaindex.formats.results.outputs import write_suggestions
from metaindex.mesh.complete import PARTS
from metaindex.model.suggesting import Suggester
from metaindex.workspace.model_tables import AUDITS, PREDICTIONS
from metaindex.workspace.opening import open_model
from metaindex.workspace.workspace import Workspace
from tests import invented
from tests.complete import records
from tests.complete.records import UNSEEN, as_nbib, gold_of, items_of, main_headings_only
from tests.workspaces import command, rows


def write_concepts(path):
    concepts = "".join(
        f"<SupplementalRecord><SupplementalRecordUI>{ui}</SupplementalRecordUI>"
        f"<SupplementalRecordName><String>{name}</String></SupplementalRecordName>"
        "<HeadingMappedToList><HeadingMappedTo><DescriptorReferredTo>"
        f"<DescriptorUI>*{mapped[0]}</DescriptorUI></DescriptorReferredTo></HeadingMappedTo>"
        "</HeadingMappedToList></SupplementalRecord>"
        for ui, name, mapped in records.CONCEPTS
    )
    path.write_text(f"<SupplementalRecordSet>{concepts}</SupplementalRecordSet>")
    return path


def test_whole_records_are_learned_stored_and_audited(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    workspace = Workspace.open(tmp_path / "w", create=True)
    descriptors = invented.write_mesh(tmp_path / "desc2024.xml", records.DESCRIPTORS)
    mesh = ["--mesh", descriptors, "--mesh", write_concepts(tmp_path / "supp2024.xml")]
    waiting = [main_headings_only(each)._replace(heading_names=[]) for each in UNSEEN]
    (tmp_path / "a.nbib").write_text(as_nbib([*records.TRAINING, *waiting]))
    command(workspace, "ingest", *mesh, tmp_path / "a.nbib")
    manifest = command(workspace, "train", "--set", "methods=ranker", "--set", "folds=3", "--json")
    assert [manifest["complete"][part]["citations"] for part in PARTS] == [200] * 4

    command(workspace, "score")
    suggestions = Suggester(open_model(workspace.uri, None).indexer).suggest(UNSEEN)
    stored = {(row["pmid"], row["ui"]): row for row in rows(workspace, PREDICTIONS)}
    for each in suggestions:
        for heading in each.headings:
            row = stored[each.citation.pmid, heading.ui]
            assert (row["medline"], row["major"]) == (heading.medline, heading.major)
            scores = [term.score for term in heading.subheadings]
            assert [term["score"] for term in row["subheadings"]] == pytest.approx(scores, abs=1e-3)
            for part in PARTS[2:]:
                assert [term["ui"] for term in row[part]] == [t.ui for t in getattr(each, part)]

    (tmp_path / "b.nbib").write_text(
        as_nbib([*UNSEEN[:100], *map(main_headings_only, UNSEEN[100:])])
    )
    # Our own output comes first, and must lend nothing to the people's records that follow it.
    write_suggestions(suggestions, "nbib", tmp_path / "ours.nbib")
    command(workspace, "ingest", tmp_path / "ours.nbib", tmp_path / "b.nbib")
    audit = command(workspace, "score", "--json")["audit"]
    wanted = Counter()
    for each in suggestions[:100]:
        for part in PARTS:
            given, gold = items_of(each)[part], gold_of(each.citation)[part]
            for name, found in {"tp": given & gold, "fp": given - gold, "fn": gold - given}.items():
                wanted[f"audit_{part}_{name}"] += len(found)
    assert {name: audit[name] for name in wanted} == wanted
    assert all(wanted[f"audit_{part}_tp"] for part in PARTS)
    assert sum(row["subheadings"] is None for row in rows(workspace, AUDITS)) == 20

    evaluation = command(workspace, "evaluate", "--json")["complete"]
    assert [evaluation[part]["tp"] for part in PARTS] == [wanted[f"audit_{p}_tp"] for p in PARTS]
    command(workspace, "score", "--all", "--limit", "1")
    assert max(Counter(row["pmid"] for row in rows(workspace, PREDICTIONS)).values()) == 1
