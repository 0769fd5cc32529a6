"""Keeps what matters of a sparse model: its strongest entries, to a few bits each."""

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_entries,
    pack,
    ranks_in_row,
    row_numbers,
    unpack,
    with_data,
)
from metaindex.text.batch import unit_rows

# Bits kept after a value's leading one. With two, it is at most an eighth out, and a model's
# values are so few that each is stored in under a byte.
BITS = 2


def rounded(values: Array, bits: int = BITS) -> Array:
    dropped = np.finfo(np.float32).nmant - bits
    whole = values.astype(np.float32).view(np.uint32)
    # Ties go to the even side. Values that were rounded before are often ties, and would all grow.
    whole += (whole >> dropped & 1) + ((1 << dropped - 1) - 1)
    return (whole >> dropped << dropped).view(np.float32)


def strongest_features(vectors: Matrix, count: Array | int, bits: int = BITS) -> Matrix:
    """Each row's `count` largest values, brought back to unit length."""
    counts = np.broadcast_to(count, vectors.shape[0])[row_numbers(vectors.indptr)]
    kept = unit_rows(keep_entries(vectors, ranks_in_row(vectors) < counts))
    return with_data(kept, rounded(kept.data, bits))


def pruned_links(statistics: Arrays, bits: int = BITS, **counts: int) -> Arrays:
    """With only so many entries, the largest, in each row of the matrices that are named."""
    for name, count in counts.items():
        links = unpack(name, statistics)
        links = keep_entries(links, ranks_in_row(links) < count)
        statistics = statistics | pack(name, with_data(links, rounded(links.data, bits)))
    return statistics


def pruned_weights(weights: Matrix, is_bias: Array, least: float, bits: int = BITS) -> Matrix:
    """Linear models without their small weights. Biases stay as they are."""
    kept = is_bias | (np.abs(weights.data) >= least)
    data = np.where(is_bias, weights.data, rounded(weights.data, bits))
    return keep_entries(with_data(weights, data), kept)
