"""What the running service holds: its model, which it keeps current, and its reviews."""

import asyncio
import datetime
import gc
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from metaindex.arrays import Arrays
from metaindex.errors import InputError, MetaindexError
from metaindex.formats.citations.record import Citation
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.progress import note
from metaindex.serve.batching import Batcher
from metaindex.serve.metrics import Metrics
from metaindex.suggest import Request, suggester_for
from metaindex.workspace.model_store import overrides_file
from metaindex.workspace.model_tables import MODEL_LOG
from metaindex.workspace.opening import open_model
from metaindex.workspace.reviews.places import open_store, publish
from metaindex.workspace.reviews.store import ReviewStore
from metaindex.workspace.reviews.terms import Terms
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import Workspace

RELOAD_SECONDS, PUBLISH_SECONDS = 2.0, 60.0
KEPT_SUGGESTERS = 16
WARM_UP = Citation("1", "Aspirin for asthma in children.", "We randomly assigned 20 girls aged 9.")


class Model:
    """One model, ready to answer. A request keeps the one that it began with."""

    def __init__(self, indexer: Indexer, workspace: str | None) -> None:
        self.indexer, self.id = indexer, str(indexer.manifest["id"])
        # Reasons take the titles of similar citations from it.
        self._workspace = workspace
        self.loaded = datetime.datetime.now(datetime.UTC)
        self.usual = Suggester(indexer)
        try:
            self.broadest = Suggester(indexer, "broad")
        except InputError:
            self.broadest = self.usual
        self.broadest.suggest([WARM_UP])
        self._suggesters: dict[tuple[Request, str], Suggester] = {}

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.indexer.vocabulary)

    def new_suggester(
        self, request: Request, output_format: str, imports: Mapping[str, Arrays] | None = None
    ) -> Suggester:
        indexer = self.indexer.with_imports(imports) if imports else self.indexer
        request = replace(request, workspace=self._workspace)
        return suggester_for(indexer.with_controls(request.controls), request, output_format)

    async def suggester(self, request: Request, output_format: str) -> Suggester:
        """The same one for the same options, so that their requests can share a run."""
        if not (found := self._suggesters.get(key := (request, output_format))):
            # Options that read the tree take a while.
            found = await asyncio.to_thread(self.new_suggester, *key)
            if len(self._suggesters) >= KEPT_SUGGESTERS:
                self._suggesters.clear()
            found = self._suggesters.setdefault(key, found)
        return found


class Service:
    def __init__(
        self, workspace: str | None = None, model: str | None = None, reviews: Path | None = None
    ) -> None:
        self._source, self._reviews = (workspace, model), reviews
        self.workspace = Workspace.open(workspace) if workspace else None
        self.metrics = Metrics()
        self.batcher = Batcher(self.metrics)
        self._loaded: object = None
        self.reload()
        if reviews:
            # A path that was given, and is no good, should stop the start.
            _ = self.store

    @cached_property
    def store(self) -> ReviewStore:
        """Opened at first use, so that a read-only workspace can still give suggestions."""
        return open_store(self.workspace, self._reviews)

    def reload(self) -> None:
        """Changes to another model if there is one, once it has given its first answer."""
        if (mark := self._mark()) == self._loaded:
            return
        self.model = Model(open_model(*self._source).indexer, self._source[0])
        self._loaded = mark
        self.metrics.model.info({"id": self.model.id})
        note(f"Using the model {self.model.id}")
        # Collections are rare here, and a cycle would keep the last model in memory.
        gc.collect()

    def publish(self) -> None:
        if self.workspace and (self._reviews or not self.workspace.uri.startswith("file:")):
            publish(self.store, self.workspace)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Follows the model, and hands the reviews to the workspace, until the block ends."""
        stop = threading.Event()
        tasks = {self.reload: RELOAD_SECONDS, self.publish: PUBLISH_SECONDS}
        for task in tasks.items():
            threading.Thread(target=self._repeat, args=(*task, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self.publish()

    def _repeat(self, task: Callable[[], None], seconds: float, stop: threading.Event) -> None:
        reported = None
        while not stop.wait(seconds):
            try:
                task()
                reported = None
            except Exception as error:
                self.metrics.failures.labels(task.__name__).inc()
                cause = str(error) if isinstance(error, MetaindexError) else repr(error)
                if cause != reported:
                    note(f"Cannot {task.__name__}, and will try again: {cause}")
                reported = cause

    def _mark(self) -> object:
        """Changes whenever opening the model again would give another."""
        model = self._source[1]
        if model and Path(model).is_file():
            found = Path(model).stat()
            return found.st_ino, found.st_size, found.st_mtime_ns
        if not (workspace := self.workspace):
            return model or "built in"
        return *map(workspace.version, (MODEL_LOG, DESCRIPTORS)), overrides_file(workspace)
