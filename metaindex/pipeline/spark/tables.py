"""Reads and changes a workspace's tables with Delta's own operations, one commit at a time.

A table may have columns and constraints that its users added. Writes leave those as they are.
"""

import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
from delta import DeltaTable
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from metaindex.pipeline.spark.session import spark_session
from metaindex.workspace.locks import check_lock, is_lost
from metaindex.workspace.tables import Table
from metaindex.workspace.workspace import Workspace

# In the history, this tells our commits from anybody else's.
SIGNATURE = "metaindex"
# Marks the rows of a MERGE's source that delete what they match.
REMOVED = "removed"
CHANGES_A_TASK = 50_000
FEWEST_FILES_TO_SKIP, MOST_RANGES = 3, 1_000
MATERIALIZE = "spark.databricks.delta.merge.materializeSource"

Rows = Sequence[Mapping[str, Any]]


class SchemaMismatchError(TypeError):
    """A frame does not fit its table. This is a fault in the code, not in the input."""


def frame_of(table: Table, rows: pa.Table | Rows) -> DataFrame:
    if not isinstance(rows, pa.Table):
        rows = pa.Table.from_pylist(list(rows), table.arrow_schema)
    return spark_session().createDataFrame(rows, from_arrow_schema(table.arrow_schema)).coalesce(1)


def read(workspace: Workspace, table: Table, version: int | None = None) -> DataFrame:
    """With every declared column, which is null in a version from before it was added."""
    if not workspace.has(table):
        return frame_of(table, [])
    rows = _stored(workspace, table, version)
    if set(table.names) <= set(rows.columns):
        return rows
    return rows.unionByName(frame_of(table, []), allowMissingColumns=True)


def near(workspace: Workspace, table: Table, keys: DataFrame, column: str = "pmid") -> str:
    """SQL that holds for all of the keys' PMIDs, and lets Delta skip the files that have none."""
    most = min(len(read(workspace, table).inputFiles()), MOST_RANGES)
    if most < FEWEST_FILES_TO_SKIP:
        return "true"
    blocks = keys.groupBy(sql.expr("left(pmid, length(pmid) - 3)"))
    found = blocks.agg(sql.min("pmid"), sql.max("pmid")).limit(most).collect()
    ranges = sorted(row[1:] for row in found)
    # Keys that are spread over most files leave nothing to skip.
    is_worthwhile = 0 < len(ranges) < most and all(str(k).isdecimal() for r in ranges for k in r)
    return _within(ranges, column) if is_worthwhile else "true"


def _within(ranges: Sequence[tuple[str, ...]], column: str) -> str:
    """Halves the ranges at each level, so that a row is compared with few of them."""
    bounds = f"{column} >= '{ranges[0][0]}' AND {column} <= '{max(high for _, high in ranges)}'"
    if (middle := len(ranges) // 2) == 0:
        return bounds
    return (
        f"{bounds} AND ({_within(ranges[:middle], column)} OR {_within(ranges[middle:], column)})"
    )


def append(workspace: Workspace, table: Table, rows: DataFrame | Rows) -> None:
    _write(workspace, table, rows, "append")


def replace(
    workspace: Workspace, table: Table, rows: DataFrame | Rows, where: str | None = None
) -> None:
    """Swaps all the rows, or those that match an SQL predicate, for these."""
    _write(workspace, table, rows, "overwrite", **({"replaceWhere": where} if where else {}))


def _write(
    workspace: Workspace, table: Table, rows: DataFrame | Rows, mode: str, **options: str
) -> None:
    rows = _conformed(table, rows if isinstance(rows, DataFrame) else frame_of(table, rows))
    writer = rows.write.format("delta").option("mergeSchema", True)
    if workspace.has(table):
        writer = writer.mode(mode).options(**options)
    else:
        writer = writer.mode("append").options(**table.properties).partitionBy(*table.partition_by)
    with committing(workspace, table):
        writer.save(workspace.location(table))


def merge(
    workspace: Workspace, table: Table, changes: DataFrame, condition: str, count: int
) -> None:
    """`condition` pairs the `stored` rows with the `new`, which are about `count` citations'."""
    add_columns(workspace, table)
    values = {name: sql.col(f"new.{name}") for name in table.names}
    # The join leaves each task's rows in PMID order, so the fewer the tasks, the better the order.
    settings = {"spark.sql.shuffle.partitions": count // CHANGES_A_TASK + 2}
    # The changes are scratch files, which stay as they are.
    with committing(workspace, table, settings | {MATERIALIZE: "none"}):
        (
            delta_table(workspace, table)
            .alias("stored")
            .merge(changes.alias("new"), condition)
            .whenMatchedDelete(f"new.{REMOVED}")
            .whenMatchedUpdate(set=values)  # type: ignore[arg-type]
            .whenNotMatchedInsert(f"NOT new.{REMOVED}", values)  # type: ignore[arg-type]
            .execute()
        )


def upsert(workspace: Workspace, table: Table, rows: Rows, removed: Rows = ()) -> None:
    """For a few rows, by their keys."""
    written = frame_of(table, rows).withColumn(REMOVED, sql.lit(False))
    deleted = frame_of(table, removed).withColumn(REMOVED, sql.lit(True))
    same = " AND ".join(f"stored.{name} = new.{name}" for name in table.key)
    merge(workspace, table, written.union(deleted), same, len(rows))


def add_columns(workspace: Workspace, table: Table) -> None:
    """Gives a table the declared columns that it lacks."""
    if not set(table.names) <= set(_stored(workspace, table).columns):
        append(workspace, table, [])


def delta_table(workspace: Workspace, table: Table) -> DeltaTable:
    return DeltaTable.forPath(spark_session(), workspace.location(table))


def properties(workspace: Workspace, table: Table) -> dict[str, str]:
    if not workspace.has(table):
        return {}
    shown = spark_session().sql(f"SHOW TBLPROPERTIES {workspace.sql_name(table)}")
    return {row.key: row.value for row in shown.collect()}


def constraints(workspace: Workspace, table: Table) -> dict[str, str]:
    """By name, the table's CHECK constraints that speak of its declared columns alone."""
    checks, prefix = {}, "delta.constraints."
    for key, check in properties(workspace, table).items():
        with suppress(AnalysisException):
            if key.startswith(prefix) and frame_of(table, []).where(check).columns:
                checks[key.removeprefix(prefix)] = check
    return checks


@contextmanager
def committing(
    workspace: Workspace, table: Table, settings: Mapping[str, object] = {}
) -> Iterator[None]:
    """Signs the block's commit, and cancels its Spark jobs if the writer's lease lapses."""
    spark, tag, done = spark_session(), uuid.uuid4().hex, threading.Event()
    own = {
        "spark.databricks.delta.commitInfo.userMetadata": SIGNATURE,
        "spark.sql.files.maxRecordsPerFile": table.rows_a_file,
        "spark.sql.parquet.compression.codec": "zstd",
        "parquet.compression.codec.zstd.level": 1,
    }
    before = {key: spark.conf.get(key, None) for key in own | dict(settings)}

    def watch() -> None:
        while not done.wait(0.2):
            if is_lost(workspace.uri):
                spark.sparkContext.cancelJobsWithTag(tag)

    check_lock(workspace.uri)
    spark.sparkContext.addJobTag(tag)
    threading.Thread(target=watch, daemon=True).start()
    try:
        for key, value in (own | dict(settings)).items():
            spark.conf.set(key, str(value))
        yield
    finally:
        done.set()
        spark.sparkContext.removeJobTag(tag)
        for key, old in before.items():
            spark.conf.unset(key) if old is None else spark.conf.set(key, old)
        check_lock(workspace.uri)


def _stored(workspace: Workspace, table: Table, version: int | None = None) -> DataFrame:
    reader = spark_session(workspace.uri).read.format("delta")
    reader = reader if version is None else reader.option("versionAsOf", version)
    return reader.load(workspace.location(table))


def _conformed(table: Table, frame: DataFrame) -> DataFrame:
    """The frame's columns in declared order, with their comments. Types must match exactly."""
    given, wanted = (
        {column.name: column.dataType.simpleString() for column in schema}
        for schema in (frame.schema, from_arrow_schema(table.arrow_schema))
    )
    faults = [f"{name} is missing" for name in wanted if name not in given]
    faults += [f"{name} is not declared" for name in given if name not in wanted]
    faults += [
        f"{name} is {given[name]}, not {kind}"
        for name, kind in wanted.items()
        if given.get(name, kind) != kind
    ]
    if faults:
        raise SchemaMismatchError(f"table {table.name}: {'; '.join(faults)}")
    return frame.select(
        [sql.col(name).alias(name, metadata={"comment": text}) for name, _, text in table.columns]
    )
