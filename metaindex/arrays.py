"""Array types and helpers that every layer of the core shares."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Arrays = dict[str, Array]
Matrix: TypeAlias = sparse.csr_array


def kernel(function: Callable[..., Any], fastmath: bool = False) -> Any:
    """Compiles with Numba, keeping the machine code wherever there is a writable place."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def csr(data: Array, indices: Array, indptr: Array, columns: int) -> Matrix:
    """Wraps arrays with no copy. One index type means one compilation of each kernel."""
    index_type = np.int32 if len(indices) < 2**31 else np.int64
    parts = (data, indices.astype(index_type, copy=False), indptr.astype(index_type, copy=False))
    return sparse.csr_array(parts, shape=(len(indptr) - 1, columns))


def from_entries(data: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """Builds a matrix from coordinates, summing repeats."""
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def offsets(lengths: Array | Sequence[int]) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def row_numbers(indptr: Array) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def spans(starts: Array, stops: Array) -> Array:
    """Every index from each start up to its stop, end to end."""
    lengths = stops - starts
    bounds = offsets(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def with_data(matrix: Matrix, data: Array) -> Matrix:
    return csr(data, matrix.indices, matrix.indptr, matrix.shape[1])


def keep_entries(matrix: Matrix, kept: Array) -> Matrix:
    positions = np.flatnonzero(kept)
    indptr = np.searchsorted(positions, matrix.indptr)
    return csr(matrix.data[positions], matrix.indices[positions], indptr, matrix.shape[1])


def keep_columns(matrix: Matrix, columns: Array) -> Matrix:
    """Empties every other column; the shape stays."""
    wanted = np.zeros(matrix.shape[1], bool)
    wanted[columns] = True
    return keep_entries(matrix, wanted[matrix.indices])


def pattern(matrix: Matrix, dtype: type = np.float32) -> Matrix:
    """A one for each stored entry."""
    return with_data(matrix, np.ones(matrix.nnz, dtype))


def ranks_in_row(matrix: Matrix) -> Array:
    """Each entry's place in its row, from 0 for the highest. Ties go to the earlier entry."""
    return _ranks(matrix.indptr, matrix.data)


@kernel
def _ranks(indptr: Array, data: Array) -> Array:
    # Rows are short, and counting vectorises where sorting would not.
    ranks = np.empty(len(data), np.int32)
    for row in range(len(indptr) - 1):
        values = data[indptr[row] : indptr[row + 1]]
        for at in range(len(values)):
            ahead = 0
            for other in range(len(values)):
                ahead += (values[other] > values[at]) | (values[other] == values[at]) & (other < at)
            ranks[indptr[row] + at] = ahead
    return ranks


def lookup(sorted_keys: Array, keys: Array) -> Array:
    """The position of each key, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1, np.int32)
    found = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[found] == keys, found, -1).astype(np.int32)


@kernel
def first_at_least(ascending: Array, low: int, high: int, value: int) -> int:
    """A search between two places, which spares a kernel the cost of slicing."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


def sigmoid(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def pack(name: str, matrix: Matrix) -> Arrays:
    """A matrix as named arrays, for storage."""
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return nest(name, {**parts, "columns": np.array([matrix.shape[1]])})


def unpack(name: str, arrays: Mapping[str, Array]) -> Matrix:
    data, indices, indptr = (arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    return csr(data, indices, indptr, int(arrays[f"{name}.columns"][0]))


def unpack_rows(name: str, arrays: Mapping[str, Array], rows: Array) -> Matrix:
    """Some rows of a packed matrix, which SciPy would copy whole once it has 2**31 entries."""
    indptr = arrays[f"{name}.indptr"]
    starts = indptr[rows].astype(np.int64)
    bounds = offsets(indptr[rows + 1] - starts)

    def gathered(part: str) -> Array:
        source = arrays[f"{name}.{part}"]
        target, size = np.empty(bounds[-1], source.dtype), source.itemsize
        _copy_runs(source.view(np.uint8), starts * size, bounds * size, target.view(np.uint8))
        return target

    return csr(gathered("data"), gathered("indices"), bounds, int(arrays[f"{name}.columns"][0]))


@kernel
def _copy_runs(source: Array, starts: Array, bounds: Array, target: Array) -> None:
    for run in range(len(starts)):
        into, out_of = target[bounds[run] : bounds[run + 1]], source[starts[run] :]
        for at in range(len(into)):
            into[at] = out_of[at]


def end_to_end(pieces: Iterable[Arrays]) -> Iterator[Arrays]:
    """Moves the row bounds of packed matrices, so that joining the pieces' arrays stacks them."""
    ends: dict[str, int] = {}
    for piece in pieces:
        moved = {}
        for name in [name for name in piece if name.endswith(".indptr")]:
            bounds = piece[name].astype(np.int64)
            moved[name] = bounds[1:] + ends[name] if name in ends else bounds
            ends[name] = ends.get(name, 0) + int(bounds[-1])
        yield piece | moved


def chunks(rows: Array, size: int) -> list[Array]:
    """At least one run of `rows`, and none longer than `size`."""
    return np.array_split(rows, len(rows) // size + 1)


def nest(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
