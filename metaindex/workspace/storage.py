"""Small file operations on any URI: through `pyarrow.fs` where it serves, else through Hadoop."""

import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pyarrow import fs

from metaindex.workspace.s3 import direct_access

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
COPY_BYTES = 4 << 20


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


def _locate(uri: str, writing: bool = False, avoid_java: bool = False) -> tuple[Any, str]:
    """Remote writes go through Hadoop, whose settings may ask for encryption.

    With `avoid_java`, one goes straight to S3 if that ignores none of those settings.
    """
    if local := local_path(uri):
        return fs.LocalFileSystem(), str(local.absolute())
    access = direct_access(uri) if avoid_java or not writing else None
    if access and not (writing and access.has_other_settings):
        return access.file_system(), uri.removeprefix("s3a://")
    from metaindex.pipeline.spark.hadoop import HadoopFiles

    return HadoopFiles(uri), uri


def exists(uri: str) -> bool:
    system, path = _locate(uri)
    return system.get_file_info(path).type != fs.FileType.NotFound


def entries(uri: str) -> list[Entry]:
    """What a folder holds, by name; nothing if it is absent."""
    system, path = _locate(uri)
    found = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    return sorted(
        Entry(f"{uri}/{f.base_name}", f.size or 0, (f.mtime_ns or 0) / 1e9, not f.is_file)
        for f in found
    )


def delete(uri: str, avoid_java: bool = False) -> None:
    """Removes a file or a whole folder, if it is there."""
    system, path = _locate(uri, True, avoid_java)
    if (found := system.get_file_info(path)).type != fs.FileType.NotFound:
        (system.delete_file if found.is_file else system.delete_dir)(path)


def read_bytes(uri: str) -> bytes:
    with local_copy(uri) as path:
        return path.read_bytes()


def read_text(uri: str) -> str:
    return read_bytes(uri).decode()


def write_text(uri: str, text: str) -> None:
    """On a local disk and on S3, readers see the old text or the new, never a part."""
    local = local_path(uri)
    partial = local and local.with_name(f".{local.name}.{uuid.uuid4().hex}")
    with _output(str(partial or uri)) as stream:
        stream.write(text.encode())
    if local and partial:
        partial.replace(local)


@contextmanager
def local_copy(uri: str) -> Iterator[Path]:
    """The file itself if it is local, else a temporary copy."""
    if local := local_path(uri):
        yield local
        return
    with tempfile.TemporaryDirectory() as folder:
        download(uri, copy := Path(folder, "copy"))
        yield copy


def download(uri: str, target: Path) -> None:
    """Copies a remote file or folder."""
    system, path = _locate(uri)
    if not isinstance(system, fs.FileSystem):
        # Within the JVM, since bytes cross from it to Python slowly.
        system.download(path, target)
    elif system.get_file_info(path).is_file:
        fs.copy_files(path, str(target), source_filesystem=system)
    else:
        target.mkdir()
        for entry in entries(uri):
            download(entry.uri, target / entry.name)


def upload(source: Path, uri: str, avoid_java: bool = False) -> None:
    with source.open("rb") as content, _output(uri, avoid_java) as stream:
        shutil.copyfileobj(content, stream, COPY_BYTES)


def _output(uri: str, avoid_java: bool = False) -> Any:
    if local := local_path(uri):
        local.parent.mkdir(parents=True, exist_ok=True)
    system, path = _locate(uri, True, avoid_java)
    return system.open_output_stream(path, compression=None)
