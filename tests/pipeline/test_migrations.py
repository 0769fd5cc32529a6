"""A workspace that the last release made opens whole, and goes on working."""

import json

import pytest
from deltalake import DeltaTable

from metaindex.pipeline.ingest.job import ingest, unload
from metaindex.pipeline.nightly import nightly
from metaindex.pipeline.runs import job
from metaindex.pipeline.score.job import score
from metaindex.workspace import model_cache
from metaindex.workspace.model_tables import AUDITS, PREDICTIONS, TABLES
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import FORMAT_VERSION, Workspace
from tests.released import unpack
from tests.workspaces import command, contents, copy_of, crash_copies, rows


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, spark):
    """The released folder, its workspace once upgraded, and its copies at each commit."""
    folder = unpack(tmp_path_factory.mktemp("released"))
    workspace = Workspace.open(folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_cache, "cache_dir", lambda: folder / "cache")
        with crash_copies(workspace, folder / "crashed") as copies, job(workspace, "nothing"):
            pass
        yield folder, workspace, copies


def test_reading_changes_nothing(released):
    workspace = Workspace.open(released / "workspace")
    assert len(command(workspace, "models", "list", "--json")) == 1
    said = command(workspace, "suggest", released / "inputs/unseen.xml", "--format=jsonl")
    assert '"headings"' in said
    assert workspace.stamp() == {"format": 1}


def test_every_row_survives_and_every_table_gains_its_columns(upgraded):
    folder, workspace, _ = upgraded
    assert workspace.stamp() == {"format": FORMAT_VERSION}
    for table in (CITATIONS, PREDICTIONS, AUDITS):
        before = json.loads((folder / f"outputs/{table.name}.json").read_text())
        after = [{name: row[name] for name in before[0]} for row in rows(workspace, table)]
        as_text = [sorted(json.dumps(r, default=str) for r in own) for own in (before, after)]
        assert as_text[0] == as_text[1]
    for table in filter(workspace.has, TABLES):
        found = DeltaTable(folder / "workspace/tables" / table.name).to_pandas()
        assert set(found.columns) == set(table.names)


def test_an_upgrade_that_is_cut_short_goes_on(upgraded):
    _, whole, copies = upgraded
    for name in ("files", "revisions", "predictions"):
        workspace = next(copy for table, copy in copies if table == name)
        assert workspace.stamp() == {"format": FORMAT_VERSION, "upgrading_from": 1}
        with job(workspace, "nothing"):
            assert contents(workspace) == contents(whole)


def test_nights_go_on_and_old_files_are_parsed_again(upgraded, tmp_path):
    folder, workspace = upgraded[0], copy_of(upgraded[1], tmp_path / "w")
    inputs, before = folder / "inputs", {row["pmid"]: row for row in rows(workspace, CITATIONS)}
    quiet = nightly(workspace, str(inputs / "updates"))
    assert (quiet.ingest.already_loaded, quiet.scoring.scored, quiet.exit_code) == (2, 0, 0)
    assert nightly(workspace, str(inputs / "later")).scoring.removed == 1
    live = {row["pmid"]: row for row in rows(workspace, CITATIONS)}
    assert (before["103"]["version"], live["103"]["version"], "108" in live) == (2, 1, False)

    ingest(workspace, [inputs / "baseline", inputs / "updates", inputs / "own"])
    parsed = {row["pmid"]: row for row in rows(workspace, CITATIONS)}
    assert sorted(r["title"] for r in parsed.values()) == sorted(r["title"] for r in live.values())
    assert before["101"]["doi"] is None and parsed["101"]["doi"] == ""
    # The row number that passed for a PMID no longer does.
    assert "9001" not in parsed and parsed["local:9001"]["title"] == before["9001"]["title"]
    score(workspace)
    assert {row["pmid"] for row in rows(workspace, PREDICTIONS)} == parsed.keys()


def test_an_old_load_can_be_unloaded_or_undone_by_a_restore(upgraded, tmp_path):
    folder, workspace = upgraded[0], copy_of(upgraded[1], tmp_path / "w")
    table = DeltaTable(tmp_path / "w/tables/citations")
    last_load = max(c["version"] for c in table.history() if "userMetadata" not in c)
    table.restore(last_load - 1)
    assert nightly(workspace, str(folder / "inputs/updates")).ingest.files == 1
    assert unload(workspace, ["numbered.csv"])["deleted"] == 2
    before = {row["pmid"] for row in rows(upgraded[1], CITATIONS)}
    assert {row["pmid"] for row in rows(workspace, CITATIONS)} == before - {"9001", "9002"}
