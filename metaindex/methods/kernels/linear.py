"""Scores many linear models over many citations, a cache-sized block of headings at a time."""

from collections.abc import Iterator

import numpy as np

from metaindex.arrays import Array, Matrix, kernel, pattern
from metaindex.methods.corpus import Corpus
from metaindex.methods.kernels.lanes import add_scaled, load, store

BLOCK = 64


def word_totals(corpus: Corpus, features: Matrix, headings: Array) -> Matrix:
    """For each heading, the sum of the feature rows of the citations that have it."""
    return pattern(Matrix(corpus.labels[:, headings].T)) @ features


def score_blocks(features: Matrix, weights: Matrix, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Yields a block of `rows`, and `features @ weights[block].T` in a buffer that is reused."""
    slots = np.zeros(features.shape[1], np.uint32)
    # Row 0 stays zero, for the features that no heading of the block uses.
    buffer = np.zeros((features.shape[1] + 2) * BLOCK, np.float32)
    table = buffer[-buffer.ctypes.data % 64 // 4 :]
    products = np.empty((features.shape[0], BLOCK), np.float32)
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        _spread(weights.indptr, weights.indices, weights.data, block, slots, table)
        _multiply(features.indptr, features.indices, features.data, slots, table, products)
        yield block, products[:, : len(block)]


@kernel
def _spread(
    indptr: Array, indices: Array, data: Array, block: Array, slots: Array, table: Array
) -> None:
    slots[:] = 0
    for row in block:
        for entry in range(indptr[row], indptr[row + 1]):
            slots[indices[entry]] = 1
    # Slots keep the lexicon's order, so the rows of common words stay together in the cache.
    used = 0
    for feature in range(len(slots)):
        if slots[feature]:
            used += BLOCK
            slots[feature] = used
    table[: used + BLOCK] = 0
    for lane in range(len(block)):
        for entry in range(indptr[block[lane]], indptr[block[lane] + 1]):
            table[slots[indices[entry]] + lane] = data[entry]


@kernel
def _multiply(
    indptr: Array, indices: Array, data: Array, slots: Array, table: Array, products: Array
) -> None:
    for row in range(len(indptr) - 1):
        total = load(table, 0, BLOCK)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            start = slots[np.uint32(indices[entry])]
            total = add_scaled(total, load(table, start, BLOCK), data[entry])
        store(products, row * BLOCK, total)
