"""What every job does around its work: takes the lock, upgrades the workspace, records the run."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from metaindex.errors import MetaindexError
from metaindex.pipeline.migrations import upgrade
from metaindex.pipeline.spark.failures import explained
from metaindex.pipeline.spark.session import spark_session
from metaindex.pipeline.spark.tables import append
from metaindex.workspace import storage
from metaindex.workspace.locks import writer_lock
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import SCRATCH, Workspace


@dataclass
class Run:
    """What a job records about itself in `runs`."""

    job: str
    id: str
    started: datetime
    model: str | None = None
    # Set by a job that ends normally but did not do all it was asked.
    error: str | None = None
    inputs: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timings[name] = self.timings.get(name, 0.0) + time.perf_counter() - started


# The rows of each workspace's nested jobs, which the outermost one commits with its own.
_ended: dict[str, list[dict]] = {}


@contextmanager
def job(workspace: Workspace, name: str) -> Iterator[Run]:
    with writer_lock(workspace.uri) as is_outermost:
        # Started here, so that a machine with no Java fails before there is a run to record.
        spark_session(workspace.uri)
        started = datetime.now(UTC)
        run = Run(name, f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}", started)

        def record() -> None:
            seconds = (datetime.now(UTC) - started).total_seconds()
            _ended.setdefault(workspace.uri, []).append(vars(run) | {"seconds": seconds})
            if is_outermost:
                append(workspace, RUNS, _ended.pop(workspace.uri))

        try:
            if is_outermost:
                # Whatever is here was left by a run that crashed.
                storage.delete(workspace.path(SCRATCH))
                upgrade(workspace)
            yield run
        except Exception as raised:
            error = explained(raised)
            run.error = str(error) if isinstance(error, MetaindexError) else repr(error)[:2000]
            # Spark itself may be what failed, and the first error is the one to show.
            with suppress(Exception):
                record()
            if error is raised:
                raise
            raise error from raised
        record()


@contextmanager
def scratch_folder(workspace: Workspace) -> Iterator[str]:
    """A folder that executors can reach, for the length of the block. Use inside a job."""
    folder = workspace.path(SCRATCH, uuid.uuid4().hex)
    try:
        yield folder
    finally:
        storage.delete(folder)
