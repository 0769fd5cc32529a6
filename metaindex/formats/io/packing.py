"""Packs named arrays into few bytes, with no loss, for storage and travel.

Each array is rewritten as small numbers, in whichever of a few forms suits it. Each number then
takes only the bytes that it needs, and those are compressed. Equal arrays are stored once.
"""

import hashlib
import json
import lzma
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from metaindex.formats.io.bundle import DamagedBundleError, table_bytes, table_from

Array = NDArray[Any]
LAYOUT = "_packing"
# The second packs a seventh smaller, and twenty times as slowly.
QUICK, SMALL = "zstd", "lzma"
# A byte's position says nothing here, and the byte before it says much.
LZMA_FILTER = {"id": lzma.FILTER_LZMA2, "preset": 6, "pb": 0, "lc": 4}
# How an Arrow stream begins.
ARROW_MARK = b"\xff" * 4
# Seven bits of a number go in each byte. The eighth says that another follows.
MORE = 0x80


class Packer:
    """Remembers what it has packed, so that trying many similar models costs little."""

    def __init__(self, codec: str = QUICK) -> None:
        self.codec = codec
        self._known: dict[str, tuple[list[Any], Array]] = {}

    def pack(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        flats = {name: np.ascontiguousarray(array).reshape(-1) for name, array in arrays.items()}
        keys = {name: _key(flat) for name, flat in flats.items()}
        new = {key: flats[name] for name, key in keys.items() if key not in self._known}
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            self._known |= dict(zip(new, pool.map(self._pack_one, new.values()), strict=True))
        layout = {
            "codec": self.codec,
            "arrays": {name: (key, arrays[name].shape) for name, key in keys.items()},
            "forms": {key: self._known[key][0] for key in keys.values()},
        }
        streams = {key: self._known[key][1] for key in keys.values()}
        return {LAYOUT: np.frombuffer(json.dumps(layout).encode(), np.uint8)} | streams

    def _pack_one(self, flat: Array) -> tuple[list[Any], Array]:
        form, parts = _rewritten(flat)
        streams = [self._compress(np.ascontiguousarray(part), form) for part in parts]
        sizes = [(len(part), len(stream)) for part, stream in zip(parts, streams, strict=True)]
        return [flat.dtype.str, form, sizes], np.frombuffer(b"".join(streams), np.uint8)

    def _compress(self, part: Array, form: str) -> bytes:
        if self.codec == QUICK:
            return pa.compress(part.data, QUICK, asbytes=True)
        # Steps hardly repeat, so a long search for repeats would be wasted.
        reach = {"dict_size": 1 << 12} if form in ("steps", "sets") else {}
        return lzma.compress(part.data, lzma.FORMAT_RAW, filters=[LZMA_FILTER | reach])


def unpacked(arrays: Mapping[str, Array]) -> dict[str, Array]:
    def restore(key: str) -> Array:
        dtype, form, sizes = layout["forms"][key]
        return _restored(form, _decompressed(arrays[key], sizes, layout["codec"]), np.dtype(dtype))

    try:
        layout = json.loads(arrays[LAYOUT].tobytes())
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            found = dict(zip(layout["forms"], pool.map(restore, layout["forms"]), strict=True))
        # A table may come back in a few more or fewer bytes.
        return {
            name: found[key] if len(shape) == 1 else found[key].reshape(shape)
            for name, (key, shape) in layout["arrays"].items()
        }
    except (ValueError, LookupError, TypeError, OSError, lzma.LZMAError) as error:
        raise DamagedBundleError("its packed arrays are not valid") from error


def _key(flat: Array) -> str:
    return hashlib.sha256(flat.view(np.uint8).data).hexdigest()[:20] + flat.dtype.str


def _decompressed(stream: Array, sizes: list[list[int]], codec: str) -> Iterator[Array]:
    ends = np.cumsum([length for _, length in sizes])
    for (size, _), part in zip(sizes, np.split(stream, ends[:-1]), strict=True):
        if codec == QUICK:
            content = pa.decompress(part.data, size, QUICK)
        else:
            content = lzma.decompress(part.data, lzma.FORMAT_RAW, filters=[LZMA_FILTER])
        yield np.frombuffer(content, np.uint8)


def _rewritten(flat: Array) -> tuple[str, list[Array]]:
    """An array's form, and its streams of bytes. The forms are:

    planes: the values' first bytes, then their second bytes, and so on;
    table: an Arrow table, as Parquet;
    codes: each value's place among the distinct ones;
    steps: the differences within each ascending run, such as a row of a sparse matrix;
    sets: the same, once the commonest values have been given the lowest numbers.
    """
    if flat[:4].tobytes() == ARROW_MARK and flat.dtype == np.uint8 and (table := _parquet(flat)):
        return "table", [np.frombuffer(table, np.uint8)]
    planes = "planes", list(flat.view(np.uint8).reshape(-1, flat.itemsize).T)
    if flat.itemsize == 1 or not len(flat):
        return planes
    values = flat.view(f"u{flat.itemsize}")
    encoded = pa.array(values).dictionary_encode()
    distinct, codes = np.asarray(encoded.dictionary), np.asarray(encoded.indices).view(np.uint32)
    # Values are numbered as they first appear, so 0 can stand for the next new one.
    is_new = np.append(True, codes[1:] > np.maximum.accumulate(codes)[:-1])
    forms = {"codes": [(codes + 1) * ~is_new, distinct]}
    opens_run = np.append(True, values[1:] < values[:-1])
    if flat.dtype.kind == "f":
        if len(distinct) > len(values) / 4:
            return planes
    else:
        forms["steps"] = [_steps(values, opens_run), np.flatnonzero(opens_run)]
        if flat.itemsize == 4 and 3 * opens_run.sum() < len(values) > 8 * len(distinct):
            commonest = np.argsort(-np.bincount(codes), kind="stable")
            ranks = _sorted_runs(np.argsort(commonest)[codes], opens_run)
            forms["sets"] = [_steps(ranks, opens_run), forms["steps"][1], distinct[commonest]]
        for form in forms.keys() - {"codes"}:
            forms[form][1] = np.diff(forms[form][1], append=len(values))
    form = min(forms, key=lambda form: sum(map(_bits, forms[form])))
    return form, [_as_bytes(numbers) for numbers in forms[form]]


def _restored(form: str, streams: Iterator[Array], dtype: np.dtype) -> Array:
    if form == "planes":
        return np.stack(list(streams), axis=1).view(dtype).ravel()
    if form == "table":
        import pyarrow.parquet as pq

        return table_bytes(pq.ParquetFile(pa.py_buffer(next(streams))).read().combine_chunks())
    values, *rest = map(_from_bytes, streams)
    unsigned = f"u{dtype.itemsize}"
    if form == "codes":
        codes = np.where(values, values, np.cumsum(values == 0, dtype=np.uint64))
        return rest[0].astype(unsigned)[codes - np.uint64(1)].view(dtype)
    starts = np.cumsum(rest[0]) - rest[0]
    # Sums may wrap round, and the subtraction unwraps them.
    values[starts[1:]] -= np.add.reduceat(values, starts.astype(np.int64))[:-1]
    np.cumsum(values, out=values)
    if form == "sets":
        opens_run = np.zeros(len(values), bool)
        opens_run[starts] = True
        values = _sorted_runs(rest[1][values], opens_run)
    return values.astype(unsigned).view(dtype)


def _steps(values: Array, opens_run: Array) -> Array:
    return np.where(opens_run, values, np.diff(values, prepend=values[:1]))


def _sorted_runs(values: Array, opens_run: Array) -> Array:
    """For values of up to 32 bits."""
    runs = np.cumsum(opens_run, dtype=np.uint64) << np.uint64(32)
    return np.sort(runs | values.astype(np.uint64)).astype(np.uint32)


def _bits(numbers: Array) -> float:
    """Roughly what the numbers will take, going by a sample."""
    sample = numbers[:: len(numbers) // 50_000 + 1].astype(float)
    return float(np.log2(2 + sample).mean() * len(numbers))


def _as_bytes(numbers: Array) -> Array:
    longest = max(-(-int(numbers.max()).bit_length() // 7), 1)
    cells, is_used = (
        np.empty((len(numbers), longest), np.uint8),
        np.ones((len(numbers), longest), bool),
    )
    cells[:, -1] = numbers & 0x7F
    for at in range(2, longest + 1):
        numbers = numbers >> 7
        cells[:, -at], is_used[:, -at] = numbers & 0x7F | MORE, numbers > 0
    return cells[is_used]


def _from_bytes(stream: Array) -> Array:
    places = np.flatnonzero(stream < MORE)
    numbers, longer, shift = stream[places].astype(np.uint64), np.arange(len(places)), 0
    # Before the first byte comes the last, which ends a number too.
    while len(longer := longer[goes_on := stream[places - 1] >= MORE]):
        places, shift = places[goes_on] - 1, shift + 7
        numbers[longer] |= (stream[places] & 0x7F).astype(np.uint64) << np.uint64(shift)
    return numbers


def _parquet(flat: Array) -> pa.Buffer | None:
    """Parquet stores the lengths of texts, where Arrow's offsets would hardly compress."""
    import pyarrow.parquet as pq

    try:
        table, sink = table_from(flat), pa.BufferOutputStream()
    except (pa.ArrowException, OSError):
        return None
    pq.write_table(
        table, sink, compression="none", use_dictionary=False, write_statistics=False,
        use_compliant_nested_type=False,
    )  # fmt: skip
    return sink.getvalue()
