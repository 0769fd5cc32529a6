"""Hadoop's file systems, with the few methods of `pyarrow.fs` that `storage` calls."""

from contextlib import closing
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyarrow import fs

from metaindex.errors import SetupError
from metaindex.pipeline.spark.session import spark_session


class HadoopFiles:
    def __init__(self, uri: str) -> None:
        # PySpark has no wrapper for Hadoop's classes, so they are reached through its gateway.
        context: Any = spark_session(uri).sparkContext
        self._path = context._jvm.org.apache.hadoop.fs.Path
        try:
            self._system = self._path(uri).getFileSystem(context._jsc.hadoopConfiguration())
        except Py4JJavaError as error:
            hint = "; for S3, write s3a://" if uri.startswith("s3:") else ""
            raise SetupError(f"{uri}: {error.java_exception.getMessage()}{hint}") from None

    def get_file_info(self, wanted: str | fs.FileSelector) -> Any:
        is_one = isinstance(wanted, str)
        path = self._path(wanted if isinstance(wanted, str) else wanted.base_dir)
        if not self._system.exists(path):
            return fs.FileInfo(wanted, fs.FileType.NotFound) if is_one else []
        if is_one:
            return _info(self._system.getFileStatus(path))
        return list(map(_info, self._system.listStatus(path)))

    def glob(self, pattern: str) -> list[fs.FileInfo]:
        return list(map(_info, self._system.globStatus(self._path(pattern)) or ()))

    def delete_dir(self, uri: str) -> None:
        self._system.delete(self._path(uri), True)

    delete_file = delete_dir

    def open_output_stream(self, uri: str, compression: None) -> Any:
        return closing(self._system.create(self._path(uri), True))

    def download(self, uri: str, target: Path) -> None:
        self._system.copyToLocalFile(False, self._path(uri), self._path(f"file://{target}"), True)

    def qualified(self, uri: str) -> Any:
        """The Path with its host and port, as Spark and Delta spell it."""
        return self._system.makeQualified(self._path(uri))


def _info(status: Any) -> fs.FileInfo:
    kind = fs.FileType.Directory if status.isDirectory() else fs.FileType.File
    modified = status.getModificationTime() * 1_000_000
    return fs.FileInfo(status.getPath().toString(), kind, mtime_ns=modified, size=status.getLen())
