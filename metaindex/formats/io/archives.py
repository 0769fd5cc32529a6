"""Reads the files inside zip and tar archives, which may themselves be gzipped or nested."""

import io
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, TypeVar, cast

from metaindex.errors import InputError
from metaindex.formats.io.streams import is_data_file, open_bytes

MAX_NESTING = 3
ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
ZIP_ENTRY = b"PK\x01\x02"
TAR_MAGIC = slice(257, 262)
ENCRYPTED = 1

Record = TypeVar("Record")
Members = Iterator[tuple[str, IO[bytes]]]


def read_members(
    source: Path | bytes | BinaryIO,
    name: str,
    read: Callable[[io.BufferedReader, str], Iterable[Record]],
    depth: int = 0,
) -> Iterator[Record]:
    """Applies `read` to each file, named `archive!path`. A plain file is its own only member."""
    if depth > MAX_NESTING:
        raise InputError(f"{name}: archives are nested more than {MAX_NESTING} deep")
    with open_bytes(source, name) as stream:
        head = stream.peek(512)
        if head.startswith(ZIP_MAGICS):
            members = _zip_members(stream, name, in_place=depth == 0 and stream.seekable())
        elif head[TAR_MAGIC] == b"ustar":
            members = _tar_members(stream)
        else:
            yield from read(stream, name)
            return
        try:
            for path, content in members:
                if all(map(is_data_file, PurePosixPath(path).parts)):
                    inner = cast(BinaryIO, content)
                    yield from read_members(inner, f"{name}!{path}", read, depth + 1)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, NotImplementedError) as error:
            raise InputError(f"{name}: the archive is cut off or corrupt ({error})") from None


def _zip_members(stream: IO[bytes], name: str, in_place: bool) -> Members:
    if not in_place:
        # A zip lists its files at the end, and a member of another archive cannot seek there.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield from _zip_members(copy, name, in_place=True)
        return
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            # zipfile checks neither: bytes lost before the list, or an entry that swallows others.
            if member.header_offset < 0 or ZIP_ENTRY in member.comment:
                raise zipfile.BadZipFile(f"its list of files is wrong at {member.filename!r}")
            if member.flag_bits & ENCRYPTED:
                raise InputError(f"{name}: the archive is encrypted; unpack it first")
            if not member.is_dir():
                yield member.filename, archive.open(member)


class _ForwardOnly(io.RawIOBase):
    """A streamed tar member fails when asked if it can seek; this answers no."""

    def __init__(self, content: IO[bytes]) -> None:
        self._content = cast(io.BufferedReader, content)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._content.readinto(buffer)


def _tar_members(stream: IO[bytes]) -> Members:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        while member := archive.next():
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, cast(IO[bytes], _ForwardOnly(content))
            # tarfile would otherwise keep the header of each of half a million trials.
            archive.members.clear()  # type: ignore[attr-defined]
        _check_end(archive)


def _check_end(archive: tarfile.TarFile) -> None:
    """tarfile takes a damaged or missing header for the end. The true end is blocks of zeros."""
    rest, end = cast(IO[bytes], archive.fileobj), archive.offset
    if rest.tell() < end + tarfile.BLOCKSIZE:
        raise tarfile.ReadError(f"it stops short after byte {end:,}")
    chunk = rest.read(tarfile.BLOCKSIZE)
    # POSIX lets anything fill the last record after the two blocks of zeros.
    rest.read(-rest.tell() % tarfile.RECORDSIZE)
    # Reading it all also makes gzip check its checksum.
    while chunk:
        if chunk.strip(b"\0"):
            raise tarfile.ReadError(f"no valid header at byte {end:,}, and data after it")
        chunk = rest.read(1 << 16)
