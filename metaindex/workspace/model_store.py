"""Finds a workspace's models, and opens them with no JVM."""

import hashlib
import json
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from metaindex.cache import cache_dir, writing_cache
from metaindex.errors import InputError, ModelError, WorkspaceError
from metaindex.formats.io.bundle import read_bundle
from metaindex.model.file import FORMAT_VERSION, ModelFile, save_model
from metaindex.model.indexer import Indexer, lacking
from metaindex.workspace import shards, storage
from metaindex.workspace.model_tables import MODEL_LOG, MODELS
from metaindex.workspace.reading import commit_digest, read_batches, read_table
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import OVERRIDES, Workspace

# Older files go, unless they were opened so lately that a job may still be sending them out.
CACHED_MODELS, IN_USE_SECONDS = 4, 600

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


def model_path(workspace: Workspace, model: str | None = None) -> Path:
    """The model as a file in the user's cache, with the workspace's overrides and MeSH applied.

    The file is named for all that went into it, so finding it again reads no table.
    """
    overrides = overrides_file(workspace)
    commits = [commit_digest(workspace, t, workspace.version(t)) for t in (MODEL_LOG, DESCRIPTORS)]
    digest = hashlib.sha256(json.dumps([FORMAT_VERSION, model, *commits]).encode() + overrides)
    path = cache_dir() / "models" / f"{digest.hexdigest()[:24]}.metaindex"
    if path.exists():
        with suppress(OSError):
            path.touch()
        return path
    event = find_model(workspace, model)
    with writing_cache(path.parent), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        _evict(path.parent)
        trained = _assemble(workspace, event, Path(folder))
        save_model(path, _adjusted(workspace, trained, overrides))
    return path


def open_stored(workspace: Workspace, model: str | None = None) -> tuple[Indexer, Path]:
    """A model of the workspace, and its file."""
    path = model_path(workspace, model)
    try:
        return Indexer.load(path), path
    except ModelError:
        # Only the cached copy may be damaged, so it gets one more try.
        path.unlink(missing_ok=True)
        return Indexer.load(path := model_path(workspace, model)), path


def overrides_file(workspace: Workspace) -> bytes:
    uri = workspace.path(OVERRIDES)
    try:
        return storage.read_bytes(uri) if storage.exists(uri) else b""
    except OSError as error:
        raise InputError(f"{workspace}/{OVERRIDES}: {error.strerror or error}") from None


def _evict(folder: Path) -> None:
    # Another process may be evicting too.
    with suppress(FileNotFoundError):
        used = sorted(((f.stat().st_mtime, f) for f in folder.glob("*.metaindex")), reverse=True)
        for when, file in used[CACHED_MODELS - 1 :]:
            if time.time() - when > IN_USE_SECONDS:
                file.unlink()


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
            parts[method].append(read_bundle(np.memmap(file, mode="c"), verify=True))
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
