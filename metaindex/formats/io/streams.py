"""Opens input files, gzipped or not, and names the file when reading fails."""

import glob
import gzip
import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from isal import igzip, isal_zlib

from metaindex.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
BUFFER_BYTES = 1 << 16
# Real text shrinks about 10 times. The limit holds for each block, so a small file is free of it.
MAX_EXPANSION, BLOCK_BYTES = 200, 100_000
# Checksums and notes that NLM keeps beside its data files.
SIDE_FILE_ENDINGS = (".md5", "_stats.html", "readme.txt", ".part")
TOOL_FOLDERS = ("__MACOSX", "__pycache__", "_temporary", "_delta_log")
WILDCARD = re.compile(r"[*?[]")


@contextmanager
def open_bytes(source: Path | bytes | BinaryIO, name: str) -> Iterator[io.BufferedReader]:
    """Yields the decompressed content as a stream that can `peek`."""
    try:
        raw = source.open("rb") if isinstance(source, Path) else source
        with _buffered(io.BytesIO(raw) if isinstance(raw, bytes) else raw) as stream:
            if stream.peek(2).startswith(GZIP_MAGIC):
                yield _buffered(_Gunzipped(stream, name))
            else:
                yield stream
    except EOFError:
        raise InputError(f"{name}: the compressed file is cut off; fetch it again") from None
    except (gzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{name}: the compressed file is corrupt ({error})") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: {error.strerror}") from None


class _Blocks(io.RawIOBase):
    """Gives a compressed file a block at a time, and counts the blocks."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self.count = stream, 0

    def readinto(self, buffer: Any) -> int:
        self.count += 1
        return self._stream.readinto(memoryview(buffer)[:BLOCK_BYTES])


class _Gunzipped(io.RawIOBase):
    """Decompresses a block ahead, so that none is parsed that expands as no real text does."""

    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        self._name, self._blocks = name, _Blocks(stream)
        self._content, self._ahead = igzip.open(self._blocks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._ahead.readinto(buffer):
            return size
        self._ahead, block = io.BytesIO(), max(self._blocks.count, 1)
        while self._blocks.count <= block and self._ahead.write(self._content.read(BUFFER_BYTES)):
            if self._ahead.tell() > BLOCK_BYTES * MAX_EXPANSION:
                raise InputError(
                    f"{self._name}: the compressed file expands past the limit of {MAX_EXPANSION}"
                    " times its size; if you trust it, unpack it first"
                )
        self._ahead.seek(0)
        return self._ahead.readinto(buffer)


def checksum_of(source: Path | bytes, name: str) -> str:
    """SHA-256 of the bytes as stored."""
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def _buffered(stream: object) -> io.BufferedReader:
    return io.BufferedReader(cast(io.RawIOBase, stream), BUFFER_BYTES)


def is_data_file(name: str) -> bool:
    return not name.startswith((".", "_", "~$")) and not name.lower().endswith(SIDE_FILE_ENDINGS)


def is_hidden_folder(name: str) -> bool:
    return name in TOOL_FOLDERS or (name.startswith(".") and name != "..")


def local_files(paths: Iterable[str | Path]) -> list[Path]:
    """Expands files, folders and globs, keeping the order given."""
    files: list[Path] = []
    for given in paths:
        path = Path(given)
        if path.is_dir():
            top, inside = path, sorted(path.rglob("*"))
        elif path.exists():
            files.append(path)
            continue
        else:
            top = next(folder for folder in path.parents if not WILDCARD.search(str(folder)))
            inside = sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
        found = [
            file
            for file in inside
            if file.is_file()
            and is_data_file(file.name)
            and not any(map(is_hidden_folder, file.relative_to(top).parent.parts))
        ]
        if not found:
            cause = "the folder holds no data files" if path.is_dir() else "no such file"
            raise InputError(f"{given}: {cause}")
        files += found
    return files
