"""Finds a workspace's models, and opens them with no JVM."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from metaindex.errors import InputError, ModelError, WorkspaceError
from metaindex.formats.io.bundle import read_bundle
from metaindex.model.compact.redundancy import restored
from metaindex.model.file import ModelFile, save_model
from metaindex.model.indexer import Indexer, lacking
from metaindex.workspace import shards, storage
from metaindex.workspace.model_cache import open_cached
from metaindex.workspace.model_tables import MODEL_LOG, MODELS
from metaindex.workspace.reading import commit_digest, read_batches, read_table
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import OVERRIDES, Workspace

Event = dict[str, Any]


def model_log(workspace: Workspace) -> list[Event]:
    """The rows of `model_log`, oldest first."""
    return read_table(workspace, MODEL_LOG).sort_by("number").to_pylist()


def find_model(workspace: Workspace, model: str | None = None) -> Event:
    """The event that published a model: the current one, unless another's id is given."""
    log = model_log(workspace)
    if not log:
        raise ModelError(f"{workspace}: has no model yet; `metaindex train` makes one")
    trained = {event["model"]: event for event in log if event["event"] == "trained"}
    if (wanted := model or log[-1]["current"]) not in trained:
        raise ModelError(f"{workspace}: has no model {wanted}; it has {', '.join(trained)}")
    return trained[wanted]


def open_stored(workspace: Workspace, model: str | None = None) -> tuple[Indexer, Path]:
    """A model with the workspace's overrides and MeSH applied, and its file in the user's cache.

    The file is named for all that went into it, so finding it again reads no table.
    """
    overrides = overrides_file(workspace)
    commits = [commit_digest(workspace, t, workspace.version(t)) for t in (MODEL_LOG, DESCRIPTORS)]

    def write(path: Path) -> None:
        event = find_model(workspace, model)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            trained = _assemble(workspace, event, Path(folder))
            save_model(path, _adjusted(workspace, trained, overrides))

    return open_cached(json.dumps([model, *commits]).encode() + overrides, write)


def overrides_file(workspace: Workspace) -> bytes:
    uri = workspace.path(OVERRIDES)
    try:
        return storage.read_bytes(uri) if storage.exists(uri) else b""
    except OSError as error:
        raise InputError(f"{workspace}/{OVERRIDES}: {error.strerror or error}") from None


def _assemble(workspace: Workspace, event: Event, folder: Path) -> ModelFile:
    blocks: dict[tuple[str, int], Path] = {}
    lost = f"{workspace}: the models table has lost {event['model']}"
    parts = defaultdict(list)
    try:
        batches = read_batches(workspace, MODELS, MODELS.names[1:], event["model"])
        for method, block, shard, content in shards.rows_of(batches, "method", "block", "shard"):
            file = blocks.setdefault((method, block), folder / str(len(blocks)))
            shards.write_shard(file, shard, content)
        for (method, _), file in sorted(blocks.items()):
            parts[method].append(restored(read_bundle(np.memmap(file, mode="c"), verify=True)))
    except (WorkspaceError, ValueError) as error:
        raise ModelError(f"{lost}, or part of it ({error})") from None
    if not parts:
        raise ModelError(lost)
    return ModelFile(json.loads(event["manifest"]), dict(parts))


def _adjusted(workspace: Workspace, model: ModelFile, overrides: bytes) -> ModelFile:
    from metaindex.model.adjustments import adjusted, parse_overrides
    from metaindex.workspace.mesh_years import vocabularies

    wanted = parse_overrides(overrides, f"{workspace}/{OVERRIDES}")
    # A model that had no MeSH may know its headings by name alone, and cannot be matched to one.
    years = vocabularies(workspace) if model.manifest["has_mesh"] else {}
    newest = max(years, default=0)
    try:
        return adjusted(model, wanted, years.get(newest), newest or None)
    except KeyError as error:
        raise lacking(model.manifest["id"], error) from None
