"""Finds what has happened to the citations since they were last scored."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.formats.citations.record import CURATED, HUMAN
from metaindex.pipeline.spark.parquet import Outbox
from metaindex.pipeline.spark.tasks import run_partitions
from metaindex.pipeline.train.split import FIELDS, LABELS, is_labelled
from metaindex.progress import note
from metaindex.workspace.model_tables import PREDICTIONS
from metaindex.workspace.reading import commit_digest
from metaindex.workspace.tables import CITATIONS, DataFile
from metaindex.workspace.workspace import Workspace

SCORED_COLUMNS = (*FIELDS, "source_file", "text_hash")
INDEXED = pa.schema(
    [CITATIONS.arrow_schema.field(name) for name in ("pmid", *LABELS, "indexing_method")]
).append(pa.field("citations_version", pa.int64()))
FEED_IS_GONE = re.compile(r"FileNotFound|FILE_NOT_EXIST|FILE_NOT_FOUND|DELTA_MISSING_CHANGE_DATA")


class Pending(NamedTuple):
    """Scratch files of citations as they now stand."""

    # The PMIDs whose stored predictions must go, and those of them that have not been deleted.
    stale: list[DataFile]
    to_score: list[DataFile]
    # Scored before, and indexed by people since.
    indexed: list[DataFile]


def find_pending(workspace: Workspace, last: dict[str, Any], version: int, scratch: str) -> Pending:
    """From the change feed, which is the size of the changes; failing that, from both tables."""
    after = last["citations_version"]
    if commit_digest(workspace, CITATIONS, after) == last["citations_commit"]:
        try:
            return _fixed(_from_feed(workspace, after, version), scratch)
        except (PySparkException, Py4JJavaError) as error:
            if not FEED_IS_GONE.search(str(error)):
                raise
    note(
        "The changes since the last scoring are no longer on record, so every citation's text is"
        " compared with what was scored. Indexing that came in that time is not audited."
    )
    return _fixed(_from_hashes(workspace, version), scratch)


def _fixed(rows: DataFrame, scratch: str) -> Pending:
    done = run_partitions(rows.where("stale OR indexed"), _sort_out, scratch)
    return Pending(*(done.files[kind] for kind in Pending._fields))


def _sort_out(batches: Iterable[pa.RecordBatch], outbox: Outbox) -> None:
    for rows in map(pa.table, batches):
        stale = rows.filter(rows["stale"])
        outbox.add("stale", stale.select(["pmid"]))
        to_score = stale.select(SCORED_COLUMNS).filter(stale["live"])
        outbox.add("to_score", to_score, CITATIONS.rows_a_file)
        if len(indexed := rows.filter(rows["indexed"])):
            outbox.add("indexed", indexed.select(INDEXED.names))


def _from_feed(workspace: Workspace, after: int, until: int) -> DataFrame:
    # By range, so that each file of predictions will hold neighbouring PMIDs.
    changes = workspace.changes(CITATIONS, after, until).repartitionByRange("pmid")
    changes = changes.withColumns(
        {
            "live": sql.col("_change_type").isin("insert", "update_postimage"),
            "by_people": is_labelled() & sql.col("indexing_method").isin(HUMAN, CURATED),
        }
    )
    history = (
        "OVER (PARTITION BY pmid ORDER BY _commit_version, live"
        " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    )
    return changes.selectExpr(
        *SCORED_COLUMNS,
        *LABELS,
        "indexing_method",
        "_commit_version AS citations_version",
        "live",
        # Any change counts, even one since undone: a run that crashed may have scored it.
        f"min(text_hash) {history} != max(text_hash) {history}"
        f" OR max(_change_type IN ('insert', 'delete')) {history} AS stale",
        f"live AND by_people AND first(NOT live AND NOT by_people) {history} AS indexed",
        f"live = last(live) {history} AND _commit_version = last(_commit_version) {history} AS now",
    ).where("now")


def _from_hashes(workspace: Workspace, version: int) -> DataFrame:
    """A citation that was given no headings left no hash, and so is scored again."""
    citations = workspace.read(CITATIONS, version).select(*SCORED_COLUMNS)
    scored = workspace.read(PREDICTIONS).groupBy("pmid").agg(sql.min("text_hash").alias("scored"))
    keys = citations.select("pmid", "text_hash").join(scored, "pmid", "full_outer")
    stale = keys.where("NOT text_hash <=> scored").select("pmid")
    rows = stale.join(citations, "pmid", "left").repartitionByRange("pmid")
    return rows.sortWithinPartitions("pmid").selectExpr(
        "*", "text_hash IS NOT NULL AS live", "true AS stale", "false AS indexed"
    )
