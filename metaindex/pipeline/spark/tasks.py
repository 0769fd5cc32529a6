"""Runs Python on the executors, Arrow batches in and out, and keeps what it gives."""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from metaindex.pipeline.spark.session import spark_session
from metaindex.workspace import storage

# For files that are soon read whole, and then deleted.
PLAIN_PARQUET = {
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
    "parquet.size.statistics.enabled": "false",
    "parquet.page.write-checksum.enabled": "false",
}

Batches = Iterable[pa.RecordBatch]


def map_batches(
    rows: DataFrame, work: Callable[[pa.RecordBatch], Batches], schema: pa.Schema
) -> DataFrame:
    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from work(batch)

    return rows.mapInArrow(run, from_arrow_schema(schema))


def run_tasks(count: int, work: Callable[[int], Batches], schema: pa.Schema) -> DataFrame:
    """A task for each number below `count`."""
    numbers = spark_session().range(count, numPartitions=count)
    return map_batches(numbers, lambda batch: work(batch["id"][0].as_py()), schema)


def saved(rows: DataFrame, scratch: str, **totals: Column) -> tuple[DataFrame, dict[str, Any]]:
    """Computes a frame once, into files that no later commit alters, with `rows` and `totals`."""
    uri, seen = f"{scratch}/{uuid.uuid4().hex}", Observation()
    named = [total.alias(name) for name, total in totals.items()]
    writer = rows.observe(seen, sql.count("*").alias("rows"), *named).write
    writer.options(**PLAIN_PARQUET).parquet(uri)
    return rows.sparkSession.read.schema(rows.schema).parquet(storage.literal(uri)), seen.get


def whole_rounds(tasks: float) -> int:
    """At least so many tasks, and as many for each core."""
    cores = spark_session().sparkContext.defaultParallelism
    return cores * max(math.ceil(tasks / cores), 1)
