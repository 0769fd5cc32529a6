"""Publishes a workspace's models, and opens them. Reading needs no JVM."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from metaindex.cache import cache_dir
from metaindex.errors import ModelError, SetupError
from metaindex.model.file import write_model
from metaindex.model.indexer import Indexer
from metaindex.pipeline import shards, storage
from metaindex.pipeline.model_tables import MODEL_LOG, MODELS
from metaindex.pipeline.tables import Table
from metaindex.pipeline.workspace import Run, Workspace

CACHED_MODELS = 4

Event = dict[str, Any]


def model_log(workspace: Workspace) -> list[Event]:
    """The rows of `model_log`, oldest first."""
    columns = [name for name in MODEL_LOG.names if name != "time"]
    batches = _batches(workspace, MODEL_LOG, columns) if workspace.has(MODEL_LOG) else []
    return sorted(
        (row for batch in batches for row in batch.to_pylist()), key=lambda e: e["number"]
    )


def record_event(
    workspace: Workspace, run: Run, event: str, model: str, current: str, manifest: Any = None
) -> None:
    """The one commit that makes a model exist, or makes it the current one."""
    row = {
        "number": len(model_log(workspace)) + 1,
        "time": datetime.now(UTC),
        "run": run.id,
        "event": event,
        "model": model,
        "current": current,
        "manifest": manifest and json.dumps(manifest),
    }
    workspace.append(MODEL_LOG, workspace.frame(MODEL_LOG, [row]).coalesce(1))


def find_model(workspace: Workspace, model: str | None = None) -> Event:
    """The event that published a model: the current one, unless another's id is given."""
    log = model_log(workspace)
    if not log:
        raise ModelError(f"{_shown(workspace)}: has no model yet; `metaindex train` makes one")
    trained = {event["model"]: event for event in log if event["event"] == "trained"}
    if (wanted := model or log[-1]["current"]) not in trained:
        raise ModelError(f"{_shown(workspace)}: has no model {wanted}; it has {', '.join(trained)}")
    return trained[wanted]


def model_path(workspace: Workspace, model: str | None = None) -> Path:
    """The model as a file in the user's cache, put together from its shards when first needed."""
    event = find_model(workspace, model)
    path = cache_dir() / "models" / f"{event['model']}.{event['run']}.metaindex"
    try:
        if path.exists():
            path.touch()
        else:
            _assemble(workspace, event, path)
    except OSError as error:
        cause = f"cannot be written ({error.strerror})"
        raise SetupError(f"{path.parent}: {cause}; set METAINDEX_CACHE to another folder") from None
    return path


def open_stored(workspace: Workspace, model: str | None = None) -> tuple[Indexer, Path]:
    """A model of the workspace, and its file."""
    path = model_path(workspace, model)
    try:
        return Indexer.load(path), path
    except ModelError:
        # Only the cached copy may be damaged, so it gets one more try.
        path.unlink()
        return Indexer.load(path := model_path(workspace, model)), path


def _assemble(workspace: Workspace, event: Event, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    by_age = sorted(path.parent.glob("*.metaindex"), key=lambda file: -file.stat().st_mtime)
    for old in by_age[CACHED_MODELS - 1 :]:
        old.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        blocks: dict[tuple[str, int], Path] = {}
        batches = _batches(workspace, MODELS, MODELS.names[1:], event["model"])
        for method, block, shard, content in shards.rows_of(batches, "method", "block", "shard"):
            file = blocks.setdefault((method, block), Path(folder, str(len(blocks))))
            shards.write_shard(file, shard, content)
        if not blocks:
            raise ModelError(f"{_shown(workspace)}: the models table has lost {event['model']}")
        contents = ((*key, np.memmap(file, mode="r")) for key, file in sorted(blocks.items()))
        write_model(path, json.loads(event["manifest"]), contents)


def _batches(
    workspace: Workspace, table: Table, columns: Sequence[str], model: str | None = None
) -> Iterable[pa.RecordBatch]:
    local = storage.local_path(workspace.location(table))
    return (
        _read_local(local, columns, model)
        if local
        else _read_remote(workspace, table, columns, model)
    )


def _read_local(
    folder: Path, columns: Sequence[str], model: str | None
) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq
    from deltalake import DeltaTable

    for file in DeltaTable(folder).file_uris([("model", "=", model)] if model else None):
        yield from pq.ParquetFile(file).iter_batches(1, columns=columns)


def _read_remote(
    workspace: Workspace, table: Table, columns: Sequence[str], model: str | None
) -> Iterator[pa.RecordBatch]:
    """Through Spark, which holds the credentials."""
    rows = workspace.read(table)
    rows = rows.where(rows["model"] == model) if model else rows
    for row in rows.select(*columns).toLocalIterator():
        yield pa.RecordBatch.from_pylist([row.asDict()])


def _shown(workspace: Workspace) -> str:
    return workspace.uri.removeprefix("file://")
