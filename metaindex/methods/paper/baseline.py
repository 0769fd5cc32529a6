"""An open baseline in MTI's role: a concept path, related citations, and indexing policy."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    chunks,
    from_entries,
    keep_columns,
    keep_entries,
    nest,
    pack,
    ranks_in_row,
    row_numbers,
    under,
    unpack,
    with_data,
)
from metaindex.mesh.policy import observed_implications
from metaindex.mesh.tree import Tree
from metaindex.methods.base import ROWS_AT_ONCE, Method, decisions, in_pieces, together
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.neighbours import NeighbourIndex, Neighbours
from metaindex.methods.paper.combination import SURE_VOTES, Weights, fit_weights, follow_paths
from metaindex.methods.plan import Plan, Task, slice_of
from metaindex.methods.ranker.pairs import values_at
from metaindex.text.analyzer import STATED_AGE
from metaindex.text.bags import COUNT_MASK
from metaindex.text.batch import Batch
from metaindex.text.naming import matched_phrases, stated_ages

# Lin and Wilbur's rates for a word that a citation is, and is not, about.
ELITE_RATE, OTHER_RATE = 0.022, 0.013
VOTERS = 10
# One search serves all folds: this many are found, and each fold takes those it may use.
SHARED_NEIGHBOURS = 64
MOST_HEADINGS = 25
TUNING_CITATIONS = 4_000
MIN_AGE_PRECISION = 0.5
CITATIONS_PER_TASK = 25_000


@dataclass
class Baseline(Method):
    name = "baseline"
    by_heading = False

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        index = _index(corpus.batch)
        sample = _sample(np.arange(len(corpus)), corpus.seed)
        batch = corpus.batch.take(sample)
        neighbours = index.search(related_weights(batch), VOTERS, batch)
        model = _tune(corpus, np.arange(len(corpus)), sample, neighbours)
        return model | nest("index", index.arrays) | pack("labels", corpus.labels)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        index = NeighbourIndex(under("index", model))
        batch.notes[self.name] = neighbours = index.search(related_weights(batch), VOTERS, batch)
        return _score(model, batch, neighbours, unpack("labels", model))

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        index, names = NeighbourIndex(under("index", model)), batch.vocabulary.names
        lines = matched_phrases(batch, heading)
        lines += index.describe(batch.notes[self.name], unpack("labels", model), heading)
        if heading in _age_rule(batch, model["age_headings"]).indices:
            lines += stated_ages(batch, heading)
        return lines + [
            f"Rule: {names[given]} implies it"
            for given, implied in model["implications"]
            if implied == heading and given in batch.assigned[self.name].indices
        ]

    def tasks(self, plan: Plan) -> list[Task]:
        searches = [
            Task("baseline/neighbours", partial(_search_slice, piece), 5.0)
            for piece in plan.slices(CITATIONS_PER_TASK)
        ]
        return searches + [
            Task(self.group(fold // plan.folds_per_repeat), partial(self._try_fold, fold), wave=1)
            for fold in plan.folds
        ]

    def _try_fold(self, fold: int, corpus: FoldedCorpus) -> Arrays:
        shared = corpus.store.stacked("neighbours", corpus.store.results("baseline/neighbours"))
        window, trains = corpus.window(), corpus.trains(fold)

        def voters(rows: Array) -> Neighbours:
            found = Neighbours(shared["rows"][rows], shared["similarities"][rows])
            return found.nearest(VOTERS, trains)

        def decide(rows: Array) -> Arrays:
            scores = _score(model, corpus.batch.take(rows), voters(rows), window.labels)
            return decisions(self.assign(model, scores), rows)

        training = np.flatnonzero(trains)
        sample = _sample(training, corpus.seed)
        model = _tune(window, training, sample, voters(corpus.window_start + sample))
        return together(map(decide, chunks(np.flatnonzero(corpus.held_out_by(fold)), ROWS_AT_ONCE)))


def related_weights(batch: Batch) -> Matrix:
    """Lin and Wilbur's term weights. The similarity of two citations is their dot product."""
    words = batch.word_counts
    counts = (words.data & COUNT_MASK).astype(np.float32)
    rows = row_numbers(words.indptr)
    lengths = np.bincount(rows, counts, len(batch)).astype(np.float32)[rows]
    log_odds = (counts - 1) * np.log(OTHER_RATE / ELITE_RATE) + (ELITE_RATE - OTHER_RATE) * lengths
    idf = batch.featurizer.lexicons["words"].idf[words.indices]
    weights = np.sqrt(idf) / (1 + np.exp(np.minimum(log_odds, 20)))
    return with_data(words, weights.astype(np.float32))


def _index(batch: Batch) -> NeighbourIndex:
    return NeighbourIndex.build(in_pieces(related_weights, batch), batch)


def _search_slice(piece: tuple[int, int], corpus: FoldedCorpus) -> Arrays:
    index = corpus.store.cached("baseline-index", lambda: _index(corpus.window().batch).arrays)
    batch = corpus.batch.take(slice_of(np.arange(len(corpus)), piece))
    return NeighbourIndex(index).search(related_weights(batch), SHARED_NEIGHBOURS, batch)._asdict()


def _sample(rows: Array, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:TUNING_CITATIONS])


def _tune(corpus: Corpus, training: Array, sample: Array, neighbours: Neighbours) -> Arrays:
    depths = Tree(corpus.vocabulary).depths
    paths = follow_paths(corpus.batch.take(sample), depths, neighbours, corpus.labels)
    weights, cutoff = fit_weights(paths, corpus.labels[sample])
    known = corpus.take(training)
    stated = _age_rule(known.batch, np.arange(len(depths)))
    is_right = values_at(stated, known.labels)
    counted = is_right | ~known.predates(row_numbers(stated.indptr), stated.indices)
    fired, right = (
        np.bincount(stated.indices, flags, len(depths)) for flags in (counted, is_right)
    )
    return {
        "depths": depths,
        "weights": np.array(weights),
        "cutoff": np.array([cutoff]),
        "age_headings": np.flatnonzero(right > MIN_AGE_PRECISION * fired),
        "implications": observed_implications(corpus.vocabulary, known.labels),
    }


def _age_rule(batch: Batch, headings: Array) -> Matrix:
    return keep_columns(keep_entries(batch.ages, batch.ages.data & STATED_AGE > 0), headings)


def _score(model: Arrays, batch: Batch, neighbours: Neighbours, labels: Matrix) -> Matrix:
    """Scaled so that the fitted cut-off is a half. A rule lifts a heading to that."""
    paths = follow_paths(batch, model["depths"], neighbours, labels)
    combined = paths.combined(Weights(*model["weights"]))
    scaled = (combined / (combined + model["cutoff"])).astype(np.float32)
    is_sure = paths.votes >= SURE_VOTES
    scores = with_data(paths.pairs, np.maximum(scaled, np.float32(0.5) * is_sure))
    scores = keep_entries(scores, (ranks_in_row(scores) < MOST_HEADINGS) | is_sure)
    by_age = _age_rule(batch, model["age_headings"])
    scores = scores.maximum(with_data(by_age, np.full(by_age.nnz, 0.5, np.float32)))
    given, implied = model["implications"].T
    rules = from_entries(np.ones(len(given), np.float32), given, implied, (batch.shape[1],) * 2)
    brought = keep_entries(scores, scores.data >= 0.5) @ rules
    return scores.maximum(with_data(brought, np.full(brought.nnz, 0.5, np.float32)))
