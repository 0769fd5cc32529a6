"""Reads a workspace's small tables on the driver: with no JVM, where the storage allows."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from metaindex.workspace import s3, storage
from metaindex.workspace.tables import DataFile, Table
from metaindex.workspace.workspace import Workspace


def read_table(
    workspace: Workspace, table: Table, columns: Sequence[str] = (), model: str | None = None
) -> pa.Table:
    """`model` picks one partition, of the tables that have one for each model."""
    schema = pa.schema([table.arrow_schema.field(name) for name in columns or table.names])
    stored = pa.schema([field for field in schema if field.name not in table.partition_by])
    parts = [file.read(stored.names).cast(stored) for file in data_files(workspace, table, model)]
    return pa.concat_tables([stored.empty_table(), *parts])


def data_files(workspace: Workspace, table: Table, model: str | None = None) -> Iterator[Any]:
    """Each live file of the table, as a ParquetFile that stays open until the next is asked for."""
    import pyarrow.parquet as pq

    for uri, *_ in live_files(workspace, table) if workspace.has(table) else ():
        if model is None or f"/model={model}/" in uri:
            if direct := s3.arrow_path(uri):
                with direct[0].open_input_file(direct[1]) as file:
                    yield pq.ParquetFile(file)
            else:
                # With a Python file, Arrow's threads can abort the process as it exits.
                with storage.local_copy(uri) as path, pa.OSFile(str(path)) as file:
                    yield pq.ParquetFile(file)


def commit_digest(workspace: Workspace, table: Table, version: int | None) -> str:
    """Stands for one commit of one table. Empty if the table's log has no such commit."""
    commit = f"{workspace.location(table)}/_delta_log/{version or 0:020}.json"
    if version is None or not storage.exists(commit):
        return ""
    return hashlib.sha256(storage.read_bytes(commit)).hexdigest()[:16]


def live_files(workspace: Workspace, table: Table) -> list[DataFile]:
    """The data files of the table's latest version."""
    location = workspace.location(table)
    local, access = storage.local_path(location), s3.direct_access(location)
    if local or access:
        from deltalake import DeltaTable

        stored = DeltaTable(
            local.as_uri() if local else location, None, access and access.delta_options()
        )
        actions = pa.table(stored.get_add_actions(flatten=True)).to_pylist()
        fields = ("path", "size_bytes", "num_records", "min.pmid", "max.pmid")
        found = [list(map(action.get, fields)) for action in actions]
    else:
        found = list(_listed_by_spark(workspace, table))
    return sorted(
        DataFile(f"{location}/{unquote(path)}", path, size, rows or 0, low, high)
        for path, size, rows, low, high in found
    )


def _listed_by_spark(workspace: Workspace, table: Table) -> Iterator[list[Any]]:
    from pyspark.sql import DataFrame

    files = delta_log(workspace, table).startTransaction().snapshot().allFiles().toDF()
    frame = DataFrame(files, workspace.spark).select("path", "size", "stats")
    for path, size, text in frame.collect():
        statistics = json.loads(text or "{}")
        bounds = [statistics.get(end, {}).get("pmid") for end in ("minValues", "maxValues")]
        yield [path, size, statistics.get("numRecords"), *bounds]


def delta_log(workspace: Workspace, table: Table) -> Any:
    """The JVM's own handle on a table. Its interface is that of the pinned release of Delta."""
    path = storage.hadoop(workspace.location(table))[1]
    delta = storage.java_class("org.apache.spark.sql.delta.DeltaLog")
    return delta.forTable(workspace.spark._jsparkSession, path)
