"""Changing a table file by file, checked by Spark's own readers and by deltalake."""

import random
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from metaindex.errors import WorkspaceError
from metaindex.formats.citations.record import Citation, to_batch
from metaindex.pipeline.ingest.hashing import SPARK_SEED, row_hashes
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.ingest.staging import OTHER_FIELDS, TEXT_FIELDS
from metaindex.pipeline.maintenance import maintain
from metaindex.pipeline.score.job import _shares
from metaindex.pipeline.spark import lookup
from metaindex.pipeline.spark.parquet import Outbox, batches_between
from metaindex.pipeline.spark.rewriting import _cut_out
from metaindex.workspace import storage
from metaindex.workspace.reading import live_files
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace
from tests.invented import write_pubmed
from tests.workspaces import copy_of, rows

PMIDS = [str(number) for number in range(100_000, 112_000)]
CUT_SCHEMA = pa.schema({"pmid": pa.string(), "title": pa.string(), "uis": pa.list_(pa.string())})
UPDATE = [
    Citation("100007", "Revised"),
    Citation("100008", deleted=True),
    Citation("111000", "Newts"),
    Citation("2", "New"),
]
AFTERWARDS = {p: "Newts" for p in PMIDS if p != "100008"} | {"100007": "Revised", "2": "New"}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, spark):
    folder = tmp_path_factory.mktemp("loaded")
    shuffled = random.Random(0).sample(PMIDS, len(PMIDS))
    ingest(
        str(folder / "w"),
        [write_pubmed(folder / "a.xml", [Citation(p, "Newts") for p in shuffled])],
    )
    return Workspace.open(folder / "w")


def titles(workspace):
    return sorted((row["pmid"], row["title"]) for row in rows(workspace, CITATIONS))


def feed(workspace, after):
    changes = workspace.changes(CITATIONS, after, workspace.version(CITATIONS))
    return sorted(map(tuple, changes.select("pmid", "title", "_change_type").collect()))


def check_update(workspace, folder):
    version = workspace.version(CITATIONS)
    ingest(workspace, [write_pubmed(folder / "update.xml", UPDATE)])
    assert feed(workspace, version) == [
        ("100007", "Newts", "update_preimage"),
        ("100007", "Revised", "update_postimage"),
        ("100008", "Newts", "delete"),
        ("2", "New", "insert"),
    ]


def test_hashes_are_sparks(spark):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("ab é蠑🦎", k=rng.randrange(70)))

    def citation():
        day = rng.choice([None, date(1970, 1, 1) + timedelta(rng.randint(-30_000, 30_000))])
        uis, names = ([text() for _ in range(rng.randrange(3))] for _ in range(2))
        return Citation(
            "1", text(), text(), "", text(), day, text(), "", uis, names, rng.randrange(9)
        )

    batch = to_batch(citation() for _ in range(300)).select(TEXT_FIELDS + OTHER_FIELDS)[7:]
    theirs = spark.createDataFrame(pa.table(batch)).selectExpr("xxhash64(*)").collect()
    ours = row_hashes(batch.columns, np.full(len(batch), SPARK_SEED))
    assert ours.tolist() == [row[0] for row in theirs]


def test_a_change_rewrites_only_the_file_that_holds_it(loaded, tmp_path):
    workspace = copy_of(loaded, tmp_path / "w")
    before = sorted(live_files(workspace, CITATIONS), key=lambda file: file.low)
    assert [(f.low, f.high) for f in before] == [
        (PMIDS[n], PMIDS[n + 3999]) for n in (0, 4000, 8000)
    ]
    check_update(workspace, tmp_path)
    assert titles(workspace) == sorted(AFTERWARDS.items())
    assert set(before) - set(live_files(workspace, CITATIONS)) == {before[0]}
    # Three readers of Parquet that share no code: Arrow's, above, and then Rust's and Java's.
    by_rust = DeltaTable(tmp_path / "w/tables/citations").to_pyarrow_table(engine="datafusion")
    by_java = workspace.read(CITATIONS).toArrow()
    for found in (by_rust, by_java):
        assert found.cast(CITATIONS.arrow_schema).sort_by("pmid").to_pylist() == rows(
            workspace, CITATIONS
        )
    # Spark skips files by their statistics.
    assert workspace.read(CITATIONS).where("pmid IN ('2', '100007', '103999')").count() == 3


def test_large_files_of_sparks_own_are_cut_down_by_a_change_or_by_maintenance(loaded, tmp_path):
    workspace = copy_of(loaded, tmp_path / "w")
    halves = workspace.read(CITATIONS).repartitionByRange(2, "pmid")
    workspace.replace_where(CITATIONS, halves, "true")
    # As MERGE does, this leaves a column in the file that the table does not have.
    workspace.delta(CITATIONS).update("pmid = '100001'", {"source_file": "'other'"})
    check_update(workspace, tmp_path)
    assert sorted(f.rows // 2000 for f in live_files(workspace, CITATIONS))[:3] == [0, 1, 1]
    version = workspace.version(CITATIONS)
    assert maintain(workspace).compacted_files >= 2
    assert all(2000 <= file.rows <= 4000 for file in live_files(workspace, CITATIONS))
    assert titles(workspace) == sorted(AFTERWARDS.items())
    assert feed(workspace, version) == []


def test_rows_that_a_deletion_vector_hides_stay_gone(loaded, tmp_path):
    workspace = copy_of(loaded, tmp_path / "w")
    change = "SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
    workspace.spark.sql(f"ALTER TABLE {workspace.sql_name(CITATIONS)} {change}")
    workspace.delta(CITATIONS).delete("pmid = '100003'")
    assert list(tmp_path.glob("w/tables/citations/deletion_vector*"))
    check_update(workspace, tmp_path)
    found = workspace.read(CITATIONS).select("pmid", "title").collect()
    assert sorted(map(tuple, found)) == sorted(AFTERWARDS.items() - {("100003", "Newts")})


def test_a_table_with_an_added_column_is_refused(loaded, tmp_path):
    workspace = copy_of(loaded, tmp_path / "w")
    workspace.spark.sql(f"ALTER TABLE {workspace.sql_name(CITATIONS)} ADD COLUMN note string")
    with pytest.raises(WorkspaceError, match="citations: its columns have been altered"):
        ingest(workspace, [write_pubmed(tmp_path / "update.xml", UPDATE)])


@pytest.mark.parametrize("seed", range(12))
def test_rows_are_cut_out_of_a_file_whatever_groups_they_are_in(tmp_path, seed):
    """Repeatedly, until none is left."""
    rng, outbox = random.Random(seed), Outbox(tmp_path)
    left = [
        {"pmid": pmid, "title": "é" * rng.randrange(300), "uis": ["D1"] * rng.randrange(3)}
        for pmid in PMIDS[: rng.choice([2, 140, 150, 1500])]
    ]
    file = outbox.write(None, pa.Table.from_pylist(left, CUT_SCHEMA), 160)
    while True:
        start = rng.choice([0, rng.randrange(len(left))])
        places = {*range(start, len(left))[: rng.choice([1, 25, 999])], rng.randrange(len(left))}
        outbox.files.clear()
        lost = _cut_out(file, tmp_path / file.name, np.array(sorted(places)), outbox)
        assert lost.to_pylist() == [left[place] for place in sorted(places)]
        if not (left := [row for place, row in enumerate(left) if place not in places]):
            break
        ((_, file),) = outbox.files
        assert pq.read_table(tmp_path / file.name).to_pylist() == left
        assert (file.rows, file.low, file.high) == (len(left), left[0]["pmid"], left[-1]["pmid"])
    assert not outbox.files


def test_each_row_is_found_once_however_the_keys_come(tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "KEYS_AT_ONCE", 40)
    rng, outbox = random.Random(0), Outbox(tmp_path)
    held = sorted(rng.choices([*PMIDS[:400], "é", "9" * 5000], k=2000))
    file = outbox.write(None, pa.table({"pmid": held}), 1600)
    asked = [[*rng.sample(PMIDS[100:500:3], 30), "9" * 5000] for _ in range(5)]
    keys = [outbox.write(None, pa.table({"pmid": own})) for own in asked]
    lookup._search(lookup._Search("found", [file], [], keys), storage.local_path, outbox)
    outbox.flush()
    found = pq.read_table(tmp_path / outbox.files[-1][1].name).to_pylist()
    wanted = [(n, pmid) for n, pmid in enumerate(held) if any(pmid in own for own in asked)]
    assert sorted((row["row"], row["pmid"]) for row in found) == wanted


@pytest.mark.parametrize("count", [1, 2, 7, 50])
def test_scoring_tasks_share_out_each_row_once(tmp_path, count):
    outbox = Outbox(tmp_path)
    for start, stop in [(0, 1), (1, 5000), (5000, 5003), (5003, 12_000)]:
        outbox.write(None, pa.table({"pmid": PMIDS[start:stop]}))
    shared = [
        pmid
        for task in _shares([file for _, file in outbox.files], count)
        for file, start, stop in task
        for batch in batches_between(tmp_path / file.name, ["pmid"], start, stop)
        for pmid in batch["pmid"].to_pylist()
    ]
    assert shared == PMIDS
