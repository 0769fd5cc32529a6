"""Whatever a data engineer does to the tables, from Spark or deltalake, the next night runs."""

from datetime import UTC, datetime
from operator import itemgetter

import pytest
from deltalake import DeltaTable, Field

from metaindex.errors import MetaindexError
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.maintenance import maintain
from metaindex.pipeline.nightly import nightly
from metaindex.pipeline.score.job import score
from metaindex.workspace import storage
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import MODEL_LOG, PREDICTIONS, TABLES
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import CITATIONS, FILES, REJECTS, RUNS
from tests.invented import write_pubmed
from tests.workspaces import after_the_night, copy_of, headings_from, rows, stored_headings

EDITED = "On bazel syndrome."


def delta(workspace, table):
    return DeltaTable(storage.local_path(workspace.location(table)).as_uri())


def run_sql(spark, workspace, table, *statements):
    for statement in statements:
        spark.sql(statement.format(workspace.sql_name(table)))


def assert_in_line(workspace, citations):
    texts = {row["pmid"]: row["abstract"] for row in rows(workspace, CITATIONS)}
    assert texts == {citation.pmid: citation.abstract for citation in citations}
    assert stored_headings(workspace) == headings_from(open_stored(workspace)[0], citations)


def edit_with_spark(spark, workspace, partly_deleted):
    add = "ALTER TABLE {} ADD COLUMN mine string", "UPDATE {} SET mine = 'kept'"
    run_sql(spark, workspace, CITATIONS, *add, "DELETE FROM {} WHERE pmid = '50'")
    edit = f"UPDATE {{}} SET abstract = '{EDITED}' WHERE pmid IN ('51', '21')"
    check = "ALTER TABLE {} ADD CONSTRAINT not_2009 CHECK (pmid != '2009')"
    run_sql(spark, workspace, CITATIONS, edit, check, "OPTIMIZE {}", "VACUUM {}")
    run_sql(spark, workspace, PREDICTIONS, *add, f"DELETE FROM {{}} WHERE {partly_deleted}")
    run_sql(spark, workspace, PREDICTIONS, "UPDATE {} SET score = 0 WHERE pmid = '54'")
    for table in (FILES, RUNS):
        run_sql(spark, workspace, table, add[0])


def edit_with_deltalake(_, workspace, partly_deleted):
    for table in (CITATIONS, PREDICTIONS, FILES, RUNS):
        delta(workspace, table).alter.add_columns([Field("mine", "string")])
        delta(workspace, table).update(new_values={"mine": "kept"})
    citations, predictions = delta(workspace, CITATIONS), delta(workspace, PREDICTIONS)
    citations.delete("pmid = '50'")
    citations.update(new_values={"abstract": EDITED}, predicate="pmid IN ('51', '21')")
    citations.alter.add_constraint({"not_2009": "pmid != '2009'"})
    citations.optimize.z_order(["journal"])
    predictions.delete(partly_deleted)
    predictions.update(new_values={"score": 0.0}, predicate="pmid = '54'")
    for table in filter(workspace.has, TABLES):
        delta(workspace, table).optimize.compact()
        delta(workspace, table).vacuum(0, dry_run=False, enforce_retention_duration=False)


@pytest.mark.parametrize("edit", [edit_with_spark, edit_with_deltalake])
def test_edits_columns_and_constraints(spark, workspace, night, home, edit):
    pairs = [(pmid, ui) for pmid, ui, *_ in stored_headings(workspace) if pmid > "60"]
    pmid, ui = next(a for a, b in zip(pairs, pairs[1:], strict=False) if a[0] == b[0])  # noqa: RUF007
    edit(spark, workspace, f"pmid = '52' OR (pmid = '{pmid}' AND ui = '{ui}')")
    done = nightly(workspace, str(home / "updates"))

    # NLM sends 21 again as it was, which replaces the edit.
    edited = [c._replace(abstract=EDITED) if c.pmid == "51" else c for c in after_the_night()]
    assert_in_line(workspace, [c for c in edited if c.pmid not in ("50", "2009")])
    assert done.exit_code == 0 and done.scoring.scored < 30
    assert done.scoring.audit == night[1]["scoring"]["audit"]
    assert [(r["pmid"], r["reason"]) for r in rows(workspace, REJECTS)] == [
        ("2009", "breaks the constraint not_2009")
    ]
    mine = {row["pmid"]: row["mine"] for row in rows(workspace, CITATIONS)}
    assert (mine["1"], mine["100"], mine["2001"]) == ("kept", "kept", None)
    if edit is edit_with_deltalake:
        score(workspace, everything=True)
        maintain(workspace, keep_days=0)
    assert {r["mine"] for r in rows(workspace, PREDICTIONS) if r["pmid"] == "54"} == {"kept"}


@pytest.mark.parametrize("engine", ["spark", "deltalake"])
def test_a_load_that_a_restore_undid_is_applied_again(spark, scored, night, home, tmp_path, engine):
    workspace, before = copy_of(night[0], tmp_path / "w"), scored.version(CITATIONS)
    run_sql(spark, workspace, CITATIONS, "ALTER TABLE {} ADD COLUMN mine string")
    if engine == "spark":
        run_sql(spark, workspace, CITATIONS, f"RESTORE TABLE {{}} TO VERSION AS OF {before}")
    else:
        log = storage.local_path(workspace.location(CITATIONS)) / f"_delta_log/{before:020}.json"
        delta(workspace, CITATIONS).restore(datetime.fromtimestamp(log.stat().st_mtime + 0.1, UTC))
        delta(workspace, PREDICTIONS).restore(0)
    done = nightly(workspace, str(home / "updates"))
    assert (done.ingest.files, done.exit_code) == (2, 0)
    assert_in_line(workspace, after_the_night())
    assert nightly(workspace, str(home / "updates")).ingest.already_loaded == 2


def test_with_deletion_vectors_a_night_uses_them(spark, workspace, night, home):
    turn_on = "ALTER TABLE {} SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
    for table in (CITATIONS, PREDICTIONS, RUNS, MODEL_LOG):
        run_sql(spark, workspace, table, turn_on)
    run_sql(spark, workspace, RUNS, "OPTIMIZE {}", "DELETE FROM {} WHERE job = 'train'")
    assert sorted(read_table(workspace, RUNS)["job"].to_pylist()) == ["ingest", "score"]
    nightly(workspace, str(home / "updates"))
    maintain(workspace, keep_days=0)
    for table in (CITATIONS, PREDICTIONS):
        assert list(storage.local_path(workspace.location(table)).glob("deletion_vector*"))
        assert sorted(rows(workspace, table), key=itemgetter(*table.key)) == rows(night[0], table)


def test_a_constraint_that_predictions_break_is_named_in_one_line(spark, workspace, tmp_path):
    check = "ALTER TABLE {} ADD CONSTRAINT not_3000 CHECK (pmid != '3000')"
    run_sql(spark, workspace, PREDICTIONS, check)
    write_pubmed(tmp_path / "new/pubmed24n0002.xml", [Citation("3000", EDITED)])
    with pytest.raises(MetaindexError, match=r"^CHECK constraint not_3000 [^\n]*drop the [^\n]*$"):
        nightly(workspace, str(tmp_path / "new"))
