"""Picks each citation's candidate headings, and measures the evidence for each."""

from typing import NamedTuple

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_entries,
    pack,
    pattern,
    row_numbers,
    under,
    unpack,
    with_data,
)
from metaindex.methods.kernels.heaps import highest_in_rows
from metaindex.methods.neighbours import Neighbours
from metaindex.methods.ranker.coverage import coverage, covered_headings
from metaindex.methods.ranker.eras import era_columns, year_columns
from metaindex.methods.ranker.fit import cosines, fit_columns
from metaindex.methods.ranker.inputs import Columns, Inputs, side_by_side, squashed
from metaindex.methods.ranker.pairs import relay, values_at
from metaindex.methods.ranker.wording import wording_inputs
from metaindex.methods.statistics import mention_strengths
from metaindex.text import analyzer, mentions
from metaindex.text.batch import Batch

NEIGHBOURS = 60
# This many times as many headings are weighed roughly as become candidates.
WEIGHED = 2.5


class Evidence(NamedTuple):
    """`pairs` holds the candidates."""

    pairs: Matrix
    of_pairs: Inputs
    of_citations: Inputs

    def take(self, chosen: Array) -> "Evidence":
        """`chosen` is a mask of the citations."""
        of_pairs = self.of_pairs.take(chosen[row_numbers(self.pairs.indptr)])
        return Evidence(
            self.pairs[np.flatnonzero(chosen)], of_pairs, self.of_citations.take(chosen)
        )

    def is_associated(self) -> Array:
        """Whether the citation's words alone speak for each pair."""
        return self.of_pairs.column("association sum") >= 30


def gather_evidence(
    batch: Batch, neighbours: Neighbours, indexing: Arrays, statistics: Arrays, count: int
) -> Evidence:
    """`indexing` is `neighbour_indexing` of the citations that the neighbours are among."""
    labels = unpack("labels", indexing)
    strengths = mention_strengths(batch.mentions)
    precision = statistics["precision"]
    matches = with_data(strengths, precision[strengths.indices, strengths.data])
    associations = unpack("associations", statistics)
    salience = with_data(batch.vectors, np.minimum(4 * batch.vectors.data, 1))
    voters = _voters(neighbours, NEIGHBOURS, labels)
    covered = covered_headings(batch)
    associated = with_data(salience, 0.12 * salience.data) @ associations
    promise = (
        voters @ labels
        + associated
        + (with_data(matches, 0.5 * matches.data + 0.01) + 0.012 * covered + pattern(batch.ages))
    )
    reads_context = batch.featurizer.analyzer.reads_context
    pairs = highest_in_rows(promise, int(count * WEIGHED) if reads_context else count)
    if reads_context:
        pairs = _likeliest(batch, pairs, associated, covered, statistics, count)

    columns = {"promise": squashed(pairs.data, 0.2)}
    for size in (3, 12):
        nearest = _voters(neighbours, size, labels)
        columns[f"votes of {size}"] = np.sqrt(relay(pairs, nearest, labels)[0])
    votes, best_vote = relay(pairs, voters, labels)
    columns |= {"votes": np.sqrt(votes), "best vote": squashed(best_vote, 0.03)}
    total, peak = relay(pairs, salience, associations)
    columns |= {"association sum": squashed(total, 0.5), "association peak": np.sqrt(peak)}
    columns["strongest association"] = np.sqrt(relay(pairs, pattern(salience), associations)[1])
    columns |= _local_precision(batch, pairs, voters, votes, indexing)
    columns |= coverage(batch, pairs)
    ages = values_at(pairs, batch.ages)
    columns["stated age"] = ages & analyzer.STATED_AGE > 0
    columns["estimated age"] = ages & analyzer.ESTIMATED_AGE > 0
    # This table is stored in the model, so a column's number says what it is.
    for number, measure in enumerate(statistics["of_headings"][pairs.indices].T):
        columns[f"heading measure {number}"] = measure
    of_citations = _citation_columns(batch, neighbours, labels)
    of_mentions = [_mention_inputs(batch, pairs, statistics)]
    if reads_context:
        columns |= fit_columns(batch, pairs, *(under(n, statistics) for n in ("space", "profiles")))
        years, eras = batch.facts[:, analyzer.YEAR], under("eras", statistics)
        columns |= era_columns(years, pairs, eras)
        of_citations |= year_columns(years, eras["edges"])
        shifts, categories = statistics["shifts"], statistics["categories"]
        of_mentions.append(wording_inputs(batch, pairs, shifts, categories))
    return Evidence(pairs, side_by_side(Inputs.of(columns), *of_mentions), Inputs.of(of_citations))


def _likeliest(
    batch: Batch, pairs: Matrix, associated: Matrix, covered: Matrix, statistics: Arrays, count: int
) -> Matrix:
    """Promise favours common headings, and ignores how well they fit. These log odds, from a
    logistic regression on training folds, do neither."""
    profiles, (frequency, rarity, named) = (
        under("profiles", statistics),
        statistics["of_headings"].T[:3],
    )
    of_headings = -4.2 * profiles["focus"] - 4 * frequency - 1.7 * rarity - 1.6 * named
    odds = (
        0.77 * np.log(pairs.data)
        + 0.57 * np.log(values_at(pairs, associated) + np.float32(0.0024))
        + 0.47 * np.log(values_at(pairs, covered) + np.float32(0.2))
        + 2.8 * cosines(batch, pairs, under("space", statistics), profiles, 1)[0]
        + of_headings[pairs.indices]
    )
    likeliest = highest_in_rows(with_data(pairs, np.exp(odds)), count)
    return with_data(likeliest, values_at(likeliest, pairs))


def _voters(neighbours: Neighbours, count: int, labels: Matrix) -> Matrix:
    nearest = neighbours.nearest(count)
    weights = nearest.similarities**3
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return nearest.matrix(shares, labels.shape[0])


def neighbour_indexing(labels: Matrix, found: Matrix) -> Arrays:
    """Each citation's headings, its mentions, and the mentions that became headings."""
    confirmed = keep_entries(labels, values_at(labels, found) > 0)
    matrices = {"labels": labels, "mentioned": found, "confirmed": confirmed}
    return {k: v for name, m in matrices.items() for k, v in pack(name, pattern(m)).items()}


def _local_precision(
    batch: Batch, pairs: Matrix, voters: Matrix, votes: Array, indexing: Arrays
) -> Columns:
    """How often the neighbours that mention a heading, or do not, as this one does, have it."""
    mentioned = relay(pairs, voters, unpack("mentioned", indexing))[0]
    confirmed = relay(pairs, voters, unpack("confirmed", indexing))[0]
    if_mentioned = (confirmed + 0.01) / (mentioned + 0.03)
    otherwise = (votes - confirmed) / (1.05 - mentioned)
    alike = np.where(values_at(pairs, batch.mentions) > 0, if_mentioned, otherwise)
    return {
        "voters that mention": np.sqrt(mentioned),
        "voters that confirm": np.sqrt(confirmed),
        "precision among voters": alike,
    }


def _mention_inputs(batch: Batch, pairs: Matrix, statistics: Arrays) -> Inputs:
    records = values_at(pairs, batch.mentions)
    found = keep_entries(with_data(pairs, records), records > 0)
    fields = mentions.fields(found)
    counts, flags = fields.astype(np.float32), fields[:, mentions.FLAGS]
    as_concept = counts[:, mentions.AS_CONCEPT] + 2 * (flags & mentions.CONCEPT_IN_TITLE)
    cells = found.indices * 5 + mention_strengths(found).data
    columns = {
        "mentions in title": squashed(counts[:, mentions.IN_TITLE], 2),
        "mentions in abstract": squashed(counts[:, mentions.IN_ABSTRACT], 2),
        "nested mentions": squashed(counts[:, mentions.NESTED], 2),
        "abbreviated mentions": squashed(counts[:, mentions.ABBREVIATED], 2),
        "first mention": counts[:, mentions.FIRST] / 255,
        "last mention": counts[:, mentions.LAST] / 255,
        "nested in title": flags & mentions.NESTED_IN_TITLE > 0,
        "preferred term": flags & mentions.PREFERRED > 0,
        "spelled out": flags & mentions.SPELLED_OUT > 0,
        "several words": flags & mentions.SEVERAL_WORDS > 0,
        "mentions as concept": squashed(as_concept, 2),
        "mention precision": np.sqrt(statistics["precision"].ravel()[cells]),
        "mentions in training": np.log1p(statistics["matched"].ravel()[cells]) / 10,
    }
    return Inputs.of(columns).spread(np.flatnonzero(records), pairs.nnz)


def fact_columns(batch: Batch) -> Columns:
    facts = batch.facts
    return {
        "title words": squashed(facts[:, analyzer.TITLE_WORDS], 12),
        "abstract words": squashed(facts[:, analyzer.ABSTRACT_WORDS], 200),
        "has age": facts[:, analyzer.HAS_AGE],
        "youngest age": np.sqrt(facts[:, analyzer.YOUNGEST] / 120),
        "oldest age": facts[:, analyzer.OLDEST] / 120,
    }


def _citation_columns(batch: Batch, neighbours: Neighbours, labels: Matrix) -> Columns:
    nearest = neighbours.nearest(12)
    sizes = labels.indptr[nearest.rows + 1] - labels.indptr[nearest.rows]
    return fact_columns(batch) | {
        "nearest similarity": nearest.similarities[:, 0],
        "mean similarity": nearest.similarities.mean(axis=1),
        "neighbours' headings": (sizes * (nearest.rows >= 0)).mean(axis=1) / 30,
        "headings mentioned": squashed(np.diff(batch.mentions.indptr), 20),
    }
