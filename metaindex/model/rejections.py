"""Withholds a heading where reviewers have kept rejecting it for citations like this one.

A few corrections weigh little against all the training citations that have a heading, so they are
also kept as examples. Where they have spoken, reviewers overrule the methods.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_entries,
    offsets,
    ranks_in_row,
    row_numbers,
)
from metaindex.text.bags import renumber
from metaindex.text.batch import Batch, Featurizer, unit_rows

REJECTIONS = "_rejections"
# So many of the nearest reviews that decided on a heading must all have rejected it. A mere
# majority arises by chance, since about two suggestions in five are wrong anyway.
VOTERS = 5
# A citation must be at least this fraction as like the rejections as they are like each other.
NEARNESS = 0.5
# Rejecting doubtful suggestions says nothing of one whose odds are this many times as high.
ODDS_MARGIN = 3.0
# Odds differ wildly among higher scores than this, and mean no more.
SURE = 0.99
# For each heading, the newest of each verdict; and for each review, its strongest features.
MOST_EXAMPLES, MOST_FEATURES = 200, 100


class Verdicts(NamedTuple):
    """One finished review: the UIs that it accepted, and the score of each that it rejected."""

    accepted: Sequence[str]
    rejected: Mapping[str, float]


def learn_rejections(
    featurizer: Featurizer, citations: pa.Table, verdicts: Sequence[Verdicts]
) -> Arrays | None:
    """From reviews, oldest first. None if no heading has been rejected often enough."""
    numbers = featurizer.analyzer.vocabulary.numbers
    rejecting, accepting = (defaultdict[str, list[int]](list) for _ in range(2))
    for row, (accepted, rejected) in enumerate(verdicts):
        for uis, by_heading in ((accepted, accepting), (rejected, rejecting)):
            for ui in filter(numbers.__contains__, uis):
                by_heading[ui].append(row)
    if not (uis := sorted(ui for ui, rows in rejecting.items() if len(rows) >= VOTERS)):
        return None
    examples = [rejecting[ui][-MOST_EXAMPLES:] + accepting[ui][-MOST_EXAMPLES:] for ui in uis]
    used, places = np.unique(np.concatenate(examples), return_inverse=True)
    vectors = _vectors(featurizer.batch(citations.take(used)))
    bounds = offsets(list(map(len, examples)))
    scores, spreads = np.full((2, len(places)), np.nan, np.float32)
    for ui, start in zip(uis, bounds, strict=False):
        rows = rejecting[ui][-MOST_EXAMPLES:]
        own = slice(start, start + len(rows))
        scores[own] = [verdicts[row].rejected[ui] for row in rows]
        alike = np.sort((vectors[places[own]] @ vectors[places[own]].T).toarray())
        # The last is each one's likeness to itself.
        spreads[own] = alike[:, -VOTERS:-1].mean(axis=1)
    lexicon = featurizer.lexicons["features"].arrays
    # Features go by their keys, which outlast any pruning of the lexicon.
    columns, indices = np.unique(vectors.indices, return_inverse=True)
    return {
        "headings": np.array([numbers[ui] for ui in uis]),
        "bounds": bounds,
        "examples": places,
        # Both are NaN for an example that accepted the heading.
        "scores": scores,
        "spreads": spreads,
        "keys": lexicon["keys"][np.argsort(lexicon["columns"])[columns]],
        "data": vectors.data,
        "indices": indices.astype(np.int32),
        "indptr": vectors.indptr,
    }


class Rejections:
    def __init__(self, arrays: Arrays, featurizer: Featurizer) -> None:
        self._arrays, lexicon = arrays, featurizer.lexicons["features"]
        stored = csr(arrays["data"], arrays["indices"], arrays["indptr"], len(arrays["keys"]))
        self._vectors = renumber(stored, lexicon.columns(arrays["keys"]), len(lexicon))

    def overrule(self, batch: Batch, assigned: Matrix) -> Array:
        """For each entry, whether reviewers would reject it."""
        arrays, overruled = self._arrays, np.zeros(assigned.nnz, bool)
        if not len(disputed := np.flatnonzero(np.isin(arrays["headings"], assigned.indices))):
            return overruled
        rows, vectors = row_numbers(assigned.indptr), _vectors(batch)
        for at in disputed:
            entries = np.flatnonzero(assigned.indices == arrays["headings"][at])
            own = slice(*arrays["bounds"][at : at + 2])
            alike = (vectors[rows[entries]] @ self._vectors[arrays["examples"][own]].T).toarray()
            nearest = np.argsort(-alike, axis=1, kind="stable")[:, :VOTERS]
            scores, spreads = (arrays[name][own][nearest] for name in ("scores", "spreads"))
            likeness = np.take_along_axis(alike, nearest, axis=1).sum(axis=1)
            # One acceptance among the nearest makes these NaN, and so both tests false.
            is_near = likeness > NEARNESS * spreads.sum(axis=1)
            highest, score = np.minimum([scores.max(axis=1), assigned.data[entries]], SURE)
            is_as_doubtful = score * (1 - highest) <= ODDS_MARGIN * highest * (1 - score)
            overruled[entries] = is_near & is_as_doubtful
        return overruled


def _vectors(batch: Batch) -> Matrix:
    """Without bigrams, whose columns are another lexicon's."""
    vectors = Matrix(batch.vectors[:, : len(batch.featurizer.lexicons["features"])])
    return unit_rows(keep_entries(vectors, ranks_in_row(vectors) < MOST_FEATURES))
