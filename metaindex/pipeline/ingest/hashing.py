"""Hashes rows as Spark's `xxhash64` does: XXH64 of each value, seeded with the hash so far."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, kernel

SPARK_SEED = 42
P1, P2 = np.uint64(0x9E3779B185EBCA87), np.uint64(0xC2B2AE3D27D4EB4F)
P3, P4 = np.uint64(0x165667B19E3779F9), np.uint64(0x85EBCA77C2B2AE63)
P5 = np.uint64(0x27D4EB2F165667C5)


def row_hashes(columns: Iterable[pa.Array], seeds: Array) -> Array:
    """Goes on from `seeds`, over columns of text, lists of text, dates or 32-bit integers."""
    hashes = seeds.astype(np.int64).view(np.uint64)
    for column in columns:
        values, bounds = column, np.arange(len(column) + 1)
        if pa.types.is_list(column.type):
            values, bounds = column.values, column.offsets.to_numpy().astype(np.int64)
        places = np.arange(values.offset, values.offset + len(values) + 1)
        if pa.types.is_string(values.type):
            starts = np.frombuffer(values.buffers()[1], np.int32)[places].astype(np.int64)
        else:
            starts = 4 * places
        content = np.frombuffer(values.buffers()[-1].to_pybytes(), np.uint8)
        _fold(hashes, bounds, values.is_valid().to_numpy(zero_copy_only=False), starts, content)
    return hashes.view(np.int64)


@kernel
def _fold(hashes: Array, bounds: Array, is_valid: Array, starts: Array, content: Array) -> None:
    for row in range(len(hashes)):
        for value in range(bounds[row], bounds[row + 1]):
            if is_valid[value]:
                hashes[row] = _xxh64(content, starts[value], starts[value + 1], hashes[row])


@kernel
def _xxh64(content: Array, start: int, stop: int, seed: np.uint64) -> np.uint64:
    at, state = start, seed + P5
    if stop - at >= 32:
        a, b, c, d = seed + P1 + P2, seed + P2, seed, seed - P1
        while stop - at >= 32:
            a, b = _round(a, _word(content, at, 8)), _round(b, _word(content, at + 8, 8))
            c, d = _round(c, _word(content, at + 16, 8)), _round(d, _word(content, at + 24, 8))
            at += 32
        state = _rotated(a, 1) + _rotated(b, 7) + _rotated(c, 12) + _rotated(d, 18)
        for lane in (a, b, c, d):
            state = (state ^ _round(np.uint64(0), lane)) * P1 + P4
    state += np.uint64(stop - start)
    while stop - at >= 8:
        state = _rotated(state ^ _round(np.uint64(0), _word(content, at, 8)), 27) * P1 + P4
        at += 8
    if stop - at >= 4:
        state = _rotated(state ^ _word(content, at, 4) * P1, 23) * P2 + P3
        at += 4
    for last in range(at, stop):
        state = _rotated(state ^ _word(content, last, 1) * P5, 11) * P1
    state = (state ^ state >> np.uint64(33)) * P2
    state = (state ^ state >> np.uint64(29)) * P3
    return state ^ state >> np.uint64(32)


@kernel
def _word(content: Array, at: int, size: int) -> np.uint64:
    word = np.uint64(0)
    for byte in range(size):
        word |= np.uint64(content[np.uint64(at + byte)]) << np.uint64(8 * byte)
    return word


@kernel
def _round(state: np.uint64, word: np.uint64) -> np.uint64:
    return _rotated(state + word * P2, 31) * P1


@kernel
def _rotated(word: np.uint64, bits: int) -> np.uint64:
    return word << np.uint64(bits) | word >> np.uint64(64 - bits)
