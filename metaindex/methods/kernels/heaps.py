"""Keeps the highest few of many values."""

import numpy as np

from metaindex.arrays import Array, Matrix, csr, kernel, offsets


@kernel
def replace_lowest(values: Array, ids: Array, value: float, identity: int) -> None:
    """`values` is a min-heap. Call this only when `value > values[0]`."""
    at = 0
    while 2 * at + 1 < len(values):
        child = 2 * at + 1
        if child + 1 < len(values) and values[child + 1] < values[child]:
            child += 1
        if values[child] >= value:
            break
        values[at], ids[at] = values[child], ids[child]
        at = child
    values[at], ids[at] = value, identity


def empty_heaps(rows: int, size: int) -> tuple[Array, Array]:
    """A heap for each row. They only ever take in positive values."""
    return np.zeros((rows, size), np.float32), np.full((rows, size), -1, np.int32)


def heaps_matrix(values: Array, ids: Array, columns: int) -> Matrix:
    filled = ids >= 0
    matrix = csr(values[filled], ids[filled], offsets(filled.sum(axis=1)), columns)
    matrix.sort_indices()
    return matrix


def highest_in_rows(matrix: Matrix, count: int) -> Matrix:
    """Each row's `count` highest positive entries."""
    data = matrix.data.astype(np.float32, copy=False)
    values, columns, bounds = _highest(matrix.indptr, matrix.indices, data, count)
    kept = csr(values, columns, bounds, matrix.shape[1])
    kept.sort_indices()
    return kept


@kernel
def _highest(indptr: Array, indices: Array, data: Array, count: int) -> tuple[Array, Array, Array]:
    room = min(len(data), (len(indptr) - 1) * count)
    values, ids = np.zeros(room, np.float32), np.empty(room, np.int32)
    bounds = np.zeros(len(indptr), np.int64)
    for row in range(len(indptr) - 1):
        start = end = bounds[row]
        stop = start + min(count, indptr[row + 1] - indptr[row])
        heap, heap_ids = values[start:stop], ids[start:stop]
        heap[:] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            if data[entry] > heap[0]:
                replace_lowest(heap, heap_ids, data[entry], indices[entry])
        for at in range(start, stop):
            if values[at] > 0:
                values[end], ids[end] = values[at], ids[at]
                end += 1
        bounds[row + 1] = end
    return values[: bounds[-1]], ids[: bounds[-1]], bounds
