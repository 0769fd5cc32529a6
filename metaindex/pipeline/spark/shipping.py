"""Gets files to each executor once, where its workers can memory-map them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JNetworkError
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from metaindex.pipeline.spark.session import is_local
from metaindex.workspace import storage


class Shipment:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self.names: set[str] = set()

    def add(self, uri: str) -> str:
        """A handle for `local_file`. The file's name must stand for its content alone."""
        local = storage.local_path(uri)
        if local and is_local(self._spark):
            return str(local)
        name = uri.rsplit("/", 1)[-1]
        if name not in self.names:
            self._spark.sparkContext.addFile(storage.hadoop(uri)[1].toUri().toString())
            self.names.add(name)
        return name

    def add_shared(self, uri: str) -> str:
        """As `add`, for a file of the workspace, which executors can reach with no help.

        `addFile` would copy each one to the driver's disk as well, one after another.
        """
        if local := storage.local_path(uri):
            return str(local)
        if not self.names:
            # Spark makes its list of files when it is given the first.
            return self.add(uri)
        address = storage.hadoop(uri)[1].toUri().toString()
        for added in _added_files(self._spark.sparkContext):
            added[address] = time.time_ns() // 1_000_000
        self.names.add(name := uri.rsplit("/", 1)[-1])
        return name


@contextmanager
def shipment(spark: SparkSession) -> Iterator[Shipment]:
    files = Shipment(spark)
    try:
        yield files
    finally:
        if files.names:
            _withdraw(spark.sparkContext, files.names)


def _added_files(context: Any) -> Iterator[Any]:
    """Spark's own maps from the URI of each file that executors must fetch, to its time."""
    as_java = context._jvm.scala.jdk.javaapi.CollectionConverters.asJava
    return map(as_java, as_java(context._jsc.sc().addedFiles()).values())


def _withdraw(context: Any, names: set[str]) -> None:
    """Spark has no call for this, and a new executor fails on a file that is gone."""
    # If Spark itself has failed, that is the error to show.
    with suppress(Py4JNetworkError, ConnectionError):
        for added in _added_files(context):
            for key in [key for key in added if key.rsplit("/", 1)[-1] in names]:
                del added[key]


def local_file(handle: str) -> Path:
    """On an executor, the file that `Shipment.add` sent."""
    return Path(SparkFiles.getRootDirectory(), handle)
