"""Adds and removes whole files of a Delta table, in one of Delta's own transactions."""

import json
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from metaindex.errors import WorkspaceError
from metaindex.pipeline.spark.parquet import Outbox
from metaindex.workspace import storage
from metaindex.workspace.reading import delta_log, live_files
from metaindex.workspace.storage import java_class
from metaindex.workspace.tables import DataFile, Table
from metaindex.workspace.workspace import Workspace

DELTA = "org.apache.spark.sql.delta"


class Edit:
    """One commit to a table. It fails if another writer has changed the files that it saw."""

    def __init__(self, workspace: Workspace, table: Table) -> None:
        self.workspace, self.table = workspace, table
        self._transaction = delta_log(workspace, table).startTransaction()
        self.is_new = self._transaction.readVersion() < 0
        if not self.is_new:
            self._check_columns()

    @cached_property
    def files(self) -> list[DataFile]:
        """The live files. Every row in them is live."""
        if self.is_new:
            return []
        if self._transaction.protocol().readerFeatureNames().contains("deletionVectors"):
            self._purge()
        self._transaction.readWholeTable()
        return live_files(self.workspace, self.table)

    def commit(
        self,
        added: Sequence[DataFile] = (),
        removed: Sequence[DataFile] = (),
        feed: Sequence[DataFile] = (),
        partition: Mapping[str, str] | None = None,
        changes_rows: bool = True,
    ) -> None:
        """Moves the `added` files, and those of the change `feed`, into the table's folder."""
        partition = partition or {}
        folder = "".join(f"{name}={value}/" for name, value in partition.items())
        now = int(time.time() * 1000)

        def action(path: str, file: DataFile, **fields: Any) -> dict[str, Any]:
            return {"path": path, "partitionValues": partition, "size": file.size, **fields}

        changing = {"dataChange": changes_rows}
        adds = [
            action(folder + f.name, f, modificationTime=now, stats=_statistics(f), **changing)
            for f in added
        ]
        changes = [action(f"_change_data/{f.name}", f, dataChange=False) for f in feed]
        removes = [
            action(f.name, f, deletionTimestamp=now, extendedFileMetadata=True, **changing)
            for f in removed
        ]
        location = self.workspace.location(self.table)
        moves = zip([*added, *feed], [*adds, *changes], strict=True)
        storage.move_all({file.uri: f"{location}/{to['path']}" for file, to in moves})

        parse = java_class(f"{DELTA}.actions.Action").fromJson
        if self.is_new:
            metadata = parse(json.dumps({"metaData": self._metadata(now)}))
            self._transaction.updateMetadataForNewTable(metadata)
        actions = java_class("java.util.ArrayList")()
        for kind, own in (("add", adds), ("cdc", changes), ("remove", removes)):
            for fields in own:
                actions.add(parse(json.dumps({kind: fields})))
        listed = java_class("scala.jdk.javaapi.CollectionConverters").asScala(actions).toList()
        self.workspace.check_lock()
        self._transaction.commit(listed, _operation(bool(removed), changes_rows))

    def _metadata(self, now: int) -> dict[str, Any]:
        schema = self.table.spark_schema.jsonValue()
        for field, column in zip(schema["fields"], self.table.columns, strict=True):
            field["metadata"] = {"comment": column.comment}
        return {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": list(self.table.partition_by),
            "configuration": dict(self.table.properties),
            "createdTime": now,
        }

    def _check_columns(self) -> None:
        """Files are written with the declared columns, so any others would be lost."""
        metadata = self._transaction.metadata()
        names = [field["name"] for field in json.loads(metadata.schemaString())["fields"]]
        if names != self.table.names or metadata.columnMappingMode().name() != "none":
            raise WorkspaceError(
                f"{self.workspace.location(self.table)}: its columns have been altered or mapped;"
                " RESTORE the table to a version from before that"
            )

    def _purge(self) -> None:
        """Rewrites the files in which deletion vectors hide rows."""
        marked = self._transaction.snapshot().allFiles().where("deletionVector IS NOT NULL")
        if not marked.isEmpty():
            self.workspace.check_lock()
            name = self.workspace.sql_name(self.table)
            self.workspace.spark.sql(f"REORG TABLE {name} APPLY (PURGE)")
            self._transaction = delta_log(self.workspace, self.table).startTransaction()


def append_rows(workspace: Workspace, table: Table, rows: list[dict[str, Any]]) -> None:
    """A few rows from the driver, with no Spark job."""
    edit = Edit(workspace, table)
    with tempfile.TemporaryDirectory() as folder:
        file = Outbox(Path(folder)).write(None, pa.Table.from_pylist(rows, table.arrow_schema))
        edit.commit([file])


def _statistics(file: DataFile) -> str:
    statistics: dict[str, Any] = {"numRecords": file.rows}
    if file.low is not None:
        statistics |= {"minValues": {"pmid": file.low}, "maxValues": {"pmid": file.high}}
        statistics["nullCount"] = {"pmid": 0}
    return json.dumps(statistics)


def _operation(removes: bool, changes_rows: bool) -> Any:
    """What the table's history will call the commit."""
    unset = java_class("scala.Option").empty()
    if not changes_rows:
        nothing = unset.toList()
        return java_class(f"{DELTA}.DeltaOperations$Optimize")(
            nothing, nothing, False, unset, False
        )
    mode = java_class("org.apache.spark.sql.SaveMode")
    return java_class(f"{DELTA}.DeltaOperations$Write")(
        mode.Overwrite if removes else mode.Append, *[unset] * 8
    )
