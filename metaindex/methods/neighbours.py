"""Finds each citation's most similar training citations.

The search reads a fixed number of postings, so its time does not grow with the corpus. It then
ranks the best of what it found by their exact dot products.
"""

from typing import NamedTuple

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    kernel,
    lookup,
    pack,
    ranks_in_row,
    unpack,
)
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.methods.kernels.heaps import empty_heaps, highest_in_rows, replace_lowest
from metaindex.methods.kernels.prefetch import prefetch, prefetch_row
from metaindex.text.batch import Batch

POSTINGS_PER_FEATURE = 1_000
POSTINGS_PER_QUERY = 20_000
RESCORED = 160


class Neighbours(NamedTuple):
    """A row for each citation, nearest first, padded with row -1 and similarity 0."""

    rows: Array
    similarities: Array

    def nearest(self, count: int, eligible: Array | None = None) -> "Neighbours":
        """The first `count`, among the training rows that `eligible` marks."""
        if eligible is None:
            return Neighbours(self.rows[:, :count], self.similarities[:, :count])
        kept = (self.rows >= 0) & eligible[self.rows]
        order = np.argsort(~kept, axis=1, kind="stable")[:, :count]
        rows, similarities = np.where(kept, self.rows, -1), self.similarities * kept
        return Neighbours(*(np.take_along_axis(a, order, 1) for a in (rows, similarities)))

    def having(self, labels: Matrix, heading: int) -> Array:
        """The first citation's neighbours that have the heading."""
        rows = self.rows[0][self.rows[0] >= 0].tolist()
        bounds, headings = labels.indptr, labels.indices
        return np.array([r for r in rows if heading in headings[bounds[r] : bounds[r + 1]]], int)

    def matrix(self, weights: Array, columns: int) -> Matrix:
        """Citations by training rows, with `weights` as entries."""
        found = self.rows >= 0
        indptr = np.concatenate([[0], np.cumsum(found.sum(axis=1))]).astype(np.int32)
        parts = (weights[found].astype(np.float32), self.rows[found], indptr)
        return Matrix(parts, shape=(len(found), columns))


class NeighbourIndex:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def build(cls, vectors: Matrix, batch: Batch) -> "NeighbourIndex":
        keys = batch.pmid_keys()
        order = np.argsort(keys).astype(np.int32)
        return cls(
            pack("vectors", vectors)
            | postings_of(vectors)
            | {"pmid_keys": keys[order], "pmid_rows": order}
            | {"pmids": table_bytes(batch.columns(["pmid"]))}
        )

    def __len__(self) -> int:
        return len(self.arrays["pmid_rows"])

    def search(self, queries: Matrix, count: int, batch: Batch) -> Neighbours:
        """A citation is never its own neighbour."""
        found = lookup(self.arrays["pmid_keys"], batch.pmid_keys())
        own_rows = np.where(found >= 0, self.arrays["pmid_rows"][found], -1)
        return self.search_among(queries, count, np.ones(len(self), bool), own_rows)

    def search_among(
        self, queries: Matrix, count: int, eligible: Array, own_rows: Array
    ) -> Neighbours:
        postings, vectors = unpack("postings", self.arrays), unpack("vectors", self.arrays)
        similarities, rows = empty_heaps(queries.shape[0], count)
        _search(
            (queries.indptr, queries.indices, queries.data), ranks_in_row(queries),
            (postings.indptr, postings.indices, postings.data),
            (vectors.indptr, vectors.indices, vectors.data),
            eligible, own_rows.astype(np.int64), max(RESCORED, 2 * count), similarities, rows,
        )  # fmt: skip
        order = np.lexsort((rows, -similarities))
        return Neighbours(*(np.take_along_axis(a, order, 1) for a in (rows, similarities)))

    def pmids(self, rows: Array) -> list[str]:
        return table_from(self.arrays["pmids"])["pmid"].take(rows).to_pylist()

    def describe(self, neighbours: Neighbours, labels: Matrix, heading: int) -> list[str]:
        """One line counting the first citation's neighbours that have the heading, if any has."""
        count, voters = (neighbours.rows[0] >= 0).sum(), neighbours.having(labels, heading)
        line = f"{len(voters)} of the {count} most similar citations have it"
        return [line] if len(voters) else []


def postings_of(vectors: Matrix) -> Arrays:
    return pack("postings", highest_in_rows(Matrix(vectors.T), POSTINGS_PER_FEATURE))


Parts = tuple[Array, Array, Array]


@kernel
def _search(
    queries: Parts, ranks: Array, postings: Parts, vectors: Parts, eligible: Array, own_rows: Array,
    rescored: int, similarities: Array, nearest: Array,
) -> None:  # fmt: skip
    query_bounds, query_features, query_weights = queries
    posting_bounds, posting_rows, posting_weights = postings
    vector_bounds, vector_features, vector_weights = vectors
    partial = np.zeros(len(eligible), np.float32)
    touched = np.empty(POSTINGS_PER_QUERY + POSTINGS_PER_FEATURE + 1, np.uint32)
    query = np.zeros(len(posting_bounds) - 1, np.float32)
    best, best_rows = np.empty(rescored, np.float32), np.zeros(rescored, np.int32)
    strongest_first = np.empty(len(query), np.int64)
    for citation in range(len(own_rows)):
        start, stop = query_bounds[citation], query_bounds[citation + 1]
        read = count = 0
        for entry in range(start, stop):
            strongest_first[ranks[entry]] = entry
        for entry in strongest_first[: stop - start]:
            feature, weight = query_features[entry], query_weights[entry]
            query[feature] = weight
            if read >= POSTINGS_PER_QUERY:
                continue
            first, last = posting_bounds[feature], posting_bounds[feature + 1]
            read += last - first
            for posting in range(np.uint64(first), np.uint64(last)):
                row = np.uint32(posting_rows[posting])
                touched[np.uint64(count)] = row
                count += partial[row] == 0
                partial[row] += weight * posting_weights[posting]

        best[:] = 0
        for row in touched[:count]:
            if partial[row] > best[0] and eligible[row] and row != own_rows[citation]:
                replace_lowest(best, best_rows, partial[row], np.int32(row))
            partial[row] = 0

        heap, heap_rows = similarities[citation], nearest[citation]
        for at in range(rescored):
            prefetch(vector_bounds, best_rows[at])
        for at in range(rescored):
            prefetch_row(*vectors, best_rows[min(at + 2, rescored - 1)])
            if best[at] > 0:
                other, exact = best_rows[at], np.float32(0)
                first, last = vector_bounds[other], vector_bounds[other + 1]
                for place in range(np.uint64(first), np.uint64(last)):
                    exact += query[np.uint32(vector_features[place])] * vector_weights[place]
                if exact > heap[0]:
                    replace_lowest(heap, heap_rows, exact, other)
        for entry in range(start, stop):
            query[query_features[entry]] = 0
