"""Candidate headings from neighbours, terms, word associations and ages.

Their summed promise is a fair method by itself. Its main use is to feed the SVMs and the ranker.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    nest,
    pack,
    row_numbers,
    under,
    unpack,
    with_data,
)
from metaindex.methods.base import Method, decisions, in_pieces
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.neighbours import NeighbourIndex, Neighbours
from metaindex.methods.plan import Plan, Task, slice_of
from metaindex.methods.pruning import pruned_links, strongest_features
from metaindex.methods.ranker.copies import altered_copies
from metaindex.methods.ranker.eras import may_be_too_early
from metaindex.methods.ranker.evidence import (
    NEIGHBOURS,
    Evidence,
    gather_evidence,
    neighbour_indexing,
)
from metaindex.methods.ranker.inputs import Inputs
from metaindex.methods.ranker.pairs import relay, values_at
from metaindex.methods.statistics import count_statistics, occurrences
from metaindex.text.analyzer import YEAR
from metaindex.text.batch import Batch
from metaindex.text.naming import matched_phrases, stated_ages

# Results for the training citations as they are, and for altered copies of some.
WHOLE, ALTERED = "candidates/whole", "candidates/altered"
ALTERED_SHARE, MOST_ALTERED = 0.2, 20_000
CITATIONS_PER_TASK = 20_000
EVEN_PROMISE = 0.4
# A citation with fewer features than this keeps the same share of them as one with this many, so
# that a model which keeps few of a long citation does not keep all of a short one.
SHORT_CITATION = 64


@dataclass
class Candidates(Method):
    count: int = 140
    # The most that is kept: features of a training citation, headings that a feature speaks for,
    # and headings that go with a heading. The ranker learns from what is kept.
    features: int = 80
    associations: int = 24
    companions: int = 32

    name = "candidates"
    by_heading = False

    def __post_init__(self) -> None:
        if min(self.count, self.features, self.associations, self.companions) < 1:
            raise ValueError("count, features, associations and companions must be at least 1")

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        return _model(corpus, _searchable(corpus, self), self)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        return _model(corpus.window(), _shared(corpus, self), self)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        neighbours = NeighbourIndex(under("index", model)).search(batch.vectors, NEIGHBOURS, batch)
        statistics = under("statistics", model)
        evidence = gather_evidence(batch, neighbours, model, statistics, self.count)
        batch.notes.update(neighbours=neighbours, evidence=evidence, statistics=statistics)
        return _as_scores(evidence.pairs)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        index = NeighbourIndex(under("index", model))
        lines = matched_phrases(batch, heading)
        nearest = batch.notes["neighbours"].nearest(10)
        lines += index.describe(nearest, unpack("labels", model), heading)
        return lines + stated_ages(batch, heading)

    def tasks(self, plan: Plan) -> list[Task]:
        pieces = plan.slices(CITATIONS_PER_TASK, 1 / plan.folds_per_repeat)
        # Each fold's first piece starts first, so that no worker waits for another's statistics.
        whole = [
            Task(WHOLE, partial(self._try_whole, fold, piece), 3.0 + (piece[0] == 0))
            for fold in plan.folds
            for piece in pieces
        ]
        return whole + [Task(ALTERED, partial(self._try_altered, f), 0.5) for f in plan.folds]

    def group(self, repeat: int) -> str:
        return WHOLE

    def _try_whole(self, fold: int, piece: tuple[int, int], corpus: FoldedCorpus) -> Arrays:
        rows = slice_of(np.flatnonzero(corpus.held_out_by(fold)), piece)
        return self._gather(fold, rows, corpus.batch.take(rows), corpus)

    def _try_altered(self, fold: int, corpus: FoldedCorpus) -> Arrays:
        random = np.random.default_rng([corpus.seed, fold])
        share = min(ALTERED_SHARE, MOST_ALTERED / (len(corpus) - corpus.window_start))
        rows = corpus.window_start + np.flatnonzero(~corpus.trains(fold))
        rows = rows[random.random(len(rows)) < share]
        companions = unpack("companions", _fold_statistics(corpus, fold, self))
        table = altered_copies(corpus.take(rows), corpus.positives, companions, random)
        return self._gather(fold, rows, corpus.batch.featurizer.batch(table), corpus)

    def _gather(self, fold: int, rows: Array, batch: Batch, corpus: FoldedCorpus) -> Arrays:
        shared, start = under("model", _shared(corpus, self)), corpus.window_start
        index = NeighbourIndex(under("index", shared))
        neighbours = index.search_among(
            batch.vectors, NEIGHBOURS, corpus.trains(fold), rows - start
        )
        labels, statistics = unpack("labels", shared), _fold_statistics(corpus, fold, self)
        evidence = gather_evidence(batch, neighbours, shared, statistics, self.count)
        years = corpus.batch.take(rows).facts[row_numbers(evidence.pairs.indptr), YEAR]
        owed_to = _owed_to(evidence, neighbours, labels, batch, corpus)
        # No SVM may learn that an indexer passed over a heading which may not yet have existed.
        owed_to[may_be_too_early(years, evidence.pairs.indices, under("eras", statistics))] = 0xFF
        return {
            **decisions(self.assign({}, _as_scores(evidence.pairs)), rows),
            "citations": rows,
            **nest("neighbours", neighbours._asdict()),
            **nest("of_pairs", evidence.of_pairs.save()),
            **nest("of_citations", evidence.of_citations.save()),
            "owed_to": owed_to,
            **pack("pairs", evidence.pairs),
            **pack("vectors", batch.vectors),
            **pack("companions", unpack("companions", statistics)),
        }


def evidence_in(part: Arrays) -> Evidence:
    tables = (Inputs.load(under(name, part)) for name in ("of_pairs", "of_citations"))
    return Evidence(unpack("pairs", part), *tables)


def _searchable(corpus: Corpus, kept: Candidates) -> Arrays:
    """The model's arrays that no fold changes, and the `occurrences` that its statistics need."""
    vectors = in_pieces(lambda batch: batch.vectors, corpus.batch)
    by_feature = Matrix(vectors.T)
    counts = kept.features * np.minimum(np.diff(vectors.indptr) / SHORT_CITATION, 1)
    index = NeighbourIndex.build(strongest_features(vectors, counts), corpus.batch)
    model = nest("index", index.arrays)
    model |= neighbour_indexing(corpus.labels, corpus.batch.mentions)
    return nest("model", model) | nest("where", occurrences(by_feature, corpus))


def _shared(corpus: FoldedCorpus, kept: Candidates) -> Arrays:
    return corpus.store.cached("searchable", lambda: _searchable(corpus.window(), kept))


def _model(corpus: Corpus, searchable: Arrays, kept: Candidates) -> Arrays:
    statistics = _statistics(corpus, searchable, np.ones(len(corpus), bool), kept)
    return under("model", searchable) | nest("statistics", statistics)


def _fold_statistics(corpus: FoldedCorpus, fold: int, kept: Candidates) -> Arrays:
    def count() -> Arrays:
        return _statistics(corpus.window(), _shared(corpus, kept), corpus.trains(fold), kept)

    return corpus.store.cached(f"statistics-{fold}", count)


def _statistics(corpus: Corpus, searchable: Arrays, is_counted: Array, kept: Candidates) -> Arrays:
    statistics = count_statistics(corpus, under("where", searchable), is_counted)
    return pruned_links(statistics, associations=kept.associations, companions=kept.companions)


def _as_scores(pairs: Matrix) -> Matrix:
    return with_data(pairs, pairs.data / (pairs.data + np.float32(EVEN_PROMISE)))


def _owed_to(
    evidence: Evidence, neighbours: Neighbours, labels: Matrix, batch: Batch, corpus: FoldedCorpus
) -> Array:
    """For each pair, `1 << fold` if that fold's citations alone made it a candidate, else 0.

    That fold's SVM must not learn from the pair, since without those citations it would not exist.
    """

    def largest_among_voters(values: Array) -> Array:
        """A pair's voters are the neighbours that have its heading. With none, this gives 0."""
        by_neighbour = neighbours.matrix(values, labels.shape[0])
        return relay(evidence.pairs, by_neighbour, labels)[1].astype(np.int32)

    folds = corpus.parts[0, corpus.window_start + neighbours.rows].astype(np.int32)
    last_fold = largest_among_voters(folds + 1) - 1
    first_fold = corpus.folds - largest_among_voters(corpus.folds - folds)
    has_other_cause = (values_at(evidence.pairs, batch.mentions) > 0) | evidence.is_associated()
    is_owed = (first_fold == last_fold) & ~has_other_cause
    return np.where(is_owed, 1 << first_fold, 0).astype(np.uint8)
