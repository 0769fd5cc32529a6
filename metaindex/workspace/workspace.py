"""A folder or URI that holds the Delta tables, and the jobs that write them."""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from py4j.protocol import Py4JJavaError

from metaindex.errors import MetaindexError, WorkspaceError
from metaindex.pipeline.spark.failures import explained
from metaindex.workspace import storage
from metaindex.workspace.locks import writer_lock
from metaindex.workspace.tables import RUNS, Table

if TYPE_CHECKING:
    from delta import DeltaTable
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

FORMAT_VERSION = 1
STAMP = "workspace.json"
SEARCH, SEARCH_POINTER = "search", "current.json"
# Emptied by every job, so it has a name that no folder of the user's would have.
SCRATCH = "metaindex-scratch"
OVERRIDES = "overrides.toml"
# Holds a folder for each unfinished training, named for its model.
TRAINING, MODEL_ID = "training", re.compile(r"[a-z]+-[0-9a-f]{10}")

# The workspaces whose lock this process holds, each with the check that it still does.
_held: dict[str, Callable[[], None]] = {}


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


class Workspace:
    """Spark starts only when a method needs it; opening a local workspace does not."""

    def __init__(self, uri: str) -> None:
        self.uri = uri

    @classmethod
    def open(cls, uri: str | Path, create: bool = False) -> "Workspace":
        workspace = cls(storage.to_uri(uri))
        stamp = workspace.path(STAMP)
        try:
            if not storage.exists(stamp):
                if not create:
                    raise WorkspaceError(f"{uri}: not a workspace; `metaindex ingest` makes one")
                storage.write_text(stamp, json.dumps({"format": FORMAT_VERSION}))
            found = int(json.loads(storage.read_text(stamp))["format"])
        except OSError as error:
            cause = error.strerror or str(error)
            raise WorkspaceError(f"{uri}: cannot be a workspace ({cause})") from None
        except Py4JJavaError as error:
            cause = str(error.java_exception.toString()).splitlines()[0]
            raise WorkspaceError(f"{uri}: cannot be reached ({cause})") from None
        except (ValueError, KeyError, TypeError):
            raise WorkspaceError(f"{uri}: {STAMP} is damaged") from None
        if found > FORMAT_VERSION:
            raise WorkspaceError(f"{uri}: has format {found}, from a newer metaindex; upgrade")
        return workspace

    @property
    def spark(self) -> "SparkSession":
        from metaindex.pipeline.spark.session import spark_session

        return spark_session(self.uri)

    def path(self, *parts: str) -> str:
        """A URI inside the workspace, for Spark or for the functions of `storage`."""
        return "/".join([self.uri, *parts])

    def owns(self, uri: str) -> bool:
        """Whether a file is one of the workspace's own, and so no input."""
        top, *rest = storage.to_uri(uri).removeprefix(f"{self.uri}/").split("/")
        in_a_table = top == "tables" and len(rest) > 1
        in_training = top == TRAINING and len(rest) > 1 and bool(MODEL_ID.fullmatch(rest[0]))
        return (
            in_a_table
            or top in (STAMP, SCRATCH, "writer.lock", "writer-leases", OVERRIDES)
            or in_training
            or (top == SEARCH and storage.exists(self.path(SEARCH, SEARCH_POINTER)))
        )

    def location(self, table: Table) -> str:
        return self.path("tables", table.name)

    def sql_name(self, table: Table) -> str:
        return f"delta.`{self.location(table).replace('`', '``')}`"

    def version(self, table: Table) -> int | None:
        """The number of the table's latest commit; None if it has none."""
        names = [entry.name for entry in storage.entries(f"{self.location(table)}/_delta_log")]
        commits = [name[:20] for name in names if name[20:] == ".json"]
        return int(max(commits)) if commits else None

    def has(self, table: Table) -> bool:
        return self.version(table) is not None

    def frame(self, table: Table, rows: pa.Table | list[dict]) -> "DataFrame":
        """A frame of the table's columns, from rows on the driver."""
        if isinstance(rows, list):
            rows = pa.Table.from_pylist(rows, table.arrow_schema)
        return self.spark.createDataFrame(rows, table.spark_schema)

    def read(self, table: Table, version: int | None = None) -> "DataFrame":
        if not self.has(table):
            return self.frame(table, [])
        reader = self.spark.read.format("delta")
        if version is not None:
            reader = reader.option("versionAsOf", version)
        return reader.load(self.location(table))

    def changes(self, table: Table, after: int, until: int) -> "DataFrame":
        """The change feed of commits after+1 to `until`: the rows, and their `_change_type`."""
        if after >= until:
            return self.frame(table, []).selectExpr(
                "*", "'' AS _change_type", "0L AS _commit_version", "now() AS _commit_timestamp"
            )
        options = {"readChangeFeed": True, "startingVersion": after + 1, "endingVersion": until}
        return self.spark.read.format("delta").options(**options).load(self.location(table))

    def delta(self, table: Table) -> "DeltaTable":
        """For DELETE and OPTIMIZE, on a table that exists."""
        from delta import DeltaTable

        self.check_lock()
        return DeltaTable.forPath(self.spark, self.location(table))

    def append(self, table: Table, frame: "DataFrame") -> None:
        """One commit, which also creates the table if need be."""
        self._writer(table, frame).mode("append").save(self.location(table))

    def append_rows(self, table: Table, rows: list[dict]) -> None:
        """As `append`, for a few rows on the driver, and with no Spark job."""
        from metaindex.pipeline.spark.commits import append_rows

        append_rows(self, table, rows)

    def replace_where(self, table: Table, frame: "DataFrame", predicate: str) -> None:
        """Swaps the rows that match an SQL predicate for the frame's, in one commit."""
        if not self.has(table):
            self.append(table, frame)
            return
        writer = self._writer(table, frame).mode("overwrite").option("replaceWhere", predicate)
        writer.save(self.location(table))

    def _writer(self, table: Table, frame: "DataFrame") -> "DataFrameWriter":
        self.check_lock()
        writer = table.conform(frame).write.format("delta").options(**table.properties)
        return writer.partitionBy(*table.partition_by) if table.partition_by else writer

    def check_lock(self) -> None:
        if check := _held.get(self.uri):
            check()

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """A folder that executors can reach, for the length of the block. Use inside a job."""
        folder = self.path(SCRATCH, uuid.uuid4().hex)
        try:
            yield folder
        finally:
            storage.delete(folder)

    @contextmanager
    def job(self, name: str) -> Iterator[Run]:
        """Holds the writer lock, and records the run when it ends. Jobs may nest."""
        with ExitStack() as stack:
            if self.uri not in _held:
                _held[self.uri] = stack.enter_context(writer_lock(self.uri))
                stack.callback(_held.pop, self.uri)
                # Whatever is here was left by a run that crashed.
                storage.delete(self.path(SCRATCH))
            # Started here, so that a machine with no Java fails before there is a run to record.
            _ = self.spark
            started = datetime.now(UTC)
            run = Run(name, f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}", started)
            try:
                yield run
            except Exception as raised:
                error = explained(raised)
                run.error = str(error) if isinstance(error, MetaindexError) else repr(error)[:2000]
                # Spark itself may be what failed, and the first error is the one to show.
                with suppress(Exception):
                    self._record(run)
                if error is raised:
                    raise
                raise error from raised
            self._record(run)

    def _record(self, run: Run) -> None:
        row = vars(run) | {"seconds": (datetime.now(UTC) - run.started).total_seconds()}
        self.append_rows(RUNS, [row])
