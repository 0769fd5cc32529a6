"""Models of the invented corpus, as files and as workspaces, made with no Spark."""

import json
from datetime import UTC, datetime
from functools import cache

import pyarrow as pa
from deltalake import write_deltalake

from metaindex.formats.io.bundle import bundle_bytes
from metaindex.model.file import ModelFile, save_model
from metaindex.model.indexer import Indexer
from metaindex.selection.settings import load_settings
from metaindex.workspace import workspace
from metaindex.workspace.model_tables import FOLD_COUNTS, MODEL_LOG, MODELS
from tests import corpus, in_process

UNSEEN = corpus.invented_citations(60, seed=1, first_pmid=5001)


@cache
def trained(profile="default"):
    """An indexer, and its fold counts."""
    citations = corpus.table_of(corpus.invented_citations(400))
    settings = load_settings(profile, {"repeats": 2} if profile == "paper" else {})
    indexer, runner = in_process.train(citations, settings, corpus.invented_analyzer())
    known = {"id": f"{profile}-tiny", "held_out": 0, "citations_version": None, "has_mesh": True}
    return Indexer(ModelFile(indexer.manifest | known, indexer.parts)), runner.fold_counts


def write_file(path, indexer):
    save_model(path, ModelFile(indexer.manifest, indexer.parts))
    return path


def write_workspace(folder, profile="default"):
    """A workspace that has a model and no citations."""
    indexer, fold_counts = trained(profile)
    model, opened = indexer.manifest["id"], workspace.Workspace.open(folder, create=True)
    event = {"number": 1, "time": datetime.now(UTC), "run": folder.name, "event": "trained"}
    event |= {"model": model, "current": model, "manifest": json.dumps(indexer.manifest)}
    shards = shard_rows(indexer)
    counts = [row | {"model": model} for row in fold_counts.to_pylist()]
    for table, rows in ((MODELS, shards), (FOLD_COUNTS, counts), (MODEL_LOG, [event])):
        write_rows(opened, table, rows)
    return folder


def write_rows(opened, table, rows):
    content = pa.Table.from_pylist(rows, table.arrow_schema)
    write_deltalake(opened.location(table), content, partition_by=list(table.partition_by) or None)


def shard_rows(indexer):
    return [
        {"model": indexer.manifest["id"], "method": name, "block": number, "shard": 0}
        | {"content": bytes(bundle_bytes(arrays))}
        for name, blocks in indexer.parts.items()
        for number, arrays in enumerate(blocks)
    ]
