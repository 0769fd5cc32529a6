"""What a model assigns to a batch of citations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from metaindex.arrays import (
    Array,
    Matrix,
    csr,
    keep_entries,
    offsets,
    pattern,
    row_numbers,
    with_data,
)
from metaindex.mesh.complete import MAJOR_TOPICS, SUBHEADINGS, owners_of
from metaindex.methods.ranker.pairs import values_at


class Qualified(NamedTuple):
    """The stars and subheadings of assigned headings, in the order of `Predictions.in_order`."""

    # Both are None if the model has not learned major topics.
    is_major: Array | None
    major_scores: Array | None
    # Assigned headings by subheadings, and whether each entry carries its heading's star.
    subheadings: Matrix
    is_starred: Array


class Predictions(NamedTuple):
    """Assigned headings. `methods` has, for each entry of `scores`, a place in `method_names`."""

    scores: Matrix
    methods: Array
    # For each of `mesh.complete.PARTS` that the model has: what is assigned, and all scores.
    parts: Mapping[str, Matrix] = {}
    chances: Mapping[str, Matrix] = {}
    # For each citation, why the model cannot judge it, or empty text.
    flags: Sequence[str] = ()

    def in_order(self) -> tuple[Array, Array, Array, Array]:
        """Rows, headings, scores and methods, with each row's highest score first."""
        rows, order = row_numbers(self.scores.indptr), best_first(self.scores)
        return rows, self.scores.indices[order], self.scores.data[order], self.methods[order]

    def qualified(self) -> Qualified:
        """As in MEDLINE, a major heading's star goes on a subheading if it has any: the surest."""
        scores, order = self.scores, best_first(self.scores)
        ordered = csr(np.arange(scores.nnz), scores.indices[order], scores.indptr, scores.shape[1])
        is_major = major_scores = None
        if MAJOR_TOPICS in self.parts:
            is_major = values_at(ordered, self.parts[MAJOR_TOPICS]) > 0
            major_scores = values_at(ordered, self.chances[MAJOR_TOPICS])
        pairs = self.parts.get(SUBHEADINGS, Matrix(scores.shape, dtype=np.float32))
        count = pairs.shape[1] // scores.shape[1]
        owners = values_at(owners_of(pairs, scores.shape[1]), ordered)
        by_owner = np.lexsort((pairs.indices, owners))
        bounds = offsets(np.bincount(owners, minlength=scores.nnz))
        subheadings = csr(pairs.data[by_owner], pairs.indices[by_owner] % count, bounds, count)
        is_starred = np.zeros(pairs.nnz, bool)
        if is_major is not None:
            is_starred[best_first(subheadings)[bounds[:-1][is_major & (np.diff(bounds) > 0)]]] = (
                True
            )
        return Qualified(is_major, major_scores, subheadings, is_starred)

    def keep(self, kept: Array) -> "Predictions":
        """Some of the headings, with their own subheadings and stars."""
        scores, parts = keep_entries(self.scores, kept), dict(self.parts)
        for part in parts.keys() & {SUBHEADINGS, MAJOR_TOPICS}:
            owners = owners_of(parts[part], scores.shape[1])
            parts[part] = keep_entries(parts[part], values_at(owners, pattern(scores, bool)))
        return self._replace(scores=scores, methods=self.methods[kept], parts=parts)

    def with_more(self, more: Matrix, method: int | Array) -> "Predictions":
        """Adds the headings that are not yet assigned. `method` is one for all, or one for each."""
        scores = self.scores
        merged = scores + keep_entries(more, values_at(more, scores) == 0)
        methods = values_at(merged, with_data(scores, self.methods + 1)) - 1
        method = np.broadcast_to(method, scores.shape[1])[merged.indices]
        return self._replace(scores=merged, methods=np.where(methods < 0, method, methods))


def best_first(scores: Matrix) -> Array:
    """The entries' places, row by row, with each row's highest first."""
    return np.lexsort((scores.indices, -scores.data, row_numbers(scores.indptr)))
