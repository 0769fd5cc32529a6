"""What an operator does with a workspace's models: list, compare, promote, roll back, export."""

import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.errors import InputError, ModelError
from metaindex.formats.citations.inputs import input_files, read_files
from metaindex.formats.citations.record import SCHEMA, to_batches
from metaindex.formats.io.atomic import write_atomically
from metaindex.model.compact.cost import cost_of
from metaindex.model.compact.shrinking import shrink
from metaindex.model.evaluation.comparison import Comparer, Comparison
from metaindex.model.evaluation.tally import fair_to_test
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.inputs import read_imports
from metaindex.progress import step
from metaindex.workspace import storage
from metaindex.workspace.model_store import Event, find_model, model_log, open_stored
from metaindex.workspace.model_tables import MODEL_LOG
from metaindex.workspace.opening import Opened
from metaindex.workspace.reading import read_batches
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace

TRAINED, PROMOTED, ROLLED_BACK = "trained", "promoted", "rolled back"
LISTED = ("citations", "held_out", "headings", "mesh_year", "citations_version", "selected")
# The workspace's citations on which the cost of pruning is measured.
SAMPLE = 3_000


def list_models(workspace: Workspace) -> list[dict[str, Any]]:
    """Oldest first."""
    log = model_log(workspace)
    manifests = [(e, json.loads(e["manifest"])) for e in log if e["event"] == TRAINED]
    return [
        {
            "model": event["model"],
            "current": event["model"] == log[-1]["current"],
            "trained": event["time"].isoformat(timespec="seconds"),
            **{name: manifest[name] for name in LISTED},
            "settings": manifest["settings"],
        }
        for event, manifest in manifests
    ]


def compare(
    workspace: Workspace,
    challenger: str,
    incumbent: str | None = None,
    paths: Sequence[str] = (),
    point: str = "balanced",
    imports: Sequence[str] = (),
) -> Comparison:
    """On labelled files, with no JVM; or with none given, on the workspace's citations."""
    if challenger == (incumbent := find_model(workspace, incumbent)["model"]):
        raise ModelError(f"{challenger} would be compared with itself; name another with --against")
    first, second = (_opened(workspace, model, imports) for model in (challenger, incumbent))
    for name in (given.partition("=")[0] for given in imports):
        if name not in first.imports | second.imports:
            raise InputError(f"--import {name}: neither model was trained with that import")
    comparer = Comparer(first.indexer, second.indexer, point)
    if paths:
        with step("Comparing"):
            return comparer.summarize(comparer.tally_records(read_files(paths)))
    from metaindex.pipeline.score.held_out import compare_held_out

    return comparer.summarize(compare_held_out(workspace, first, second, point))


def promote(workspace: Workspace, model: str) -> dict[str, str]:
    """Makes a model the current one. Returns the `current` and the `previous` id."""
    from metaindex.pipeline.runs import job

    # A model that cannot be opened, or that a pin does not fit, must not become current.
    open_stored(workspace, model)
    with job(workspace, "promote") as run:
        run.model, previous = model, model_log(workspace)[-1]["current"]
        if model != previous:
            record_event(workspace, run.id, PROMOTED, model, model)
    return {"current": model, "previous": previous}


def rollback(workspace: Workspace) -> dict[str, str]:
    """Undoes the latest promotion that still stands."""
    from metaindex.pipeline.runs import job

    with job(workspace, "rollback") as run:
        if len(standing := _standing(model_log(workspace))) < 2:
            raise ModelError("there is no promotion to undo")
        *_, model, previous = standing
        run.model = open_stored(workspace, model)[0].manifest["id"]
        record_event(workspace, run.id, ROLLED_BACK, previous, model)
    return {"current": model, "previous": previous}


def record_event(
    workspace: Workspace, run: str, event: str, model: str, current: str, manifest: Any = None
) -> None:
    """The one commit that makes a model exist, or makes it the current one."""
    from metaindex.pipeline.spark.tables import append

    row = {"number": len(model_log(workspace)) + 1, "time": datetime.now(UTC), "run": run}
    row |= {"event": event, "model": model, "current": current}
    append(workspace, MODEL_LOG, [row | {"manifest": manifest and json.dumps(manifest)}])


def export(
    workspace: Workspace, target: str, model: str | None = None, max_size: int | None = None,
    paths: Sequence[str] = (),
) -> dict[str, Any]:  # fmt: skip
    """Writes one file, which carries the workspace's pins, blocks and MeSH year with it.

    If it must be pruned to `max_size` bytes, the cost is measured: on `paths`, if any are given.
    """
    if (path := storage.local_path(target)) is None:
        raise InputError(f"{target}: a model is exported to a local file")
    if paths and max_size is None:
        raise InputError("--test measures what --max-size costs; give both")
    # A file that is missing should stop the command before the long part.
    input_files(paths)
    indexer, _ = open_stored(workspace, model)
    whole, cost = ModelFile(indexer.manifest, indexer.parts), None
    with write_atomically(path) as out:
        with step("Packing"):
            kept, content, level = shrink(whole, max_size or sys.maxsize)
        if level:
            with step("Measuring the cost"):
                tables = _from_files(paths) if paths else _sample(workspace, indexer)
                cost = cost_of(Indexer(kept), indexer, tables)
        out.write(content)
    return {"model": kept.manifest["id"], "file": target, "bytes": len(content), "cost": cost}


def _from_files(paths: Sequence[str]) -> Iterator[pa.Table]:
    records = (record for record in read_files(paths) if not (record.problem or record.deleted))
    return (pa.Table.from_batches([batch]) for batch in to_batches(records))


def _sample(workspace: Workspace, indexer: Indexer) -> Iterator[pa.Table]:
    """Held-out citations if there are any, and otherwise the first that come."""
    left = SAMPLE
    for batch in read_batches(
        workspace, CITATIONS, [n for n in SCHEMA.names if n in CITATIONS.names]
    ):
        table = pa.table(batch.cast(pa.schema(map(SCHEMA.field, batch.schema.names))))
        if indexer.manifest["held_out"]:
            kinds = pa.array(indexer.manifest["settings"]["indexing"])
            table = table.filter(pc.is_in(table["indexing_method"], kinds))
            table = fair_to_test(table, [indexer])[0]
        if len(table):
            yield table.slice(0, left)
        if (left := left - len(table)) <= 0:
            return


def _standing(log: list[Event]) -> list[str]:
    """The first model, then each one promoted and not rolled back."""
    models = [event["model"] for event in log[:1]]
    for event in log:
        if event["event"] == PROMOTED:
            models.append(event["model"])
        elif event["event"] == ROLLED_BACK:
            models.pop()
    return models


def _opened(workspace: Workspace, model: str, imports: Sequence[str]) -> Opened:
    indexer, path = open_stored(workspace, model)
    own = [given for given in imports if given.partition("=")[0] in indexer.methods]
    imported = read_imports(own, indexer.vocabulary)
    return Opened(indexer.with_imports(imported), path, imported)
