"""Reads a workspace's small tables on the driver: with no JVM, where the storage allows."""

import hashlib
from collections.abc import Iterator, Sequence

import pyarrow as pa

from metaindex.errors import WorkspaceError
from metaindex.workspace import s3, storage
from metaindex.workspace.tables import Table
from metaindex.workspace.workspace import Workspace


def read_table(
    workspace: Workspace, table: Table, columns: Sequence[str] = (), model: str | None = None
) -> pa.Table:
    """`model` picks one model's rows. A column that an older format lacks is null."""
    schema = pa.schema([table.arrow_schema.field(name) for name in columns or table.names])
    parts = [schema.empty_table()]
    for batch in read_batches(workspace, table, schema.names, model):
        stored = pa.schema([field for field in schema if field.name in batch.schema.names])
        parts.append(pa.table(batch.select(stored.names).cast(stored)))
    return pa.concat_tables(parts, promote_options="default")


def read_batches(
    workspace: Workspace, table: Table, columns: Sequence[str], model: str | None = None,
    where: str | None = None,
) -> Iterator[pa.RecordBatch]:  # fmt: skip
    """`model` picks one model's rows, and `where` is any other condition, in SQL."""
    if not workspace.has(table):
        return
    location, predicate = workspace.location(table), f"model = '{model}'" if model else where
    local, access = storage.local_path(location), s3.direct_access(location)
    if not (local or access):
        from metaindex.pipeline.spark.tables import read

        rows = read(workspace, table).where(predicate or "true").select(*columns)
        if "content" in columns:
            # A model's shards together may be more than Spark will collect at once.
            yield from (pa.RecordBatch.from_pylist([r.asDict()]) for r in rows.toLocalIterator())
        else:
            yield from rows.toArrow().to_batches()
        return
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    options = access.delta_options() if access else None
    try:
        stored = DeltaTable(local.as_uri() if local else location, None, options)
        present = [field.name for field in stored.schema().fields if field.name in columns]
        yield from pa.RecordBatchReader.from_stream(stored.scan(present, predicate))
    except (DeltaError, pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise WorkspaceError(f"{workspace}: cannot read {table.name} ({cause})") from None


def commit_digest(workspace: Workspace, table: Table, version: int | None) -> str:
    """Stands for one commit of one table. Empty if the table's log has no such commit."""
    commit = f"{workspace.location(table)}/_delta_log/{version or 0:020}.json"
    if version is None or not storage.exists(commit):
        return ""
    return hashlib.sha256(storage.read_bytes(commit)).hexdigest()[:16]
