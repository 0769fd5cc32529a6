"""Compacts the tables, and removes the files that no reader, model or audit needs."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from metaindex.pipeline.score.job import last_scoring
from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.parquet import Outbox
from metaindex.pipeline.spark.tasks import frame_of, run_partitions
from metaindex.progress import note, step
from metaindex.workspace import model_tables, storage, tables
from metaindex.workspace.model_store import model_log
from metaindex.workspace.model_tables import FOLD_COUNTS, MAPPING, MODELS, PREDICTIONS
from metaindex.workspace.reading import live_files
from metaindex.workspace.storage import Entry
from metaindex.workspace.tables import CITATIONS, Table
from metaindex.workspace.workspace import MODEL_ID, TRAINING, Workspace

TABLES = [*{t: 0 for m in (tables, model_tables) for t in vars(m).values() if isinstance(t, Table)}]
BY_MODEL = (MODELS, MAPPING, FOLD_COUNTS)
# These change every night, so their files are kept small and in PMID order.
REWRITTEN = (CITATIONS, PREDICTIONS)
SMALL_FILE_BYTES = 16 << 20
FILES_A_TASK = 50
SETTINGS = {
    "spark.databricks.delta.optimize.minFileSize": SMALL_FILE_BYTES,
    "spark.databricks.delta.optimize.maxFileSize": 4 * SMALL_FILE_BYTES,
    # Delta's floor of a week protects other writers, and the workspace's lock keeps those out.
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    "spark.databricks.delta.vacuum.logging.enabled": "false",
}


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
    with workspace.job("maintain") as run, _settings(workspace.spark):
        cutoff = time.time() - keep_days * 86_400
        summary.abandoned_trainings = _clear_trainings(workspace, cutoff)
        for table in filter(workspace.has, TABLES):
            with run.timed(table.name), step(f"Tidying {table.name}"):
                summary.compacted_files += _compact(workspace, table)
                _vacuum(workspace, table, keep_days, summary)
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
            workspace.delta(table).delete(f"model IN ({', '.join(map(repr, orphans))})")
    return cleared


def _compact(workspace: Workspace, table: Table) -> int:
    """Returns the number of files that were replaced."""
    if table in REWRITTEN:
        return _recut(Edit(workspace, table))
    files = live_files(workspace, table)
    if table.partition_by or sum(file.size < SMALL_FILE_BYTES for file in files) < 2:
        return 0
    metrics = workspace.delta(table).optimize().executeCompaction().collect()[0]["metrics"]
    return metrics["numFilesRemoved"]


def _recut(edit: Edit) -> int:
    """Sorts the rows of the files that are too small or too large into files of the right size."""
    size = edit.table.rows_a_file
    misfits = [file for file in edit.files if not size / 2 <= file.rows <= size]
    if len(misfits) < 2 and all(file.rows <= size for file in misfits):
        return 0

    def write(batches: Iterable[pa.RecordBatch], outbox: Outbox) -> None:
        for batch in batches:
            outbox.add("rows", pa.table(batch), size)

    tasks = sum(file.rows for file in misfits) // (FILES_A_TASK * size) + 1
    rows = frame_of(misfits, edit.table.arrow_schema).repartitionByRange(tasks, "pmid")
    with edit.workspace.scratch() as scratch:
        done = run_partitions(rows.sortWithinPartitions("pmid"), write, scratch)
        edit.commit(done.files["rows"], misfits, changes_rows=False)
    return len(misfits)


def _vacuum(
    workspace: Workspace, table: Table, keep_days: float, summary: MaintenanceSummary
) -> None:
    location = workspace.location(table)
    live = {file.uri.rsplit("/", 1)[1] for file in live_files(workspace, table)}
    files = [file for file in _files(location) if file.name not in live]
    if table is CITATIONS:
        files = _not_needed(workspace, files, summary)
    if not files:
        return
    # Delta decides what is safe to delete, but only among the files that it is told of.
    system, path = storage.hadoop(location)
    base = system.makeQualified(path).toString()
    inside = [file.uri.rpartition(f"/tables/{table.name}")[2] for file in files]
    inventory = pa.table(
        {
            "path": [base + name for name in inside],
            "length": [file.size for file in files],
            "isDir": [False] * len(files),
            "modificationTime": [int(1000 * file.modified) for file in files],
        }
    )
    workspace.spark.createDataFrame(inventory).createOrReplaceTempView("metaindex_inventory")
    workspace.spark.sql(
        f"VACUUM {workspace.sql_name(table)} USING INVENTORY"
        f" (SELECT * FROM metaindex_inventory) RETAIN {round(keep_days * 24)} HOURS"
    )
    left = {file.uri for file in _files(location)}
    removed = [file for file in files if file.uri not in left]
    summary.removed_files += len(removed)
    summary.removed_bytes += sum(file.size for file in removed)


def _not_needed(
    workspace: Workspace, files: list[Entry], summary: MaintenanceSummary
) -> list[Entry]:
    """Leaves out what each model learned from, and the changes that are yet to be scored."""
    location, needed = workspace.location(CITATIONS), set()
    manifests = [json.loads(e["manifest"]) for e in model_log(workspace) if e["manifest"]]
    for version in sorted({manifest["citations_version"] for manifest in manifests}):
        try:
            needed |= set(workspace.read(CITATIONS, version).inputFiles())
            summary.kept_versions.append(version)
        except (PySparkException, Py4JJavaError):
            if storage.exists(f"{location}/_delta_log/{version:020}.json"):
                raise
            note(f"Version {version} of citations, which a model learned from, is already gone")
    scored = last_scoring(workspace).get("citations_version", math.inf)
    for commit in storage.entries(f"{location}/_delta_log"):
        if commit.name[20:] == ".json" and int(commit.name[:20]) > scored:
            for action in map(json.loads, storage.read_text(commit.uri).splitlines()):
                needed |= {action[k]["path"] for k in ("add", "remove", "cdc") if k in action}
    names = {path.rsplit("/", 1)[-1] for path in needed}
    # Deletion vectors are tiny, and any version may need one.
    return [file for file in files if file.name not in names and file.name.endswith(".parquet")]


def _files(folder: str) -> Iterator[Entry]:
    for entry in storage.entries(folder):
        if entry.is_folder and entry.name != "_delta_log":
            yield from _files(entry.uri)
        elif not entry.is_folder and not entry.name.startswith("."):
            yield entry


@contextmanager
def _settings(spark: SparkSession) -> Iterator[None]:
    unset = [key for key in SETTINGS if spark.conf.get(key, None) is None]
    for key in unset:
        spark.conf.set(key, str(SETTINGS[key]))
    try:
        yield
    finally:
        for key in unset:
            spark.conf.unset(key)
