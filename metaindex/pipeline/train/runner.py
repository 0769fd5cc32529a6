"""Runs a training's jobs as Spark tasks. Each result is a file, so a killed run can resume."""

import re
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from metaindex.arrays import Arrays
from metaindex.formats.io.bundle import read_bundle
from metaindex.methods.corpus import Store
from metaindex.model.compact.redundancy import packed
from metaindex.model.file import MODEL_GROUPS
from metaindex.model.training import Job
from metaindex.pipeline.runs import Run
from metaindex.pipeline.spark.progress import spark_step
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.pipeline.spark.shipping import ship_stored
from metaindex.pipeline.spark.tables import read, replace
from metaindex.pipeline.spark.tasks import PLAIN_PARQUET, run_tasks
from metaindex.pipeline.train.executor_store import ExecutorStore
from metaindex.selection import counting
from metaindex.selection.mapping import TOTALS
from metaindex.selection.measures import fraction
from metaindex.selection.settings import Settings
from metaindex.workspace import shards, storage
from metaindex.workspace.model_tables import FOLD_COUNTS
from metaindex.workspace.workspace import Workspace

RESULT_OPTIONS = PLAIN_PARQUET | {
    # A task's file appears as soon as that task ends, not when the whole job does.
    "mapreduce.fileoutputcommitter.algorithm.version": "2",
    "compression": "none",
    "parquet.block.size": str(2 * shards.SHARD_BYTES),
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
}
PART_NUMBER = re.compile(r"part-(\d+)-.*\.parquet")


class SparkRunner:
    """`folder` holds the run's work until the model is published."""

    def __init__(self, workspace: Workspace, run: Run, folder: str, partitions: int) -> None:
        self._workspace, self._run, self._folder = workspace, run, folder
        self._spark = spark_session()
        self._store = ExecutorStore(uuid.uuid4().hex, [], {})
        self._results: defaultdict[str, list[str]] = defaultdict(list)
        self._stages = 0
        self.citations = 0
        # A resumed run must cut its work as before, whatever the cluster's size is now.
        if not storage.exists(kept := f"{folder}/partitions"):
            storage.write_text(kept, str(partitions))
        self.partitions = int(storage.read_text(kept))

    def load(self, ordered: DataFrame, count: int) -> None:
        folder = f"{self._folder}/citations"
        if not storage.exists(f"{folder}/_SUCCESS"):
            ordered.write.mode("overwrite").parquet(folder)
        self._store.citation_files = _shipped(_parts(folder).values())
        self.citations = count

    def put(self, group: str, arrays: Arrays) -> None:
        uri = f"{self._folder}/sent/{uuid.uuid4().hex}.parquet"
        with tempfile.TemporaryDirectory() as folder:
            table = pa.Table.from_batches(shards.cut(0, arrays))
            plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            pq.write_table(table, path := Path(folder, "sent"), row_group_size=1, **plain)
            storage.upload(path, uri)
        self._add([(group, uri)])

    def run(self, title: str, jobs: Sequence[Job]) -> None:
        self._stages += 1
        folder = f"{self._folder}/stage-{self._stages}"
        # Spark starts tasks in order, so the longest go first and the shortest fill the gaps.
        order = sorted(range(len(jobs)), key=lambda at: -jobs[at].cost)
        done = _parts(folder)
        self._run.counts["tasks"] = self._run.counts.get("tasks", 0) + len(jobs)
        self._run.counts["tasks_resumed"] = self._run.counts.get("tasks_resumed", 0) + len(done)
        if len(done) < len(jobs):

            def work(number: int, store: Store) -> Iterable[pa.RecordBatch]:
                at = order[number]
                if number in done:
                    return ()
                result, is_stored = jobs[at].run(store), jobs[at].group.startswith(MODEL_GROUPS)
                return shards.cut(at, packed(result) if is_stored else result)

            with self._run.timed(title), spark_step(title, len(jobs)):
                results = self._tasks(len(jobs), work, shards.SCHEMA)
                results.write.mode("append").options(**RESULT_OPTIONS).parquet(folder)
        parts = _parts(folder)
        numbers = {at: number for number, at in enumerate(order)}
        self._add([(job.group, parts[numbers[at]]) for at, job in enumerate(jobs)])

    def fetch(self, group: str) -> list[Arrays]:
        tables = [self._read([uri]).toArrow().sort_by("shard") for uri in self._results[group]]
        return [read_bundle(bytearray().join(table["content"].to_pylist())) for table in tables]

    def aggregate(
        self, jobs: Sequence[Callable[[Store], pa.Table]], settings: Settings
    ) -> pa.Table:
        model, title = self._run.model, "Counting and comparing"
        with self._run.timed(title), spark_step(title, len(jobs)):
            counts = self._tasks(
                len(jobs), lambda at, store: jobs[at](store).to_batches(), counting.SCHEMA
            )
            rows = counts.withColumn("model", sql.lit(model))
            replace(self._workspace, FOLD_COUNTS, rows, f"model = '{model}'")
            stored = read(self._workspace, FOLD_COUNTS).where(f"model = '{model}'")
            return fold_totals(stored, settings).toArrow().cast(TOTALS)

    def model_rows(self) -> DataFrame:
        """The fitted parts, as (method, block, shard, content)."""
        frames = [
            self._read(uris).withColumn("method", sql.lit(group.removeprefix(MODEL_GROUPS)))
            for group, uris in self._results.items()
            if group.startswith(MODEL_GROUPS)
        ]
        return reduce(DataFrame.union, frames)

    def close(self) -> None:
        """An executor that this misses keeps its copies until the application ends."""

        def clear(_: int, store: Any) -> list[pa.RecordBatch]:
            store.clear()
            return []

        # Spark itself may be what failed.
        with suppress(Exception):
            self._store.clear()
            if not is_local(self._spark):
                cores = self._spark.sparkContext.defaultParallelism
                self._tasks(cores, clear, shards.SCHEMA).count()

    def _tasks(
        self, count: int, work: Callable[[int, Store], Iterable[pa.RecordBatch]], schema: pa.Schema
    ) -> DataFrame:
        store = self._store
        return run_tasks(count, lambda number: work(number, store), schema)

    def _add(self, results: list[tuple[str, str]]) -> None:
        for (group, uri), handle in zip(results, _shipped(uri for _, uri in results), strict=True):
            self._results[group].append(uri)
            self._store.result_files.setdefault(group, []).append(handle)

    def _read(self, uris: list[str]) -> DataFrame:
        reader = self._spark.read.schema(from_arrow_schema(shards.SCHEMA))
        return reader.parquet(*map(storage.literal, uris))


def fold_totals(counts: DataFrame, settings: Settings) -> DataFrame:
    """For each heading and method, its summed counts and its measure in each fold."""
    top, bottom = fraction(
        settings.measure, counts.tp, counts.fp, counts.positives, counts.citations
    )
    value = sql.try_divide(top.cast("double"), bottom.cast("double"))
    by_fold = [sql.max(sql.when(counts.fold == fold, value)) for fold in range(settings.fold_count)]
    sums = [sql.sum(name).alias(name) for name in counting.COUNTS]
    return counts.groupBy("ui", "method").agg(sql.array(*by_fold).alias("by_fold"), *sums)


def _shipped(uris: Iterable[str]) -> list[str]:
    # Sending a remote file is mostly waiting.
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(ship_stored, uris))


def _parts(folder: str) -> dict[int, str]:
    """Each finished task's file. Spark writes an empty one for task 0 even when it is skipped."""
    found = [(PART_NUMBER.fullmatch(entry.name), entry) for entry in storage.entries(folder)]
    by_size = sorted((int(name[1]), entry.size, entry.uri) for name, entry in found if name)
    return {number: uri for number, _, uri in by_size}
