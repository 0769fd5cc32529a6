"""Runs tasks that read whole files and write Parquet files, on any storage that Spark can reach.

A task sees only its own disk. In local mode, local files are read and written in place. Any other
file crosses the JVM as plain bytes, so Hadoop alone needs to know the storage and its keys.
"""

import math
import pickle
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as sql

from metaindex.pipeline.spark.files import file_contents, uri_key
from metaindex.pipeline.spark.parquet import Outbox
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.workspace import storage
from metaindex.workspace.tables import DataFile, spark_schema_of

LEAST_TASK_BYTES, MOST_TASK_BYTES = 1 << 19, 256 << 20
MOST_TASK_ROWS = 10_000_000
# Each row is a file, or the report that ends a task.
SENT = pa.schema([("name", pa.string()), ("content", pa.string()), ("report", pa.binary())])
PARQUET_END = "PAR1"

Task = TypeVar("Task")
# Gives the place on this machine's disk of one of the task's inputs.
Locator = Callable[[str], Path]


class Done(NamedTuple):
    # What each task returned, in no fixed order.
    results: list[Any]
    files: defaultdict[Hashable, list[DataFile]]


def run_tasks(
    tasks: Sequence[Task],
    inputs: Callable[[Task], Iterable[Any]],
    work: Callable[[Task, Locator, Outbox], Any],
    scratch: str,
) -> Done:
    """`inputs` gives the files that a task reads: anything with a `uri` and a `size`."""
    if not tasks:
        return _gathered([])
    spark = spark_session()
    sees_disk = is_local(spark)
    wanted = [
        (number, file)
        for number, task in enumerate(tasks)
        for file in inputs(task)
        if not (sees_disk and file.uri.startswith("file:"))
    ]
    if sees_disk and not wanted and (folder := storage.local_path(scratch)):
        each = spark.sparkContext.parallelize(tasks, len(tasks))
        return _gathered(each.map(lambda task: _report(folder, work, task, _on_disk)).collect())

    def fetch_and_work(batches: Iterable[pa.RecordBatch], outbox: Outbox) -> Any:
        fetched: dict[str, Path] = {}
        with tempfile.TemporaryDirectory() as inbox:
            for batch in batches:
                number = batch["task"][0].as_py()
                for key, content in zip(batch["key"].to_pylist(), batch["content"], strict=True):
                    if key is not None:
                        path = fetched.setdefault(key, Path(inbox, str(len(fetched))))
                        path.write_bytes(content.as_buffer())
            return work(
                tasks[number], lambda uri: fetched.get(uri_key(uri)) or _on_disk(uri), outbox
            )

    rows = spark.range(len(tasks), numPartitions=1).selectExpr("int(id) AS task")
    rows = rows.selectExpr("task", "string(NULL) AS key", "binary(NULL) AS content")
    if wanted:
        numbers, keys = zip(*{(n, uri_key(file.uri)) for n, file in wanted}, strict=True)
        wants = spark.createDataFrame(pa.table({"task": numbers, "key": keys}))
        contents = file_contents(spark, {file.uri: file.size for _, file in wanted})
        sent = contents.join(sql.broadcast(wants), "key", "inner")
        rows = rows.union(sent.selectExpr("int(task)", "key", "content"))
    return run_partitions(rows.repartitionById(len(tasks), "task"), fetch_and_work, scratch)


def run_partitions(
    frame: DataFrame, work: Callable[[Iterable[pa.RecordBatch], Outbox], Any], scratch: str
) -> Done:
    """A task for each partition of a frame."""
    in_place = storage.local_path(scratch) if is_local(frame.sparkSession) else None

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with tempfile.TemporaryDirectory() as own:
            report = _report(in_place or Path(own), work, batches)
            for path in Path(own).iterdir():
                content = pa.array([path.read_bytes()[: -len(PARQUET_END)]]).view(pa.string())
                yield pa.record_batch([[path.name], content, [None]], SENT)
        yield pa.record_batch([[None], [None], [report]], SENT)

    sent = frame.mapInArrow(run, spark_schema_of(SENT))
    if in_place:
        return _gathered(row["report"] for row in sent.collect())
    folder, reports = f"{scratch}/{uuid.uuid4().hex}", Observation()
    files = sent.observe(reports, sql.collect_list("report").alias("all")).where("report IS NULL")
    # Spark has no writer of raw bytes. Its text writer copies a value unchanged and then adds a
    # line ending, so the bytes that end every Parquet file serve as that.
    writer = files.select("name", "content").write.partitionBy("name")
    writer.option("mapreduce.fileoutputcommitter.algorithm.version", 2)
    writer.text(folder, compression="none", lineSep=PARQUET_END)
    done = _gathered(reports.get["all"])
    uris = {uri.split("/")[-2].removeprefix("name="): uri for uri in storage.files_under(folder)}
    for written in done.files.values():
        written[:] = [file._replace(uri=uris[file.name]) for file in written]
    return done


def grouped(files: Iterable[DataFile]) -> list[list[DataFile]]:
    """Neighbours by PMID, in groups of even size that keep every core busy."""
    ordered = sorted(files, key=lambda file: file.low or "")
    total = sum(file.size for file in ordered)
    tasks = max(total / MOST_TASK_BYTES, sum(file.rows for file in ordered) / MOST_TASK_ROWS)
    count = min(whole_rounds(tasks, core_count()), total // LEAST_TASK_BYTES + 1)
    groups, before = defaultdict(list), 0
    for file in ordered:
        groups[(before + file.size // 2) * count // total].append(file)
        before += file.size
    return list(groups.values())


def whole_rounds(tasks: float, cores: int) -> int:
    """At least so many tasks, and as many for each core."""
    return cores * max(math.ceil(tasks / cores), 1)


def core_count() -> int:
    return spark_session().sparkContext.defaultParallelism


def frame_of(files: Sequence[DataFile], schema: pa.Schema) -> DataFrame:
    reader = spark_session().read.schema(spark_schema_of(schema))
    return reader.parquet(*(storage.literal(file.uri) for file in files))


def _on_disk(uri: str) -> Path:
    return Path(uri.removeprefix("file://"))


def _report(folder: Path, work: Callable[..., Any], *arguments: Any) -> bytes:
    outbox = Outbox(folder)
    result = work(*arguments, outbox)
    outbox.flush()
    # Pickled only to cross from this job's executors to its driver; never stored.
    return pickle.dumps((result, outbox.files))


def _gathered(reports: Iterable[bytes]) -> Done:
    done = Done([], defaultdict(list))
    for result, files in map(pickle.loads, reports):
        done.results.append(result)
        for kind, file in files:
            done.files[kind].append(file)
    return done
