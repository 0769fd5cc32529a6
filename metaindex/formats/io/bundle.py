"""Named arrays in one file that is memory-mapped, not parsed. Opening one runs no code.

Layout: MAGIC, the arrays on 64-byte boundaries, a JSON index, then the index's length and a
CRC-32 of everything before it. The index comes last so that a bundle can be streamed out.
"""

import io
import json
import math
import mmap
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from isal.isal_zlib import crc32
from numpy.typing import NDArray

MAGIC = b"METAINDEX BUNDLE"
FOOTER = struct.Struct("<QI")
ALIGNMENT = 64


class DamagedBundleError(ValueError):
    """The bytes are not a whole, unaltered bundle."""


def write_bundle(stream: IO[bytes], arrays: Iterable[tuple[str, NDArray[Any]]]) -> None:
    size = checksum = 0

    def write(content: Any) -> None:
        nonlocal size, checksum
        stream.write(content)
        size, checksum = size + len(content), crc32(content, checksum)

    write(MAGIC)
    index = {}
    for name, given in arrays:
        array = np.asarray(given, order="C")
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name}: only arrays of numbers can be stored, not {array.dtype}")
        write(bytes(-size % ALIGNMENT))
        index[name] = (array.dtype.str, array.shape, size)
        write(array.reshape(-1).view(np.uint8).data)
    encoded = json.dumps(index).encode()
    write(encoded)
    stream.write(FOOTER.pack(len(encoded), checksum))


def bundle_bytes(arrays: Mapping[str, NDArray[Any]]) -> memoryview:
    stream = io.BytesIO()
    write_bundle(stream, arrays.items())
    return stream.getbuffer()


def read_bundle(buffer: Any, verify: bool = False) -> dict[str, NDArray[Any]]:
    """The arrays are views of `buffer`."""
    content = np.frombuffer(buffer, np.uint8)
    if len(content) < len(MAGIC) + FOOTER.size or content[: len(MAGIC)].tobytes() != MAGIC:
        raise DamagedBundleError("it does not begin as one")
    body = content[: -FOOTER.size]
    index_size, checksum = FOOTER.unpack(content[-FOOTER.size :].tobytes())
    if verify and crc32(body.data) != checksum:
        raise DamagedBundleError("it is cut off or altered: its checksum does not match")
    try:
        return {
            # Through a memoryview, since SciPy copies any array that is a small part of another.
            name: np.frombuffer(body.data, dtype, math.prod(shape), start).reshape(shape)
            for name, (dtype, shape, start) in json.loads(body[-index_size:].tobytes()).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise DamagedBundleError("its index is not valid") from error


def open_bundle(path: Path, verify: bool = False) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        if not path.stat().st_size:
            raise DamagedBundleError("it is empty")
        # Copy-on-write pages are shared like read-only ones, and save Numba a second compilation.
        return read_bundle(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), verify)


def table_bytes(table: pa.Table) -> NDArray[np.uint8]:
    """An Arrow table as one array, so that a bundle can hold text."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def table_from(content: NDArray[np.uint8]) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(content)).read_all()
