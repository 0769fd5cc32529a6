"""Picks each citation's candidate headings, and measures the evidence for each."""

from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, keep_entries, pack, pattern, unpack, with_data
from metaindex.methods.kernels.heaps import highest_in_rows
from metaindex.methods.neighbours import Neighbours
from metaindex.methods.ranker.coverage import coverage, covered_headings
from metaindex.methods.ranker.pairs import relay, values_at
from metaindex.methods.statistics import mention_strengths
from metaindex.text import analyzer, mentions
from metaindex.text.batch import Batch

NEIGHBOURS = 60
ASSOCIATION_COLUMN = 5


class Evidence(NamedTuple):
    """`pairs` holds the candidates. Measurements are bytes: 255 stands for 1."""

    pairs: Matrix
    of_pairs: Array
    of_citations: Array

    def is_associated(self) -> Array:
        """Whether the citation's words alone speak for each pair."""
        return self.of_pairs[:, ASSOCIATION_COLUMN] >= 30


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
    promise = (
        voters @ labels
        + with_data(salience, 0.12 * salience.data) @ associations
        + (with_data(matches, 0.5 * matches.data + 0.01) + 0.012 * covered + pattern(batch.ages))
    )
    pairs = highest_in_rows(promise, count)

    columns = [_squashed(pairs.data, 0.2)]
    for size in (3, 12):
        columns.append(np.sqrt(relay(pairs, _voters(neighbours, size, labels), labels)[0]))
    votes, best_vote = relay(pairs, voters, labels)
    columns += [np.sqrt(votes), _squashed(best_vote, 0.03)]
    total, peak = relay(pairs, salience, associations)
    columns += [_squashed(total, 0.5), np.sqrt(peak)]
    columns.append(np.sqrt(relay(pairs, pattern(salience), associations)[1]))
    columns += _mention_columns(batch, pairs, strengths, statistics)
    columns += _local_precision(batch, pairs, voters, votes, indexing)
    columns += list(coverage(batch, pairs).T)
    ages = values_at(pairs, batch.ages)
    columns += [ages & analyzer.STATED_AGE > 0, ages & analyzer.ESTIMATED_AGE > 0]
    columns += list(statistics["of_headings"][pairs.indices].T)
    return Evidence(
        pairs, as_bytes(columns), as_bytes(_citation_columns(batch, neighbours, labels))
    )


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
) -> list[Array]:
    """How often the neighbours that mention a heading, or do not, as this one does, have it."""
    mentioned = relay(pairs, voters, unpack("mentioned", indexing))[0]
    confirmed = relay(pairs, voters, unpack("confirmed", indexing))[0]
    if_mentioned = (confirmed + 0.01) / (mentioned + 0.03)
    otherwise = (votes - confirmed) / (1.05 - mentioned)
    alike = np.where(values_at(pairs, batch.mentions) > 0, if_mentioned, otherwise)
    return [np.sqrt(mentioned), np.sqrt(confirmed), alike]


def _mention_columns(
    batch: Batch, pairs: Matrix, strengths: Matrix, statistics: Arrays
) -> list[Array]:
    fields = mentions.fields(with_data(pairs, values_at(pairs, batch.mentions)))
    counts = (mentions.IN_TITLE, mentions.IN_ABSTRACT, mentions.NESTED, mentions.ABBREVIATED)
    columns = [_squashed(fields[:, field].astype(np.float32), 2) for field in counts]
    columns += [fields[:, field] / np.float32(255) for field in (mentions.FIRST, mentions.LAST)]
    columns += [fields[:, mentions.FLAGS] >> bit & 1 for bit in (0, 2, 3, 4)]
    in_title = fields[:, mentions.FLAGS] & mentions.CONCEPT_IN_TITLE
    columns.append(_squashed((fields[:, mentions.AS_CONCEPT] + in_title * np.float32(2)), 2))
    cells = pairs.indices * 5 + values_at(pairs, strengths)
    is_matched = cells % 5 > 0
    columns.append(np.sqrt(statistics["precision"].ravel()[cells]) * is_matched)
    columns.append(np.log1p(statistics["matched"].ravel()[cells]) / 10)
    return columns


def _citation_columns(batch: Batch, neighbours: Neighbours, labels: Matrix) -> list[Array]:
    facts, nearest = batch.facts, neighbours.nearest(12)
    sizes = labels.indptr[nearest.rows + 1] - labels.indptr[nearest.rows]
    return [
        _squashed(facts[:, analyzer.TITLE_WORDS], 12),
        _squashed(facts[:, analyzer.ABSTRACT_WORDS], 200),
        facts[:, analyzer.HAS_AGE],
        np.sqrt(facts[:, analyzer.YOUNGEST] / 120),
        facts[:, analyzer.OLDEST] / 120,
        nearest.similarities[:, 0],
        nearest.similarities.mean(axis=1),
        (sizes * (nearest.rows >= 0)).mean(axis=1) / 30,
        _squashed(np.diff(batch.mentions.indptr), 20),
    ]


def _squashed(values: Array, half: float) -> Array:
    return values / (values + half)


def as_bytes(columns: list[Array]) -> Array:
    table = np.empty((len(columns), len(columns[0])), np.uint8)
    for row, column in zip(table, columns, strict=True):
        row[:] = np.clip(column * np.float32(255) + np.float32(0.5), 0, 255)
    return np.ascontiguousarray(table.T)
