"""Reads a workspace's small tables on the driver: with no JVM, where the storage allows."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from metaindex.pipeline import s3, storage
from metaindex.pipeline.tables import Table
from metaindex.pipeline.workspace import Workspace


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

    for uri in live_files(workspace, table) if workspace.has(table) else ():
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


def live_files(workspace: Workspace, table: Table) -> list[str]:
    """The URIs of the data files of the table's latest version."""
    location = workspace.location(table)
    local, access = storage.local_path(location), s3.direct_access(location)
    if not local and not access:
        return sorted(map(unquote, workspace.read(table).inputFiles()))
    from deltalake import DeltaTable

    stored = DeltaTable(
        local.as_uri() if local else location, None, access and access.delta_options()
    )
    paths = stored.get_add_actions().column("path").to_pylist()
    return [f"{location}/{unquote(path)}" for path in sorted(paths)]
