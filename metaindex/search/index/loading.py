"""Gets a collection's documents from the executors into an engine."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib

from metaindex.formats.search.documents import BATCH_SIZE, TASKS, from_batch
from metaindex.pipeline.score.apply import Loader
from metaindex.pipeline.search_documents import ENTITIES, Collection, each_batch
from metaindex.search.engines import server
from metaindex.search.engines.connection import Address, Connection, ServerError
from metaindex.search.index.headings import with_headings
from metaindex.search.index.mining import Sightings, add_sightings
from metaindex.search.index.prepare import Prepared, Preparer
from metaindex.search.index.store import Manifest

ByTask = Iterator[tuple[str, Prepared]]
Prepare = Callable[[pa.RecordBatch], ByTask]


def prepared(preparer: Preparer, model: Loader | None, batch: pa.RecordBatch) -> ByTask:
    for task in TASKS:
        chosen = batch.filter(pc.equal(batch["task"], task))
        for start in range(0, len(chosen), BATCH_SIZE):
            part = chosen.slice(start, BATCH_SIZE)
            documents = with_headings(model(), from_batch(part)) if model else from_batch(part)
            yield task, preparer.prepare(documents, part[ENTITIES].to_pylist())


def load_embedded(collection: Collection, prepare: Prepare, folder: Path) -> Sightings:
    """tantivy has one writer, so the executors analyse and the driver indexes what they send."""
    from metaindex.search.engines.embedded import EmbeddedWriter

    seen: Sightings = Counter()
    with ExitStack() as stack:
        writers = {t: stack.enter_context(EmbeddedWriter(folder / t, t)) for t in collection.counts}
        for packed in each_batch(collection.rows, partial(_packed, prepare)):
            task, more, *documents = isal_zlib.decompress(packed).decode().split("\n")
            add_sightings(seen, json.loads(more))
            for document in documents:
                writers[task].add(document)
    return seen


def _packed(prepare: Prepare, batch: pa.RecordBatch) -> Iterator[bytes]:
    for task, (rows, seen) in prepare(batch):
        yield isal_zlib.compress("\n".join([task, *map(json.dumps, [seen, *rows])]).encode(), 1)


def load_server(
    collection: Collection, prepare: Prepare, address: Address, manifest: Manifest
) -> Sightings:
    seen: Sightings = Counter()
    with closing(Connection(address)) as connection:
        for task, count in collection.counts.items():
            server.create_index(connection, manifest.server_index(task), task, count)
        for sent in each_batch(collection.rows, _Sender(prepare, address, manifest)):
            if isinstance(answer := json.loads(sent), str):
                raise ServerError(answer)
            add_sightings(seen, answer)
        for task, count in collection.counts.items():
            server.finish_index(connection, manifest.server_index(task), count)
    return seen


class _Sender:
    """Returns sightings, or a refusal: raised, Spark would retry it and bury it in a trace."""

    def __init__(self, prepare: Prepare, address: Address, manifest: Manifest) -> None:
        self._prepare, self._address, self._manifest = prepare, address, manifest
        self._has_failed = False

    def __call__(self, batch: pa.RecordBatch) -> Iterator[bytes]:
        try:
            with closing(Connection(self._address)) as connection:
                for task, (rows, seen) in () if self._has_failed else self._prepare(batch):
                    server.load(connection, self._manifest.server_index(task), rows)
                    yield json.dumps(seen).encode()
        except ServerError as error:
            self._has_failed = True
            yield json.dumps(str(error)).encode()
