"""Lists input files, and parses each of them on the executors."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.errors import InputError
from metaindex.formats.io.streams import is_data_file, local_files
from metaindex.pipeline.spark.hadoop import HadoopFiles
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.pipeline.spark.tasks import map_batches, run_tasks, saved
from metaindex.workspace import storage

# Spark hands a file to an executor as one JVM array.
MAX_SHIPPED_BYTES = 2**31 - 1024
# Small files share a task until it holds this much, since each task has a cost of its own.
TASK_BYTES = 2 << 20


class InputFile(NamedTuple):
    uri: str
    # As the user wrote it, for messages.
    name: str
    size: int
    modified: float

    @property
    def base_name(self) -> str:
        return self.name.rsplit("/", 1)[-1]


# What `open_bytes` takes.
Source = Path | bytes
# Yields a file's rows, and may return a report on it.
Parser = Callable[[InputFile, Source], Generator[pa.RecordBatch, None, Any]]


def list_files(paths: Iterable[str | Path]) -> list[InputFile]:
    """Expands files, folders and globs, local or remote, in the order given and once each."""
    files: dict[str, InputFile] = {}
    for given in map(str, paths):
        if local := storage.local_path(given):
            found = [
                InputFile(f"file://{p.absolute()}", str(p), (s := p.stat()).st_size, s.st_mtime)
                for p in local_files([local])
            ]
        else:
            found = _remote_files(given)
        files |= {file.uri: file for file in found}
    return list(files.values())


def _remote_files(pattern: str) -> list[InputFile]:
    system = HadoopFiles(pattern)
    named = system.get_file_info(pattern)
    matches = [named] if named.is_file else system.glob(pattern)
    waiting = [storage.Entry(m.path, m.size, m.mtime_ns / 1e9, not m.is_file) for m in matches]
    found = []
    while waiting:
        entry = waiting.pop()
        if entry.is_folder:
            waiting += [e for e in storage.entries(entry.uri) if not e.name.startswith(".")]
        elif named.is_file or is_data_file(entry.name):
            found.append(InputFile(entry.uri, entry.uri, entry.size, entry.modified))
    if not found:
        cause = "the folder holds no data files" if matches else "no such file"
        raise InputError(f"{pattern}: {cause}")
    return sorted(found)


def parse_files(
    files: Sequence[InputFile],
    parse: Parser,
    schema: pa.Schema,
    scratch: str,
    finish: Callable[[DataFrame], DataFrame] = lambda rows: rows,
) -> tuple[DataFrame, list[Any]]:
    """The rows, with `file` for their file's place in `files`, and a report or error for each.

    A file may prove damaged after thousands of good records, so all go to scratch first.
    """
    schema = pa.schema([*schema, ("file", pa.int32()), ("report", pa.string())])

    def work(number: int, source: Source) -> Iterator[pa.RecordBatch]:
        batches, report = parse(files[number], source), {"file": number}
        try:
            while True:
                batch = next(batches)
                place = pa.repeat(pa.scalar(number, pa.int32()), len(batch))
                yield pa.record_batch(
                    [*batch.columns, place, pa.nulls(len(batch), pa.string())], schema
                )
        except StopIteration as end:
            report["result"] = end.value
        except InputError as error:
            report["refusal"] = str(error)  # type: ignore[assignment]
        yield pa.RecordBatch.from_pylist([{"report": json.dumps(report)}], schema)

    parsed = finish(_each_file(files, work, schema, scratch))
    rows, seen = saved(parsed, scratch, reports=sql.collect_set("report"))
    reports = sorted(map(json.loads, seen["reports"]), key=lambda report: report["file"])
    results = [InputError(r["refusal"]) if "refusal" in r else r["result"] for r in reports]
    return rows.where("report IS NULL").drop("report"), results


def _each_file(
    files: Sequence[InputFile],
    work: Callable[[int, Source], Iterable[pa.RecordBatch]],
    schema: pa.Schema,
    scratch: str,
) -> DataFrame:
    spark = spark_session(*(file.uri for file in files))
    tasks: list[list[tuple[int, Source]]] = []
    sent, filled = {}, TASK_BYTES
    # Largest first, so that the last tasks to start are the shortest.
    for number, file in sorted(enumerate(files), key=lambda pair: -pair[1].size):
        local = storage.local_path(file.uri) if is_local(spark) else None
        if file.size and not local:
            sent[_reachable(file, f"{scratch}/inputs/{number}")] = number
            continue
        # Workers stream these themselves: nothing crosses the JVM, and size has no limit.
        if filled >= TASK_BYTES:
            tasks, filled = [*tasks, []], 0
        tasks[-1].append((number, local or b""))
        filled += file.size
    numbers = {re.sub("/+", "/", uri): number for uri, number in sent.items()}

    def streamed(task: int) -> Iterator[pa.RecordBatch]:
        return (batch for file in tasks[task] for batch in work(*file))

    def received(contents: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        for path, content in zip(*contents.to_pydict().values(), strict=True):
            yield from work(numbers[re.sub("/+", "/", path)], content)

    frames = [run_tasks(len(tasks), streamed, schema)] if tasks else []
    if sent:
        contents = spark.read.format("binaryFile").load(list(map(storage.literal, sent)))
        frames.append(map_batches(contents.select("path", "content"), received, schema))
    return reduce(DataFrame.union, frames)


def _reachable(file: InputFile, copy: str) -> str:
    """A URI from which Spark will read the file: not on the driver's disk, and not hidden."""
    if file.size > MAX_SHIPPED_BYTES:
        raise InputError(f"{file.name}: Spark cannot send a file over 2 GB to executors; split it")
    if not storage.local_path(file.uri) and not file.base_name.startswith((".", "_")):
        return file.uri
    with storage.local_copy(file.uri) as path:
        storage.upload(path, copy)
    return HadoopFiles(copy).qualified(copy).toString()
