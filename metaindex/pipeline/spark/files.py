"""Lists input files, and runs a function over each of them on the executors."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from metaindex.errors import InputError
from metaindex.formats.io.streams import is_data_file, local_files
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.workspace import storage
from metaindex.workspace.tables import spark_schema_of

# Spark hands a file to an executor as one JVM array.
MAX_SHIPPED_BYTES = 2**31 - 1024
# Small files share a task until it holds this much, since each task has a cost of its own.
TASK_BYTES = 2 << 20
HIDDEN = r"/[._][^/]*$"


class InputFile(NamedTuple):
    uri: str
    # As the user wrote it, for messages.
    name: str
    size: int

    @property
    def base_name(self) -> str:
        return self.name.rsplit("/", 1)[-1]


# What `formats.streams.open_bytes` takes.
Source = Path | bytes
FileFunction = Callable[[InputFile, Source], Iterable[pa.RecordBatch]]


def list_files(paths: Iterable[str | Path]) -> list[InputFile]:
    """Expands files, folders and globs, local or remote, in the order given and once each."""
    files: dict[str, InputFile] = {}
    for given in map(str, paths):
        if local := storage.local_path(given):
            found = [
                InputFile(f"file://{path.absolute()}", str(path), path.stat().st_size)
                for path in local_files([local])
            ]
        else:
            found = _remote_files(given)
        files |= {file.uri: file for file in found}
    return list(files.values())


def _remote_files(pattern: str) -> list[InputFile]:
    system, path = storage.hadoop(pattern)
    named = system.exists(path) and system.getFileStatus(path).isFile()
    matches = [system.getFileStatus(path)] if named else system.globStatus(path) or []
    pending, found = [storage.entry_of(status) for status in matches], []
    while pending:
        entry = pending.pop()
        if entry.is_folder:
            pending += storage.entries(entry.uri)
        elif named or is_data_file(entry.name):
            found.append(InputFile(entry.uri, entry.uri, entry.size))
    if not found:
        cause = "the folder holds no data files" if matches else "no such file"
        raise InputError(f"{pattern}: {cause}")
    return sorted(found)


def map_files(
    files: Sequence[InputFile],
    function: FileFunction,
    schema: pa.Schema,
    scratch: str | None = None,
) -> DataFrame:
    """The batches that `function(file, source)` yields for each of one or more files.

    Executors on a cluster cannot be assumed to see the driver's disk, so local files are first
    copied under `scratch`, a URI that they can reach.
    """
    spark = spark_session(*(file.uri for file in files))
    on_disk = [file for file in files if is_local(spark) and file.uri.startswith("file:")]
    shipped = sorted(set(files) - set(on_disk))
    frames = [_map_on_disk(spark, on_disk, function, schema)] if on_disk else []
    frames += [_map_shipped(spark, shipped, function, schema, scratch)] if shipped else []
    return reduce(DataFrame.union, frames)


def batched(files: Iterable[InputFile]) -> list[list[InputFile]]:
    """The files of each task. Largest first, so that the last tasks to start are the shortest."""
    tasks: list[list[InputFile]] = []
    filled = TASK_BYTES
    for file in sorted(files, key=lambda file: -file.size):
        if filled >= TASK_BYTES:
            tasks.append([])
            filled = 0
        tasks[-1].append(file)
        filled += file.size
    return tasks


def _map_on_disk(
    spark: SparkSession, files: list[InputFile], function: FileFunction, schema: pa.Schema
) -> DataFrame:
    """Workers stream the files themselves: nothing crosses the JVM, and size has no limit."""
    tasks = batched(files)

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for number in batch["id"].to_pylist():
                for file in tasks[number]:
                    yield from function(file, Path(file.uri.removeprefix("file://")))

    return spark.range(len(tasks), numPartitions=len(tasks)).mapInArrow(
        run, spark_schema_of(schema)
    )


def _map_shipped(
    spark: SparkSession,
    files: list[InputFile],
    function: FileFunction,
    schema: pa.Schema,
    scratch: str | None,
) -> DataFrame:
    by_uri = {reachable(file, number, scratch): file for number, file in enumerate(files)}
    by_key = {uri_key(uri): file for uri, file in by_uri.items()}

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for key, content in zip(*batch.columns, strict=True):
                yield from function(by_key[key.as_py()], content.as_py())

    contents = file_contents(spark, {uri: file.size for uri, file in by_uri.items()})
    return contents.mapInArrow(run, spark_schema_of(schema))


def file_contents(spark: SparkSession, sizes: Mapping[str, int]) -> DataFrame:
    """A row for each URI: its `uri_key`, and its file's bytes."""
    # Spark passes over empty and hidden files in silence, so the driver sends those.
    passed_over = {uri for uri, size in sizes.items() if not size or re.search(HIDDEN, uri)}
    contents = []
    if literal := [storage.literal(uri) for uri in sizes if uri not in passed_over]:
        key = "regexp_replace(path, '/+', '/') AS key"
        contents.append(spark.read.format("binaryFile").load(literal).selectExpr(key, "content"))
    if passed_over:
        rows = [(uri_key(uri), storage.read_bytes(uri)) for uri in passed_over]
        contents.append(spark.createDataFrame(rows, "key string, content binary"))
    return reduce(DataFrame.union, contents)


def uri_key(uri: str) -> str:
    """The same for each of Hadoop's spellings of a URI."""
    return re.sub("/+", "/", uri)


def reachable(file: InputFile, number: int, scratch: str | None) -> str:
    """A URI from which an executor on another machine can get the file."""
    if file.size > MAX_SHIPPED_BYTES:
        raise InputError(f"{file.name}: Spark cannot send a file over 2 GB to executors; split it")
    local = storage.local_path(file.uri)
    if local is None:
        return file.uri
    if scratch is None:
        raise InputError(
            f"{file.name}: executors may not see this machine's disk;"
            " put the file on shared storage and give its URI"
        )
    copy = f"{scratch}/inputs/{number}"
    storage.upload(local, copy)
    return copy
