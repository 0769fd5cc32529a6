"""Values for a fixed set of (citation, heading) pairs, given as a matrix's stored entries."""

import numpy as np

from metaindex.arrays import Array, Matrix, kernel


def values_at(pairs: Matrix, matrix: Matrix) -> Array:
    """The entry of `matrix` at each pair, or zero."""
    found = _positions(pairs.indptr, pairs.indices, matrix.indptr, matrix.indices, pairs.shape[1])
    return np.append(matrix.data, np.zeros(1, matrix.dtype))[found]


def relay(pairs: Matrix, sources: Matrix, links: Matrix) -> tuple[Array, Array]:
    """At each pair, the sum and the largest of the products that make up `sources @ links`."""
    return _relay(pairs.indptr, pairs.indices, *_parts(sources), *_parts(links), pairs.shape[1])


def poll(pairs: Matrix, sources: Matrix, links: Matrix) -> tuple[Array, Array]:
    """As `relay`, for `sources @ links.T`: each pair's heading follows its own links."""
    return _poll(pairs.indptr, pairs.indices, *_parts(sources), *_parts(links), sources.shape[1])


def _parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    """Values of one type, so that each kernel is compiled once."""
    return matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False)


@kernel
def _positions(
    bounds: Array, headings: Array, other_bounds: Array, others: Array, width: int
) -> Array:
    latest = np.full(width, -1, np.int64)
    found = np.empty(len(headings), np.int64)
    for row in range(len(bounds) - 1):
        for entry in range(other_bounds[row], other_bounds[row + 1]):
            latest[others[entry]] = entry
        for pair in range(bounds[row], bounds[row + 1]):
            entry = latest[headings[pair]]
            found[pair] = entry if entry >= other_bounds[row] else -1
    return found


@kernel
def _relay(
    bounds: Array, headings: Array, source_bounds: Array, sources: Array, source_weights: Array,
    link_bounds: Array, targets: Array, link_weights: Array, width: int,
) -> tuple[Array, Array]:  # fmt: skip
    sums, peaks = np.empty(len(headings), np.float32), np.empty(len(headings), np.float32)
    # Only the pairs' own cells are cleared and read; the rest gather harmless rubbish.
    cells = np.zeros((width, 2), np.float32)
    for row in range(len(bounds) - 1):
        for pair in range(bounds[row], bounds[row + 1]):
            cells[headings[pair], 0] = cells[headings[pair], 1] = 0
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            source, weight = sources[entry], source_weights[entry]
            for link in range(np.uint64(link_bounds[source]), np.uint64(link_bounds[source + 1])):
                target, product = np.uint32(targets[link]), weight * link_weights[link]
                cells[target, 0] += product
                cells[target, 1] = max(cells[target, 1], product)
        for pair in range(bounds[row], bounds[row + 1]):
            sums[pair], peaks[pair] = cells[headings[pair], 0], cells[headings[pair], 1]
    return sums, peaks


@kernel
def _poll(
    bounds: Array, headings: Array, source_bounds: Array, sources: Array, source_weights: Array,
    link_bounds: Array, targets: Array, link_weights: Array, width: int,
) -> tuple[Array, Array]:  # fmt: skip
    sums, peaks = np.empty(len(headings), np.float32), np.empty(len(headings), np.float32)
    weights = np.zeros(width, np.float32)
    for row in range(len(bounds) - 1):
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            weights[sources[entry]] = source_weights[entry]
        for pair in range(bounds[row], bounds[row + 1]):
            heading, total, peak = headings[pair], np.float32(0), np.float32(0)
            for link in range(np.uint64(link_bounds[heading]), np.uint64(link_bounds[heading + 1])):
                product = weights[np.uint32(targets[link])] * link_weights[link]
                total, peak = total + product, max(peak, product)
            sums[pair], peaks[pair] = total, peak
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            weights[sources[entry]] = 0
    return sums, peaks
