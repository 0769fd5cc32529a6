"""Takes a Parquet file that Arrow wrote apart into row groups, and joins such groups into a file.

A group's bytes are copied as they are, at a small part of the cost of decoding and compressing
them. Only the footer changes, and Arrow has no call for that. It is a FileMetaData structure of
parquet.thrift, in Thrift's compact protocol.
"""

from typing import BinaryIO, NamedTuple

import numpy as np

from metaindex.arrays import Array, kernel

MAGIC = b"PAR1"
# Thrift's types. TRUE and FALSE, which come first, take no bytes in a field.
STOP, BYTE, I16, I64, DOUBLE, BINARY, LIST, STRUCT = 0, 3, 4, 6, 7, 8, 9, 12
LONG_LIST = 15
# A field's path: its number, after those of the fields that it is inside, two digits to each.
FILE_ROWS, GROUP, GROUP_ROWS, GROUP_START, ORDINAL = 3, 4, 4_03, 4_05, 4_07
# The group's file_offset, and each column's file_offset, data page and dictionary page.
OFFSETS = (GROUP_START, 4_01_02, 4_01_03_09, 4_01_03_11)
MOST_DEPTH = 16


class RowGroup(NamedTuple):
    rows: int
    pages: memoryview
    # Where the pages began in their file.
    start: int
    # That file's footer, the span of it that describes this group, and the fields in that span
    # that depend on the group's place: each one's path, span and value.
    footer: bytes
    span: tuple[int, int]
    placed: list[list[int]]


class Parts(NamedTuple):
    groups: list[RowGroup]
    # The footer up to the number of rows, and after the groups.
    head: bytes
    tail: bytes


def split(content: memoryview) -> Parts:
    """The file must have a row group, and no page index or Bloom filter."""
    pages_end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = bytes(content[pages_end:-8])
    fields = _fields(np.frombuffer(footer, np.uint8))

    def having(*paths: int) -> Array:
        return fields[np.logical_or.reduce([fields[:, 0] == path for path in paths])]

    spans, placed = having(GROUP)[:, 1:3], having(*OFFSETS, ORDINAL)
    starts, rows = [*having(GROUP_START)[:, 3].tolist(), pages_end], having(GROUP_ROWS)[:, 3]
    groups = []
    for number, own in enumerate(np.split(placed, np.searchsorted(placed[:, 1], spans[1:, 0]))):
        start, span = starts[number], tuple(spans[number].tolist())
        pages = content[start : starts[number + 1]]
        groups.append(RowGroup(int(rows[number]), pages, start, footer, span, own.tolist()))
    return Parts(groups, footer[: having(FILE_ROWS)[0, 1]], footer[spans[-1, 1] :])


def join(parts: Parts, target: BinaryIO) -> None:
    """The groups may come from several files of one schema."""
    count, place = len(parts.groups), target.write(MAGIC)
    footer = bytearray(parts.head + _varint(2 * sum(group.rows for group in parts.groups)))
    # The next field, which is a list of structures.
    footer += bytes([1 << 4 | LIST, min(count, LONG_LIST) << 4 | STRUCT])
    footer += _varint(count) if count >= LONG_LIST else b""
    for number, group in enumerate(parts.groups):
        copied, end = group.span
        for path, start, stop, value in group.placed:
            # An offset of 0 stands for none.
            moved = number if path == ORDINAL else value and value + place - group.start
            footer += group.footer[copied:start] + _varint(2 * moved)
            copied = stop
        footer += group.footer[copied:end]
        place += target.write(group.pages)
    footer += parts.tail
    target.write(footer + len(footer).to_bytes(4, "little") + MAGIC)


def _varint(number: int) -> bytearray:
    """Thrift doubles a signed number first, to make room for the sign."""
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    encoded.append(number)
    return encoded


@kernel
def _fields(footer: Array) -> Array:
    """A row for each integer and each structure: its path, its span, and an integer's value."""
    found, count = np.empty((len(footer), 4), np.int64), 0
    # For each open structure or list. In a structure, `kinds` has STOP and `counters` the last
    # field's number. In a list they have the type of its elements, and how many are left.
    paths, starts, kinds, counters = np.zeros((4, MOST_DEPTH), np.int64)
    depth = at = 0
    while 0 <= depth < MOST_DEPTH - 1 and at < len(footer):
        path, kind = paths[depth], kinds[depth]
        if kind != STOP:
            counters[depth] -= 1
            if counters[depth] < 0:
                depth -= 1
                continue
            kind = max(kind, BYTE)
        else:
            step, kind = divmod(np.int64(footer[at]), 16)
            at += 1
            if kind == STOP:
                found[count] = (path, starts[depth], at, 0)
                count, depth = count + 1, depth - 1
                continue
            counters[depth] += step
            if not step:
                number, at = _read_varint(footer, at)
                counters[depth] = number >> 1
            path = 100 * path + counters[depth]
        if I16 <= kind <= I64:
            number, stop = _read_varint(footer, at)
            found[count] = (path, at, stop, number >> 1)
            count, at = count + 1, stop
        elif kind == BINARY:
            size, at = _read_varint(footer, at)
            at += size
        elif kind in (LIST, STRUCT):
            depth += 1
            paths[depth], starts[depth], kinds[depth], counters[depth] = path, at, STOP, 0
            if kind == LIST:
                counters[depth], kinds[depth] = divmod(np.int64(footer[at]), 16)
                at += 1
                if counters[depth] == LONG_LIST:
                    counters[depth], at = _read_varint(footer, at)
        else:
            at += 8 if kind == DOUBLE else 1 if kind == BYTE else 0
    if depth >= 0 or at != len(footer):
        raise ValueError("the Parquet footer is not as Arrow writes it")
    return found[:count]


@kernel
def _read_varint(footer: Array, at: int) -> tuple[int, int]:
    number = shift = 0
    while at < len(footer):
        number |= (footer[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if footer[at - 1] < 128:
            break
    return number, at
