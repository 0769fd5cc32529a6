"""The ranker with another method's scores as evidence, named as in `ranker+mti`.

A small network weighs the two methods' held-out scores, over the headings that either proposes.
Selection then decides where that beats the ranker alone.
"""

from functools import partial

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_columns,
    keep_entries,
    nest,
    pattern,
    ranks_in_row,
    row_numbers,
    sigmoid,
    under,
    with_data,
)
from metaindex.methods.base import Method, strong_enough
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.ranker.inputs import Inputs, names_array, names_from, scaled_log_odds
from metaindex.methods.ranker.method import INPUT_NAMES, held_out_probabilities
from metaindex.methods.ranker.network import log_odds, train_network
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.methods.ranker.pairs import values_at
from metaindex.methods.ranker.revision import Revision
from metaindex.text.batch import Batch

HIDDEN, PASSES = (24,), 4.0
# A costly method goes on past the first fold where it explains this many standard errors.
LEAST_PROMISE = 2.0


class Informed(Revision):
    def __init__(self, source: Method) -> None:
        self.name, self.source = f"{RANKER}+{source.name}", source
        self.inputs = (RANKER, source.name)
        # A method that costs the same for any number of headings is judged on many at once.
        self.reads_all_headings = self.is_pooled = not source.by_heading
        source.is_evidence = True

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        ranked, other = (batch.scores[name] for name in self.inputs)
        other = strong_enough(other, self.source.cutoff)
        return self._revised(model, ranked, other, batch.covered[self.source.name])

    def examples(self, corpus: FoldedCorpus, headings: Array) -> Array:
        return self.source.held_out_evidence(corpus, headings)[1]

    def train(self, corpus: FoldedCorpus, rows: Array, headings: Array) -> Arrays:
        other = self.source.held_out_evidence(corpus, headings)[0][rows]
        is_tag = np.isin(np.arange(other.shape[1]), corpus.vocabulary.check_tags)
        model: Arrays = {"positives": corpus.positives, "is_tag": is_tag.astype(np.int32)}
        pairs, inputs = self._inputs(model, held_out_probabilities(corpus, rows), other)
        labels, citations = values_at(pairs, corpus.labels[rows]), rows[row_numbers(pairs.indptr)]
        counted = labels | ~corpus.says_nothing(citations, pairs.indices)
        counted &= np.isin(pairs.indices, headings)
        if not counted.any():
            return {}
        groups, labels = model["is_tag"][pairs.indices][counted], labels[counted].astype(np.float32)
        network = train_network(
            inputs.values[counted], groups, labels, 2, HIDDEN, PASSES, corpus.seed
        )
        return model | nest("network", network) | {INPUT_NAMES: names_array(inputs.names)}

    def rescore(self, model: Arrays, corpus: FoldedCorpus, rows: Array, headings: Array) -> Matrix:
        other, is_covered = self.source.held_out_evidence(corpus, headings)
        return self._revised(
            model, held_out_probabilities(corpus, rows), other[rows], is_covered[rows]
        )

    def _revised(self, model: Arrays, ranked: Matrix, other: Matrix, is_covered: Array) -> Matrix:
        """A citation that the source does not cover keeps the ranker's scores."""
        if INPUT_NAMES not in model:
            return ranked
        other = keep_entries(other, is_covered[row_numbers(other.indptr)])
        pairs, inputs = self._inputs(model, ranked, other)
        values, groups = inputs.select(names_from(model[INPUT_NAMES])), model["is_tag"]
        revised = sigmoid(log_odds(under("network", model), values, groups[pairs.indices]))
        is_revised = is_covered[row_numbers(pairs.indptr)]
        return with_data(pairs, np.where(is_revised, revised, values_at(pairs, ranked)))

    def _inputs(self, model: Arrays, ranked: Matrix, other: Matrix) -> tuple[Matrix, Inputs]:
        pairs = Matrix(pattern(ranked) + pattern(other)).sorted_indices()
        positives = model["positives"][pairs.indices]
        columns = {"training citations": np.log1p(positives) / 12, "rarity": 1 / (1 + positives)}
        for name, scores in (("the ranker's", ranked), ("the source's", other)):
            own = values_at(pairs, scores)
            columns |= {f"{name} score": own, f"{name} log odds": scaled_log_odds(own)}
            columns[f"{name} candidate"] = own > 0
            if self.reads_all_headings:
                places = with_data(scores, 3 / (3 + ranks_in_row(scores)))
                columns[f"{name} rank"] = values_at(pairs, places)
                columns[f"{name} total"] = scores.sum(axis=1)[row_numbers(pairs.indptr)] / 30
        return pairs, Inputs.of(columns)


def promising(source: Method, corpus: FoldedCorpus, headings: Array) -> Array:
    """The headings where, in the first fold, the source's score foretold the ranker's errors.

    This is the score test for adding it to a logistic model of the ranker's log odds.
    """
    rows = np.flatnonzero(corpus.held_out_by(0))
    ranked = keep_columns(held_out_probabilities(corpus, rows), headings)
    other = values_at(ranked, source.held_out_evidence(corpus, headings)[0][rows])
    chances, columns = ranked.data.astype(float), ranked.indices
    weights = chances * (1 - chances)
    total = partial(np.bincount, columns, minlength=ranked.shape[1])

    def beyond(values: Array, known: Array) -> Array:
        slopes = total(weights * values * known) / (total(weights * known**2) + 1e-9)
        return values - slopes[columns] * known

    ones = np.ones(ranked.nnz)
    news = beyond(beyond(other, ones), beyond(scaled_log_odds(chances), ones))
    errors = values_at(ranked, corpus.labels[rows]) - chances
    promise = total(errors * news) / np.sqrt(total(weights * news**2) + 1e-9)
    return headings[promise[headings] > LEAST_PROMISE]
