"""Finds where `predictions` is behind `citations`."""

import re
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.formats.citations.record import CURATED, HUMAN
from metaindex.pipeline.score.predictions import CHECKED, checksum
from metaindex.pipeline.spark.history import last_edit
from metaindex.pipeline.spark.session import spark_session
from metaindex.pipeline.spark.tables import read
from metaindex.pipeline.spark.tasks import saved
from metaindex.pipeline.train.split import FIELDS, LABELS, is_labelled
from metaindex.progress import note
from metaindex.workspace.model_tables import PREDICTIONS
from metaindex.workspace.reading import commit_digest
from metaindex.workspace.tables import CITATIONS, TEXT_FIELDS, Table
from metaindex.workspace.workspace import Workspace

SCORED_COLUMNS = (*FIELDS, "source_file", "text_hash")
FEED_IS_GONE = re.compile(r"FileNotFound|FILE_NOT_EXIST|FILE_NOT_FOUND|DELTA_MISSING_CHANGE_DATA")


class Changes(NamedTuple):
    # The citations whose predictions must go. Those that are `live` must be scored again.
    stale: DataFrame
    to_score: int
    deleted: int
    # Scored before, and indexed by people since.
    indexed: DataFrame | None = None


def citations_to_score(workspace: Workspace, version: int) -> DataFrame:
    """Somebody may have edited a text and left its hash."""
    citations = read(workspace, CITATIONS, version).where("pmid IS NOT NULL")
    return citations.withColumn("text_hash", sql.xxhash64(*TEXT_FIELDS)).select(*SCORED_COLUMNS)


def find_changes(workspace: Workspace, last: dict[str, Any], version: int, scratch: str) -> Changes:
    """From the change feed, if only our own jobs have changed the tables; else from all rows."""
    trusted = _trusted_from(workspace, CITATIONS, last)
    is_whole = trusted == last["citations_version"]
    is_whole &= _trusted_from(workspace, PREDICTIONS, last) == last["predictions_version"]
    indexed = None
    try:
        feed, counts = _counted(_from_feed(workspace, trusted, version), scratch)
        indexed = feed.where("indexed") if counts["indexed"] else None
    except (PySparkException, Py4JJavaError) as error:
        if not FEED_IS_GONE.search(str(error)):
            raise
        is_whole = False
    if not is_whole:
        note(
            "A table was edited since the last scoring, or its changes are no longer on record,"
            " so every citation is compared with its predictions."
        )
        feed, counts = _counted(_from_tables(workspace, version), scratch)
    return Changes(feed.where("stale"), counts["to_score"], counts["deleted"], indexed)


def _trusted_from(workspace: Workspace, table: Table, last: dict[str, Any]) -> int:
    """The version since which every change is our own: at best, that of the last scoring."""
    reached = last[f"{table.name}_version"]
    if reached is None or commit_digest(workspace, table, reached) != last[f"{table.name}_commit"]:
        # The table was rebuilt, so its version numbers say nothing.
        return (workspace.version(table) or 0) + 1
    return last_edit(workspace, table, reached) or reached


def _counted(rows: DataFrame, scratch: str) -> tuple[DataFrame, dict[str, int]]:
    kinds = {"to_score": "stale AND live", "deleted": "stale AND NOT live", "indexed": "indexed"}
    totals = {name: sql.count_if(sql.expr(kind)) for name, kind in kinds.items()}
    return saved(rows.where("stale OR indexed"), scratch, **totals)


def _from_feed(workspace: Workspace, after: int, until: int) -> DataFrame:
    if after < until:
        options = {"readChangeFeed": True, "startingVersion": after + 1, "endingVersion": until}
        reader = spark_session().read.format("delta").options(**options)
        changes = reader.load(workspace.location(CITATIONS))
    else:
        changes = read(workspace, CITATIONS).limit(0)
        changes = changes.selectExpr("*", "'' AS _change_type", "0L AS _commit_version")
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


def _from_tables(workspace: Workspace, version: int) -> DataFrame:
    """A citation that was given no headings left no trace, and so is scored again."""
    citations = citations_to_score(workspace, version)
    is_intact = sql.min("checksum") == checksum(sql.collect_list(sql.struct(*CHECKED)))
    by_citation = read(workspace, PREDICTIONS).groupBy("pmid")
    scored = by_citation.agg(sql.when(is_intact, sql.min("text_hash")).alias("scored"))
    keys = citations.select("pmid", "text_hash").join(scored, "pmid", "full_outer")
    stale = keys.where("(text_hash = scored) IS NOT TRUE").select("pmid")
    # Delta has no unique keys, so somebody may have inserted a citation twice.
    rows = stale.join(citations, "pmid", "left").dropDuplicates(["pmid"])
    return rows.selectExpr(
        "*", "text_hash IS NOT NULL AS live", "true AS stale", "false AS indexed"
    )
