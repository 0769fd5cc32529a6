"""Small file operations on any file system that Spark can reach. Local ones need no JVM."""

import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError

from metaindex.errors import SetupError, WorkspaceError
from metaindex.workspace.s3 import arrow_path

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
UPLOAD_CHUNK_BYTES = 4 << 20
# On an object store a move is a copy, and mostly waiting.
MOVES_AT_ONCE = 16


class Entry(NamedTuple):
    uri: str
    size: int
    modified: float
    is_folder: bool

    @property
    def name(self) -> str:
        return self.uri.rsplit("/", 1)[-1]


def to_uri(place: str | Path) -> str:
    """Hadoop's spelling of a path or URI: it has a scheme, and nothing is percent-encoded."""
    local = local_path(str(place))
    return str(place).rstrip("/") if local is None else f"file://{local.resolve()}"


def local_path(uri: str) -> Path | None:
    if uri.startswith("file:/"):
        return Path("/" + uri.removeprefix("file:").lstrip("/"))
    return None if SCHEME.match(uri) else Path(uri).expanduser()


def literal(uri: str) -> str:
    """For Spark's file readers, which take every path as a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", uri)


def hadoop(uri: str) -> tuple[Any, Any]:
    """Hadoop's FileSystem and Path objects for a URI."""
    from metaindex.pipeline.spark.session import spark_session

    context: Any = spark_session(uri).sparkContext
    path = java_class("org.apache.hadoop.fs.Path")(uri)
    try:
        return path.getFileSystem(context._jsc.hadoopConfiguration()), path
    except Py4JJavaError as error:
        hint = "; for S3, write s3a://" if uri.startswith("s3:") else ""
        raise SetupError(f"{uri}: {error.java_exception.getMessage()}{hint}") from None


@cache
def java_class(name: str) -> Any:
    from pyspark import SparkContext

    return getattr(SparkContext._jvm, name)


def entry_of(status: Any) -> Entry:
    uri = status.getPath().toString()
    return Entry(uri, status.getLen(), status.getModificationTime() / 1000, status.isDirectory())


def exists(uri: str) -> bool:
    if local := local_path(uri):
        return local.exists()
    if direct := arrow_path(uri):
        return direct[0].get_file_info(direct[1]).type.name != "NotFound"
    system, path = hadoop(uri)
    return system.exists(path)


def entries(uri: str) -> list[Entry]:
    """What a folder holds, by name; nothing if it is absent."""
    if not exists(uri):
        return []
    if local := local_path(uri):
        found = [(child, child.lstat()) for child in sorted(local.iterdir())]
        return [Entry(f"file://{c}", s.st_size, s.st_mtime, c.is_dir()) for c, s in found]
    if direct := arrow_path(uri):
        from pyarrow.fs import FileSelector

        return sorted(
            Entry(f"s3a://{f.path}", f.size or 0, (f.mtime_ns or 0) / 1e9, not f.is_file)
            for f in direct[0].get_file_info(FileSelector(direct[1]))
        )
    system, path = hadoop(uri)
    return sorted(map(entry_of, system.listStatus(path)))


def files_under(uri: str) -> Iterator[str]:
    """The files in a folder and in all those below it."""
    system, path = hadoop(uri)
    found = system.listFiles(path, True)
    while found.hasNext():
        yield found.next().getPath().toString()


def move_all(targets: Mapping[str, str]) -> None:
    """Moves each file to its target: on the same file system, or from this machine's disk."""
    is_remote = not all(map(local_path, targets.values()))
    with ThreadPoolExecutor(MOVES_AT_ONCE if is_remote else 1) as pool:
        list(pool.map(_move, targets, targets.values()))


def _move(uri: str, target: str) -> None:
    here, there = local_path(uri), local_path(target)
    if here and there:
        there.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(here, there)
    elif here:
        upload(here, target)
    else:
        system, path = hadoop(target)
        system.mkdirs(path.getParent())
        if not system.rename(hadoop(uri)[1], path):
            raise WorkspaceError(f"{uri}: could not be moved to {target}")


def delete(uri: str) -> None:
    """Removes a file or a whole folder, if it is there."""
    local = local_path(uri)
    if local is None:
        system, path = hadoop(uri)
        system.delete(path, True)
    elif local.is_dir():
        shutil.rmtree(local)
    else:
        local.unlink(missing_ok=True)


def read_bytes(uri: str) -> bytes:
    if local := local_path(uri):
        return local.read_bytes()
    if direct := arrow_path(uri):
        with direct[0].open_input_file(direct[1]) as file:
            return file.read()
    system, path = hadoop(uri)
    stream = system.open(path)
    try:
        return bytes(stream.readAllBytes())
    finally:
        stream.close()


def read_text(uri: str) -> str:
    return read_bytes(uri).decode()


def write_text(uri: str, text: str) -> None:
    """On a local disk and on S3, readers see the old text or the new, never a part."""
    if local := local_path(uri):
        local.parent.mkdir(parents=True, exist_ok=True)
        partial = local.with_name(f".{local.name}.{uuid.uuid4().hex}")
        partial.write_text(text, encoding="utf-8")
        partial.replace(local)
        return
    system, path = hadoop(uri)
    stream = system.create(path, True)
    try:
        stream.write(text.encode())
    finally:
        stream.close()


@contextmanager
def local_copy(uri: str) -> Iterator[Path]:
    """The file itself if it is local, else a temporary copy."""
    if local := local_path(uri):
        yield local
        return
    system, path = hadoop(uri)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        system.copyToLocalFile(False, path, hadoop(to_uri(copy))[1], True)
        yield copy


def upload(source: Path, uri: str) -> None:
    system, path = hadoop(uri)
    stream = system.create(path, True)
    try:
        with source.open("rb") as content:
            while chunk := content.read(UPLOAD_CHUNK_BYTES):
                stream.write(chunk)
    finally:
        stream.close()
