"""Compacts the tables, and removes the files that no reader, model or audit needs."""

import json
import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import functions as sql

from metaindex.pipeline.runs import job
from metaindex.pipeline.score.job import last_scoring
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.hadoop import HadoopFiles
from metaindex.pipeline.spark.session import spark_session
from metaindex.progress import note, step
from metaindex.workspace import storage
from metaindex.workspace.model_store import model_log
from metaindex.workspace.model_tables import FOLD_COUNTS, MAPPING, MODELS, TABLES
from metaindex.workspace.reading import commit_digest
from metaindex.workspace.storage import Entry
from metaindex.workspace.tables import CITATIONS, Table
from metaindex.workspace.workspace import MODEL_ID, TRAINING, Workspace

BY_MODEL = (MODELS, MAPPING, FOLD_COUNTS)
# A table is sorted again once a PMID lies, on average, in the range of more files than this.
MOST_OVERLAP = 8
FILES_A_TASK = 50
COMPACTING = {
    "spark.databricks.delta.optimize.minFileSize": 16 << 20,
    "spark.databricks.delta.optimize.maxFileSize": 64 << 20,
}
VACUUMING = {
    # Delta's floor of a week protects readers, and so does the choice of files that it is given.
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    "spark.databricks.delta.vacuum.logging.enabled": "false",
}
# How many days Delta keeps things by default.
RETENTIONS = {"delta.deletedFileRetentionDuration": 7, "delta.logRetentionDuration": 30}


@dataclass
class MaintenanceSummary:
    compacted_files: int = 0
    removed_files: int = 0
    removed_bytes: int = 0
    # The versions of `citations` kept because a model learned from them.
    kept_versions: list[int] = field(default_factory=list)
    abandoned_trainings: list[str] = field(default_factory=list)


def maintain(workspace: Workspace, keep_days: float = 7) -> MaintenanceSummary:
    """Whatever was in use in the last `keep_days` stays, for readers and for time travel."""
    summary = MaintenanceSummary()
    with job(workspace, "maintain") as run:
        cutoff = time.time() - keep_days * 86_400
        summary.abandoned_trainings = _clear_trainings(workspace, cutoff)
        for table in filter(workspace.has, TABLES):
            with run.timed(table.name), step(f"Tidying {table.name}"):
                _extend_retention(workspace, table, keep_days)
                summary.compacted_files += _compact(workspace, table)
                _vacuum(workspace, table, time.time() - keep_days * 86_400, summary)
        run.counts = {name: n for name, n in vars(summary).items() if isinstance(n, int)}
    return summary


def _clear_trainings(workspace: Workspace, cutoff: float) -> list[str]:
    """Removes the folders and rows of trainings that never ended, unless they may be resumed."""
    published = {event["model"] for event in model_log(workspace)}
    cleared, resumable = [], set()
    for folder in storage.entries(workspace.path(TRAINING)):
        if not MODEL_ID.fullmatch(folder.name):
            continue
        if folder.name not in published and any(f.modified > cutoff for f in _files(folder.uri)):
            resumable.add(folder.name)
        else:
            storage.delete(folder.uri)
            cleared.append(folder.name)
    for table in BY_MODEL:
        folders = [entry.name for entry in storage.entries(workspace.location(table))]
        stored = {name.removeprefix("model=") for name in folders if name.startswith("model=")}
        if workspace.has(table) and (orphans := sorted(stored - published - resumable)):
            tables.replace(workspace, table, [], f"model IN ({', '.join(map(repr, orphans))})")
    return cleared


def _extend_retention(workspace: Workspace, table: Table, keep_days: float) -> None:
    """Delta refuses time travel, and drops its log, past the ages that a table names."""
    wanted = f"interval {math.ceil(keep_days * 24)} hours"
    longer = [key for key, days in RETENTIONS.items() if keep_days > days]
    if changed := [k for k in longer if tables.properties(workspace, table).get(k) != wanted]:
        pairs = ", ".join(f"'{key}' = '{wanted}'" for key in changed)
        with tables.committing(workspace, table):
            spark_session().sql(
                f"ALTER TABLE {workspace.sql_name(table)} SET TBLPROPERTIES ({pairs})"
            )


def _compact(workspace: Workspace, table: Table) -> int:
    """Returns the number of files that were replaced."""
    if table.rows_a_file:
        return _sort(workspace, table)
    if table.partition_by or len(tables.read(workspace, table).inputFiles()) < 2:
        return 0
    with tables.committing(workspace, table, COMPACTING):
        done = tables.delta_table(workspace, table).optimize().executeCompaction()
        return done.collect()[0]["metrics"]["numFilesRemoved"]


def _sort(workspace: Workspace, table: Table) -> int:
    """Rewrites a table in PMID order, if its files overlap or are far from their size."""
    rows = tables.read(workspace, table)
    bounds = [
        sql.min("pmid").alias("low"),
        sql.max("pmid").alias("high"),
        sql.count("*").alias("n"),
    ]
    files = rows.where("pmid IS NOT NULL").groupBy(sql.input_file_name()).agg(*bounds).collect()
    lows, needed = sorted(f.low for f in files), sum(f.n for f in files) // table.rows_a_file + 1
    overlaps = sum(bisect_right(lows, f.high) - bisect_left(lows, f.low) for f in files)
    is_misfit = len(files) > 2 * needed or any(f.n > 2 * table.rows_a_file for f in files)
    if not is_misfit and overlaps <= MOST_OVERLAP * len(files):
        return 0
    ordered = rows.repartitionByRange(needed // FILES_A_TASK + 1, "pmid").sortWithinPartitions(
        "pmid"
    )
    with tables.committing(workspace, table):
        writer = ordered.write.format("delta").mode("overwrite").option("dataChange", False)
        writer.save(workspace.location(table))
    return len(files)


def _vacuum(workspace: Workspace, table: Table, cutoff: float, summary: MaintenanceSummary) -> None:
    """Delta ignores any age but none and the table's own, so it is told which files may go."""
    location = workspace.location(table)
    needed = {path.rsplit("/", 1)[-1] for path in _needed(workspace, table, cutoff, summary)}
    # Deletion vectors are tiny, and any version may need one.
    old = [f for f in _files(location) if f.modified <= cutoff and f.name.endswith(".parquet")]
    if not (files := [file for file in old if file.name not in needed]):
        return
    base = HadoopFiles(location).qualified(location).toString()
    inventory = {
        "path": [base + file.uri.removeprefix(location) for file in files],
        "length": [file.size for file in files],
        "isDir": [False] * len(files),
        "modificationTime": [int(1000 * file.modified) for file in files],
    }
    spark_session().createDataFrame(pa.table(inventory)).createOrReplaceTempView("old_files")
    with tables.committing(workspace, table, VACUUMING):
        name = workspace.sql_name(table)
        spark_session().sql(
            f"VACUUM {name} USING INVENTORY (SELECT * FROM old_files) RETAIN 0 HOURS"
        )
    left = {file.uri for file in _files(location)}
    removed = [file for file in files if file.uri not in left]
    summary.removed_files += len(removed)
    summary.removed_bytes += sum(file.size for file in removed)


def _needed(
    workspace: Workspace, table: Table, cutoff: float, summary: MaintenanceSummary
) -> Iterator[str]:
    """Files in use since the cutoff, those that a model learned from, and unscored changes."""
    yield from tables.read(workspace, table).inputFiles()
    scored = (
        last_scoring(workspace).get(f"{CITATIONS.name}_version") if table is CITATIONS else None
    )
    for commit in storage.entries(f"{workspace.location(table)}/_delta_log"):
        if commit.name[20:] != ".json":
            continue
        is_unscored = scored is not None and int(commit.name[:20]) > scored
        if is_unscored or commit.modified > cutoff:
            actions = list(map(json.loads, storage.read_text(commit.uri).splitlines()))
            # Copying a workspace renews its files' times, but not those in the log.
            times = [
                a["commitInfo"].get("timestamp", math.inf) for a in actions if "commitInfo" in a
            ]
            if is_unscored or min(times, default=math.inf) > 1000 * cutoff:
                yield from (
                    a[k]["path"] for a in actions for k in ("add", "remove", "cdc") if k in a
                )
    manifests = [json.loads(e["manifest"]) for e in model_log(workspace) if e["manifest"]]
    for version in sorted({m["citations_version"] for m in manifests if table is CITATIONS}):
        if commit_digest(workspace, table, version):
            yield from tables.read(workspace, table, version).inputFiles()
            summary.kept_versions.append(version)
        else:
            note(f"Version {version} of citations, which a model learned from, is already gone")


def _files(folder: str) -> Iterator[Entry]:
    for entry in storage.entries(folder):
        if entry.is_folder and entry.name != "_delta_log":
            yield from _files(entry.uri)
        elif not entry.is_folder and not entry.name.startswith("."):
            yield entry
