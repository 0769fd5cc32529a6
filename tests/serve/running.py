"""A workspace of invented citations, made with no Spark, and the service running on it."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
import pyarrow as pa
import uvicorn
from deltalake import write_deltalake

from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.serve.access import Access
from metaindex.serve.app import create_app
from metaindex.serve.server import listening
from metaindex.workspace.model_store import model_log
from metaindex.workspace.model_tables import MODEL_LOG, MODELS, PREDICTIONS
from metaindex.workspace.tables import CITATIONS, FILES
from metaindex.workspace.workspace import Workspace
from tests import tiny
from tests.complete import records
from tests.workspaces import unindexed

INDEXED = records.UNSEEN[:20]
AWAITING = [unindexed(records.main_headings_only(each)) for each in records.UNSEEN[20:32]]
# The first four came in an earlier load.
SOURCES = {each.pmid: "old.xml" if at < 4 else "new.xml" for at, each in enumerate(AWAITING)}
TEXT = "Kuzel syndrome in children\nPatients aged 8 years had kuzelosis. Tablets eased it."
KUZEL, RATS, QUORBLE = (records.UIS[name] for name in ("Kuzel Syndrome", "Rats", "Quorble Fever"))


def indexer():
    return records.trained()[0]


def append(workspace, table, rows):
    content = pa.Table.from_pylist(rows, table.arrow_schema)
    partitions = list(table.partition_by) or None
    write_deltalake(workspace.location(table), content, partition_by=partitions, mode="append")


def promote(workspace, model, stored=True, **manifest):
    """Writes what training and promoting a model would. The log comes last."""
    own = Indexer(ModelFile(indexer().manifest | manifest | {"id": model}, indexer().parts))
    if stored:
        append(workspace, MODELS, tiny.shard_rows(own))
    event = {"number": len(model_log(workspace)) + 1, "time": datetime.now(UTC), "event": "trained"}
    event |= {"model": model, "current": model, "manifest": json.dumps(own.manifest)}
    append(workspace, MODEL_LOG, [event | {"run": str(workspace)}])


def write_workspace(folder):
    workspace = Workspace.open(folder, create=True)
    promote(workspace, "first")
    citations = [*INDEXED, *AWAITING]
    rows = [c._asdict() | {"source_file": SOURCES.get(c.pmid, "new.xml")} for c in citations]
    append(workspace, CITATIONS, rows)
    files = [{"source_file": "old.xml", "load": 1}, {"source_file": "new.xml", "load": 2}]
    append(workspace, FILES, files)
    predictions = [
        {"pmid": found.citation.pmid, "ui": heading.ui, "score": heading.score}
        for found in Suggester(indexer()).suggest(citations)
        for heading in found.headings
    ]
    append(workspace, PREDICTIONS, predictions)
    return workspace


@contextmanager
def client_of(service, access=None):
    """Serves on a free port of this machine, in a thread."""
    app = create_app(service, access or Access())
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with listening("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def save(client, id, revision, *decisions, reviewer="Ann", **more):
    body = {"revision": revision, "reviewer": reviewer, "decisions": decisions, **more}
    return client.post("/api/review", params={"id": id}, json=body)
