"""Opens input files, gzipped or not, and names the file when reading fails."""

import glob
import gzip
import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from isal import igzip, isal_zlib

from metaindex.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
BUFFER_BYTES = 1 << 16
# Checksums and notes that NLM keeps beside its data files.
SIDE_FILE_ENDINGS = (".md5", "_stats.html", "readme.txt", ".part")


@contextmanager
def open_bytes(source: Path | bytes | BinaryIO, name: str) -> Iterator[io.BufferedReader]:
    """Yields the decompressed content as a stream that can `peek`."""
    try:
        raw = source.open("rb") if isinstance(source, Path) else source
        with _buffered(io.BytesIO(raw) if isinstance(raw, bytes) else raw) as stream:
            if stream.peek(2).startswith(GZIP_MAGIC):
                yield _buffered(igzip.open(stream))
            else:
                yield stream
    except EOFError:
        raise InputError(f"{name}: the compressed file is cut off; fetch it again") from None
    except (gzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{name}: the compressed file is corrupt ({error})") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: {error.strerror}") from None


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


def local_files(paths: Iterable[str | Path]) -> list[Path]:
    """Expands files, folders and globs, keeping the order given."""
    files: list[Path] = []
    for given in paths:
        path = Path(given)
        if path.is_dir():
            inside = sorted(path.rglob("*"))
        elif path.exists():
            files.append(path)
            continue
        else:
            inside = sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
        found = [file for file in inside if file.is_file() and is_data_file(file.name)]
        if not found:
            cause = "the folder holds no data files" if path.is_dir() else "no such file"
            raise InputError(f"{given}: {cause}")
        files += found
    return files
