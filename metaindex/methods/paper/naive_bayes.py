"""Naive Bayes with Jelinek-Mercer smoothing: equations 1 to 6 of the paper.

A word that a heading's citations lack has the same log-ratio whatever the word. So the model is
exactly a sparse matrix, plus a multiple of the citation's length, plus the prior.
"""

from dataclasses import dataclass

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    from_entries,
    kernel,
    pack,
    row_numbers,
    sigmoid,
    unpack,
    with_data,
)
from metaindex.methods.base import Method
from metaindex.methods.corpus import Corpus
from metaindex.methods.kernels.linear import score_blocks, word_totals
from metaindex.text.batch import Batch, unit_rows
from metaindex.text.naming import strongest, word_names

TINY = 1e-30


@dataclass
class NaiveBayes(Method):
    # The paper's lambda: the weight of the class's own model against the collection's.
    own_weight: float = 0.8

    name = "naive-bayes"

    def __post_init__(self) -> None:
        if not 0 < self.own_weight < 1:
            raise ValueError("own_weight must lie between 0 and 1")

    def features(self, batch: Batch) -> Matrix:
        return batch.words

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        features = self.features(corpus.batch)
        counts = word_totals(corpus, features, headings)
        collection = np.bincount(features.indices, features.data, features.shape[1])
        total = max(collection.sum(), TINY)
        inside = np.bincount(row_numbers(counts.indptr), counts.data, len(headings))
        outside = np.maximum(total - inside, 1e-6 * total)
        own, rest = self.own_weight, 1 - self.own_weight

        # Each probability is over the collection's, P(t|G), which cancels in the ratio.
        unseen = rest / (own * total / outside + rest)
        scales = own * total / np.maximum(inside, TINY), own * total / outside
        ratios = _ratios(
            counts.indptr, counts.indices, counts.data, collection, *scales, unseen, rest
        )
        positives = corpus.positives[headings]
        prior = np.log(positives / np.maximum(len(corpus) - positives, TINY))
        return {
            **pack("weights", with_data(counts, np.log(ratios, out=ratios))),
            "learned": headings,
            "per_word": np.log(unseen).astype(np.float32),
            "prior": prior.astype(np.float32),
            "is_known": (collection > 0).astype(np.float32),
        }

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """The posterior probability, where it is over a half."""
        features = self.features(batch)
        lengths = features @ model["is_known"]
        wanted = np.flatnonzero(np.isin(model["learned"], headings))
        found = [(np.empty(0, np.float32), np.empty(0, int), np.empty(0, int))]
        for block, products in score_blocks(features, unpack("weights", model), wanted):
            per_word, prior = model["per_word"][block], model["prior"][block]
            rows, lanes = np.divmod(_positive(products, lengths, per_word, prior), len(block))
            log_odds = products[rows, lanes] + lengths[rows] * per_word[lanes] + prior[lanes]
            found.append((sigmoid(log_odds), rows, model["learned"][block[lanes]]))
        scores, rows, columns = map(np.concatenate, zip(*found, strict=True))
        return from_entries(scores, rows, columns, batch.shape)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        weights = unpack("weights", model)[np.flatnonzero(model["learned"] == heading)]
        return strongest(word_names(batch), weights.indices, weights.data)

    def cost(self, citations: int, positives: Array) -> Array:
        return 2e-9 * citations * (positives > 0) + 1e-6 * positives


@dataclass
class NaiveBayesTfidf(NaiveBayes):
    """The same on IDF-weighted features of unit length (Rennie et al. 2003)."""

    name = "naive-bayes-tfidf"

    def features(self, batch: Batch) -> Matrix:
        idf = batch.featurizer.lexicons["words"].idf
        return unit_rows(with_data(batch.words, idf[batch.words.indices]))


@kernel
def _ratios(
    indptr: Array, indices: Array, counts: Array, collection: Array,
    inside_scale: Array, outside_scale: Array, unseen: Array, rest: float,
) -> Array:  # fmt: skip
    """P(t|I) / P(t|NI), over its value for a word that the heading's citations lack."""
    ratios = np.empty(len(counts), np.float32)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            everywhere = max(collection[indices[entry]], TINY)
            with_heading = inside_scale[row] * counts[entry] + rest * everywhere
            without = outside_scale[row] * max(everywhere - counts[entry], 0) + rest * everywhere
            ratios[entry] = with_heading / (without * unseen[row])
    return ratios


@kernel
def _positive(products: Array, lengths: Array, per_word: Array, prior: Array) -> Array:
    """The flat positions where the log-odds are above zero."""
    found = np.empty(products.size, np.int64)
    count = 0
    for row in range(len(lengths)):
        for lane in range(len(prior)):
            if products[row, lane] + lengths[row] * per_word[lane] + prior[lane] > 0:
                found[count] = row * len(prior) + lane
                count += 1
    return found[:count]
