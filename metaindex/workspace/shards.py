"""Bundles cut into rows that Spark can carry, and put together again on a local disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from metaindex.arrays import Arrays
from metaindex.formats.io.bundle import bundle_bytes

SHARD_BYTES = 16 << 20
SCHEMA = pa.schema([("block", pa.int32()), ("shard", pa.int32()), ("content", pa.binary())])


def cut(block: int, arrays: Arrays) -> Iterator[pa.RecordBatch]:
    content = bundle_bytes(arrays)
    for shard, start in enumerate(range(0, len(content), SHARD_BYTES)):
        piece = pa.py_buffer(content[start : start + SHARD_BYTES])
        bounds = pa.array([0, len(piece)], pa.int32()).buffers()[1]
        column = pa.Array.from_buffers(pa.binary(), 1, [None, bounds, piece])
        yield pa.record_batch([[block], [shard], column], SCHEMA)


def rows_of(batches: Iterable[pa.RecordBatch], *names: str) -> Iterator[tuple]:
    """The named columns of each row, then its content as a buffer."""
    for batch in batches:
        keys = zip(*(batch[name].to_pylist() for name in names), strict=True)
        for key, content in zip(keys, batch["content"], strict=True):
            yield *key, content.as_buffer()


def write_shard(path: Path, shard: int, content: pa.Buffer) -> None:
    """Shards may come in any order."""
    path.touch()
    with path.open("r+b") as file:
        file.seek(shard * SHARD_BYTES)
        file.write(content)
