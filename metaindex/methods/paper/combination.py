"""The baseline's two paths, and how they are weighed against each other."""

from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Matrix, keep_entries, pattern, row_numbers, with_data
from metaindex.methods.neighbours import Neighbours
from metaindex.methods.ranker.pairs import values_at
from metaindex.text import mentions
from metaindex.text.batch import Batch

PREFERRED_QUALITY, ENTRY_QUALITY, CONCEPT_QUALITY = 1.0, 0.8, 0.5
SURE_VOTES = 7
TRIED_FACTORS = (0.25, 0.5, 0.8, 1.25, 2.0, 4.0)
CUTOFFS = np.geomspace(1e-3, 1e3, 600)


class Weights(NamedTuple):
    """The published values, from which fitting starts."""

    concept: float = 7.0
    related: float = 2.0
    agreement: float = 2.0
    title: float = 3.0


class Paths(NamedTuple):
    """What each path says of each of `pairs`."""

    pairs: Matrix
    concept: Array
    related: Array
    votes: Array
    in_title: Array

    def combined(self, weights: Weights) -> Array:
        scores = weights.concept * self.concept + weights.related * self.related
        scores *= np.where((self.concept > 0) & (self.related > 0), weights.agreement, 1)
        return scores * np.where(self.in_title, weights.title, 1)


def follow_paths(batch: Batch, depths: Array, neighbours: Neighbours, labels: Matrix) -> Paths:
    concept, in_title = concept_path(batch, depths)
    totals = np.maximum(neighbours.similarities.sum(axis=1, keepdims=True), 1e-30)
    shares = neighbours.matrix(neighbours.similarities / totals, labels.shape[0])
    related, votes = shares @ pattern(labels), pattern(shares) @ pattern(labels)
    pairs = pattern(concept) + votes
    pairs.sort_indices()
    return Paths(pairs, *(values_at(pairs, path) for path in (concept, related, votes, in_title)))


def concept_path(batch: Batch, depths: Array) -> tuple[Matrix, Matrix]:
    """Each matched heading's specificity, and whether it is matched in the title."""
    found, fields = batch.mentions, mentions.fields(batch.mentions).astype(np.float32)
    flags = mentions.fields(found)[:, mentions.FLAGS]
    own = fields[:, mentions.IN_TITLE] + fields[:, mentions.IN_ABSTRACT]
    frequency = own + fields[:, mentions.AS_CONCEPT]
    in_title = (fields[:, mentions.IN_TITLE] > 0) | (flags & mentions.CONCEPT_IN_TITLE > 0)
    quality = np.where(flags & mentions.PREFERRED, PREFERRED_QUALITY, ENTRY_QUALITY)
    specificity = (14 * depths[found.indices] / 8 + np.where(own, quality, CONCEPT_QUALITY)) / 15
    rows = row_numbers(found.indptr)
    most_frequent = np.ones(len(batch), np.float32)
    np.maximum.at(most_frequent, rows, frequency)
    scores = specificity * np.where(in_title, 1, frequency / most_frequent[rows])
    concept = keep_entries(with_data(found, scores.astype(np.float32)), frequency > 0)
    return concept, with_data(found, in_title)


def fit_weights(paths: Paths, labels: Matrix) -> tuple[Weights, float]:
    """The weights and cut-off of highest micro-F, by a search along each weight in turn."""
    is_right = values_at(paths.pairs, labels)
    is_sure = paths.votes >= SURE_VOTES

    def best_cutoff(weights: Weights) -> tuple[float, float]:
        scores = np.where(is_sure, CUTOFFS[-1], np.maximum(paths.combined(weights), CUTOFFS[0]))
        steps = np.log(scores / CUTOFFS[0]) / np.log(CUTOFFS[1] / CUTOFFS[0])
        bins = np.minimum(steps.astype(int), len(CUTOFFS) - 1)
        counts = np.bincount(2 * bins + is_right, minlength=2 * len(CUTOFFS)).reshape(-1, 2)
        wrong, right = counts[::-1].cumsum(axis=0)[::-1].T
        f = 2 * right / np.maximum(right + wrong + labels.nnz, 1)
        # Every cut-off in a gap between scores does as well; the middle one is the safest.
        ties = np.flatnonzero(f == f.max())
        return float(f.max()), float(CUTOFFS[ties[len(ties) // 2]])

    weights = Weights()
    best = best_cutoff(weights)
    for name in ("concept", "agreement", "title") * 3:
        start = getattr(weights, name)
        for factor in TRIED_FACTORS:
            tried = weights._replace(**{name: start * factor})
            if (result := best_cutoff(tried))[0] > best[0]:
                weights, best = tried, result
    return weights, best[1]
