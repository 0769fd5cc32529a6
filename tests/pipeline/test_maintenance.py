import json
import os
import random
import time

import pyarrow as pa
from deltalake import DeltaTable
from pyspark.sql.functions import lit

from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.maintenance import maintain
from metaindex.pipeline.score.job import score
from metaindex.pipeline.spark.tables import append, read
from metaindex.workspace import storage
from metaindex.workspace.model_tables import MAPPING
from metaindex.workspace.tables import CITATIONS, EARLIER_VERSIONS, FILES, REVISIONS
from metaindex.workspace.workspace import TRAINING, Workspace
from tests.invented import write_pubmed
from tests.workspaces import baseline, command, contents, copy_of, rows

DAY = 86_400


def test_maintenance_keeps_what_the_model_and_the_next_scoring_need(night, tmp_path):
    ingested = next(copy for table, copy in night[2] if table == "files")
    workspace = copy_of(ingested, tmp_path / "my work")
    abandoned = workspace.path(TRAINING, "paper-0123456789")
    storage.write_text(f"{abandoned}/partitions", "2")
    append(
        workspace, MAPPING, read(workspace, MAPPING).withColumn("model", lit("paper-0123456789"))
    )
    done = command(workspace, "maintain", "--keep-days=0", "--json")
    assert done["abandoned_trainings"] == ["paper-0123456789"]
    assert not storage.exists(abandoned)
    assert min(done["removed_files"], done["compacted_files"]) > 0
    assert vars(score(workspace)) == night[1]["scoring"]
    # Compaction is a commit, so the scoring has reached a later version.
    assert contents(workspace) | {"scorings": []} == contents(night[0]) | {"scorings": []}
    learned_from = read(workspace, CITATIONS, 0).select("pmid", "abstract").collect()
    assert dict(learned_from) == {c.pmid: c.abstract for c in baseline()}


def backdate(folder, days_by_version):
    """Makes each commit, and the files that it wrote, so many days old."""
    for version, days in enumerate(days_by_version):
        commit, then = folder / f"_delta_log/{version:020}.json", time.time() - days * DAY
        actions = [json.loads(line) for line in commit.read_text().splitlines()]
        for kind, action in (pair for entry in actions for pair in entry.items()):
            for key in action.keys() & {"timestamp", "deletionTimestamp", "modificationTime"}:
                action[key] = int(1000 * then)
            if kind in ("add", "cdc"):
                os.utime(folder / action["path"], (then, then))
        commit.write_text("".join(f"{json.dumps(action)}\n" for action in actions))
        os.utime(commit, (then, then))
    for checksum in folder.glob("_delta_log/*.crc"):
        checksum.unlink()


def test_keep_days_keeps_exactly_the_versions_in_use_within_them(spark, tmp_path):
    made = Workspace.open(tmp_path / "made", create=True)
    ingest(made, [write_pubmed(tmp_path / "a.xml", [Citation("1", "0")])])
    for version in range(1, 4):
        spark.sql(f"UPDATE {made.sql_name(CITATIONS)} SET title = '{version}'")
    workspace = copy_of(made, tmp_path / "w")
    folder = storage.local_path(workspace.location(CITATIONS))
    # Version 0 went out of use 40 days ago, 1 went 20 days ago, and 2 went 3 days ago.
    backdate(folder, [50, 40, 20, 3])
    files = [DeltaTable(folder, version).file_uris()[0] for version in range(4)]
    storage.write_text(resumable := workspace.path(TRAINING, "paper-0123456789", "partitions"), "2")
    for days, oldest in [(30, 1), (2, 3)]:
        maintain(workspace, keep_days=days)
        assert list(map(os.path.exists, files)) == [version >= oldest for version in range(4)]
        assert read(workspace, CITATIONS, oldest).first().title == str(oldest)
    assert not list(folder.glob("_change_data/*.parquet"))
    assert storage.exists(resumable)


def ranges(workspace):
    table = DeltaTable(storage.local_path(workspace.location(CITATIONS)))
    files = pa.table(table.get_add_actions(flatten=True)).to_pylist()
    return sorted((file["min.pmid"], file["max.pmid"], file["path"]) for file in files)


def test_files_are_put_in_pmid_order_and_a_change_rewrites_only_its_own(spark, tmp_path):
    workspace, pmids = Workspace.open(tmp_path / "w", create=True), list(range(10_000, 22_000))
    random.Random(0).shuffle(pmids)
    ingest(workspace, [write_pubmed(tmp_path / "a.xml", [Citation(str(n), "Old") for n in pmids])])
    DeltaTable(storage.local_path(workspace.location(CITATIONS))).optimize.z_order(["text_hash"])
    assert maintain(workspace).compacted_files == 1
    before = ranges(workspace)
    assert [r[:2] for r in before] == [(str(n), str(n + 3999)) for n in range(10_000, 22_000, 4000)]
    change = [Citation("15000", "New"), Citation("30000", "New")]
    ingest(workspace, [write_pubmed(tmp_path / "b.xml", change)])
    assert set(before) - set(ranges(workspace)) == {before[1]}
    assert [(r["pmid"], r["title"]) for r in rows(workspace, EARLIER_VERSIONS)] == [
        ("15000", "Old")
    ]
    history = DeltaTable(storage.local_path(workspace.location(CITATIONS))).history(1)
    assert next(history)["operation"] == "MERGE"
    # Loads leave no partitions behind, so their files can be merged.
    maintain(workspace)
    assert len(read(workspace, REVISIONS).inputFiles()) == 1 < len(rows(workspace, FILES))
